"""`Translator`, the one place that knows about text."""

import logging
import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

from ..data.lines import MAX_LINE_BYTES
from ..errors import InputError
from .checkpoint import Checkpoint
from .correction import Correction, Corrector
from .lexicon import Lexicon
from .runtimes import Runtime, choose_runtime, open_proposer, open_runtime
from .splitting import Splitter, has_words, join, tidy

logger = logging.getLogger(__name__)

MODES = ("end-to-end", "edit", "correct")
_BLOCK_LINES = 4096  # sorted by length together
_LINE_BREAK = re.compile(r"(\r?\n)")


class Translator:
    """Translates or repairs text, one result for each input and in the same order."""

    def __init__(
        self,
        runtime: Runtime | None,
        splitter: Splitter,
        corrector: Callable[[], Corrector] | None = None,
        edit: bool = False,
    ) -> None:
        """`corrector` is called when text is to be repaired, since loading the heads takes time."""
        self.runtime, self._splitter, self._corrector, self._edit = runtime, splitter, corrector, edit
        self.source_lang: str | None = splitter.source_lang

    @classmethod
    def from_pretrained(
        cls,
        name: str | Path,
        *,
        mode: str = "end-to-end",
        runtime: str = "auto",
        device: str | None = None,
        threads: int | None = None,
        **decoding: Any,
    ) -> "Translator":
        """Load a model from a folder or the Hub.

        Args:
            mode: "edit" translates the source as `correct` repairs it. "correct" loads only the edit heads.
            runtime: On a CPU, "auto" picks "onnx" (int8) for a CMLM, and "ctranslate2", if it is installed, for the
                others. "torch" is fp32 on PyTorch.
            device: A PyTorch device such as "cuda". The default is the CPU.
            threads: The cores that ONNX Runtime and CTranslate2 may use. The default is all.
            decoding: Overrides of the checkpoint's decoding settings, as for the model's `generate`.
        """
        if mode not in MODES:
            raise InputError(f"Unknown mode {mode!r}. The modes are {', '.join(MODES)}")
        if threads is not None and threads < 1:
            raise InputError(f"threads must be at least 1, got {threads}")
        checkpoint = Checkpoint.find(name)
        splitter = Splitter(checkpoint.vocabulary(), checkpoint.config)
        chosen = choose_runtime(checkpoint, runtime, device, decoding)

        @cache
        def corrector() -> Corrector:
            return open_corrector(checkpoint, splitter, runtime == "torch", device, threads)

        if mode != "end-to-end":
            corrector()
        engine = (
            None
            if mode == "correct"
            else open_runtime(chosen, checkpoint, splitter.vocabulary, device, threads, decoding)
        )
        return cls(engine, splitter, corrector, mode == "edit")

    def translate(self, texts: Iterable[str]) -> list[str]:
        """Translate each text. Lines without words come back as they are, and a text keeps its own line breaks."""
        return list(self.stream(texts))

    def stream(self, texts: Iterable[str]) -> Iterator[str]:
        """Like `translate`, but lazy: memory stays flat however many texts there are."""
        for block in _blocks(texts):
            # A line break has no words, so it passes through like a blank line.
            split = [
                _LINE_BREAK.split(text.removeprefix("\ufeff"))
                for text in (self.correct(block) if self._edit else block)
            ]
            translations = iter(self._translate_lines([line for lines in split for line in lines]))
            yield from ("".join(islice(translations, len(lines))) for lines in split)

    def correct(self, texts: Iterable[str]) -> list[str]:
        """Repair each text, in the source language. What is not edited comes back exactly as it was."""
        return [correction.text for correction in self.explain(texts)]

    def explain(self, texts: Iterable[str]) -> list[Correction]:
        """Like `correct`, with each round's deletions and insertions."""
        if self._corrector is None:
            raise InputError("This translator has no edit heads")
        corrector = self._corrector()
        return [correction for block in _blocks(texts) for correction in corrector.correct(block)]

    def _translate_lines(self, lines: list[str]) -> list[str]:
        sentences = [self._splitter.sentences(line) if has_words(line) else [] for line in lines]
        distinct = list(dict.fromkeys(sentence for group in sentences for sentence in group))
        translated = dict(zip(distinct, self._translate_sentences(distinct), strict=True))
        return [
            join([translated[sentence] for sentence in group]) if group else line
            for line, group in zip(lines, sentences, strict=True)
        ]

    def _translate_sentences(self, sentences: list[tuple[str, str]]) -> list[str]:
        if self.runtime is None:
            raise InputError('This translator was loaded with mode="correct", so it cannot translate')
        groups = self._splitter.pieces(sentences)
        decode = self._splitter.vocabulary.decode
        outputs = iter(self.runtime.run([ids for group in groups for _, ids in group if ids]))
        # Where the model writes nothing at all, the source is better than a hole.
        return [join([(tidy(decode(next(outputs))) if ids else "") or text for text, ids in group]) for group in groups]


def open_corrector(
    checkpoint: Checkpoint, splitter: Splitter, on_torch: bool, device: str | None, threads: int | None
) -> Corrector:
    if not checkpoint.has_edit_heads:
        raise InputError(
            f"The model in {checkpoint.folder} has no edit heads, so it cannot repair text. "
            "Add them with `hf-nat train --model secoco --init-from MODEL`"
        )
    if not (thresholds := checkpoint.config.get("edit_thresholds")):
        logger.warning("The edit heads in %s are not calibrated, so they only remove repeats", checkpoint.folder)
    lexicon = Lexicon.from_array(checkpoint.array("edit_heads.lexicon"))
    proposer = open_proposer(checkpoint, on_torch or device not in (None, "cpu"), device, threads)
    return Corrector(proposer, splitter, lexicon, thresholds or {})


def _blocks(texts: Iterable[str]) -> Iterator[list[str]]:
    if isinstance(texts, str):
        raise TypeError("Pass a list of texts, such as [text], not one string")
    numbered = enumerate(texts)
    while block := [_checked(text, index) for index, text in islice(numbered, _BLOCK_LINES)]:
        yield block


def _checked(text: Any, index: int) -> str:
    if not isinstance(text, str):
        raise TypeError(f"Text {index} is {type(text).__name__}, not str")
    try:
        size = len(text.encode())
    except UnicodeEncodeError as error:
        raise InputError(f"Text {index} is not valid Unicode: a lone surrogate at character {error.start}") from None
    if size > MAX_LINE_BYTES:
        raise InputError(f"Text {index} is longer than the limit of {MAX_LINE_BYTES:,} bytes")
    return text
