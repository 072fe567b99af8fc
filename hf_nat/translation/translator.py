"""`Translator`, the one place that knows about text."""

import logging
import math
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
from .known_words import KnownWords
from .lexicon import Lexicon
from .markup import split_blocks
from .runtimes import Runtime, choose_runtime, open_proposer, open_reranker, open_runtime
from .sentences import Sentence, Translated, joined, translate_sentences
from .splitting import Splitter, has_words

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
        reranker: str | Path | None = None,
        **decoding: Any,
    ) -> "Translator":
        """Load a model from a folder or the Hub.

        Args:
            mode: "edit" translates the source as `correct` repairs it. "correct" loads only the edit heads.
            runtime: On a CPU, "auto" picks "onnx" (int8) for a CMLM, and "ctranslate2", if it is installed, for the
                others. "torch" is fp32 on PyTorch, and "cuda-graphs" bf16 on a GPU.
            device: A PyTorch device such as "cuda". The default is the CPU.
            threads: The cores that ONNX Runtime and CTranslate2 may use. The default is all.
            reranker: A Marian or Secoco model, to choose among a CMLM's `length_candidates` (five unless given).
            decoding: Overrides of the checkpoint's decoding settings, as for the model's `generate`.
        """
        if mode not in MODES:
            raise InputError(f"Unknown mode {mode!r}. The modes are {', '.join(MODES)}")
        if threads is not None and threads < 1:
            raise InputError(f"threads must be at least 1, got {threads}")
        checkpoint = Checkpoint.find(name)
        known = KnownWords.load(checkpoint.folder, checkpoint.config.get("source_lang"))
        splitter = Splitter(checkpoint.vocabulary(), checkpoint.config, known)
        chosen = choose_runtime(checkpoint, runtime, device, decoding)

        @cache
        def corrector() -> Corrector:
            return open_corrector(checkpoint, splitter, runtime == "torch", device, threads)

        if mode != "end-to-end":
            corrector()
        if mode == "correct":
            return cls(None, splitter, corrector)
        if reranker:
            judge = Checkpoint.find(reranker)
            engine = open_reranker(chosen, checkpoint, splitter.vocabulary, judge, device, threads, decoding)
        else:
            engine = open_runtime(chosen, checkpoint, splitter.vocabulary, device, threads, decoding)
        return cls(engine, splitter, corrector, mode == "edit")

    def translate(self, texts: Iterable[str]) -> list[str]:
        """Translate each text. Lines without words come back as they are, and a text keeps its own line breaks."""
        return list(self.stream(texts))

    def translate_with_scores(self, texts: Iterable[str]) -> list[tuple[str, float]]:
        """Each translation with a confidence from 0 to 1, which is that of its most doubtful sentence."""
        return [(text, math.exp(score)) for block in _blocks(texts) for text, score in self._translate(block, True)]

    def stream(self, texts: Iterable[str]) -> Iterator[str]:
        """Like `translate`, but lazy: memory stays flat however many texts there are."""
        return (text for block in _blocks(texts) for text, _ in self._translate(block, False))

    def correct(self, texts: Iterable[str]) -> list[str]:
        """Repair each text, in the source language. What is not edited comes back exactly as it was."""
        return [correction.text for correction in self.explain(texts)]

    def explain(self, texts: Iterable[str]) -> list[Correction]:
        """Like `correct`, with each round's deletions and insertions."""
        if self._corrector is None:
            raise InputError("This translator has no edit heads")
        corrector = self._corrector()
        return [correction for block in _blocks(texts) for correction in corrector.correct(block)]

    def _translate(self, texts: list[str], scored: bool) -> list[Translated]:
        if self.runtime is None:
            raise InputError('This translator was loaded with mode="correct", so it cannot translate')
        layouts = [list(self._layout(text)) for text in (self.correct(texts) if self._edit else texts)]
        sentences = [sentence for layout in layouts for part in layout if isinstance(part, list) for sentence in part]
        found = translate_sentences(self.runtime, self._splitter, sentences, scored)
        results = []
        for layout in layouts:
            parts = [(part, 0.0) if isinstance(part, str) else joined([found[key] for key in part]) for part in layout]
            results.append(("".join(text for text, _ in parts), min(score for _, score in parts)))
        return results

    def _layout(self, text: str) -> Iterator[str | list[Sentence]]:
        """The parts of a text in order: what passes through as it is, and runs of sentences."""
        for line in _LINE_BREAK.split(text.removeprefix("\ufeff")):
            if not has_words(line):
                yield line
                continue
            tag, rest = self._splitter.split_tag(line)
            for index, part in enumerate(split_blocks(rest)):
                yield part if index % 2 or not has_words(part) else self._splitter.sentences(tag + part)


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
