"""`Translator`, the one place that knows about text."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from tokenizers import Encoding, Tokenizer

from ..data.batching import cut_batches, pad
from ..data.lines import MAX_LINE_BYTES
from ..errors import InputError
from .checkpoint import Checkpoint
from .splitting import has_words, join, split_long, split_sentences, tidy

RUNTIMES = ("auto", "onnx", "torch")
_BLOCK_LINES = 4096  # sorted by length together
_SHORTEST_PIECE = 8  # tokens; always room for the bytes of one character
_LINE_BREAK = re.compile(r"(\r?\n)")


class Runtime(Protocol):
    """Ids in, ids out."""

    batch_tokens: int

    def run(self, batches: Sequence[np.ndarray]) -> Iterable[np.ndarray]:
        """Translate each padded batch [sentences, length]. A result may have padding anywhere."""


class Translator:
    """Translates text, one result for each input and in the same order."""

    def __init__(self, runtime: Runtime, tokenizer: Tokenizer, config: Mapping[str, Any]) -> None:
        self.runtime = runtime
        self._tokenizer = Tokenizer.from_str(tokenizer.to_str())
        self._tokenizer.no_truncation()
        self._tokenizer.no_padding()
        self._tokenizer.encode_special_tokens = True  # a literal </s> is text
        self._pad = config["pad_token_id"]
        self._language = re.split("[-_]", config.get("source_lang") or "en")[0].lower()
        # Half of the positions leaves room for a translation that is longer than its source.
        room = config["max_position_embeddings"] // 2
        self._limit = max(_SHORTEST_PIECE, min(config.get("max_source_length") or room, room))

    @classmethod
    def from_pretrained(
        cls,
        name: str | Path,
        *,
        runtime: str = "auto",
        device: str | None = None,
        threads: int | None = None,
        **decoding: Any,
    ) -> "Translator":
        """Load a model from a folder or the Hub.

        Args:
            runtime: "onnx" is int8 on ONNX Runtime, for a CMLM on a CPU, and is what "auto" picks for that.
                "torch" is fp32 on PyTorch.
            device: A PyTorch device such as "cuda". The default is the CPU.
            threads: The cores that the int8 runtime may use. The default is all.
            decoding: Overrides of the checkpoint's decoding settings, as for the model's `generate`.
        """
        if runtime not in RUNTIMES:
            raise InputError(f"Unknown runtime {runtime!r}. The runtimes are {', '.join(RUNTIMES)}")
        if threads is not None and threads < 1:
            raise InputError(f"threads must be at least 1, got {threads}")
        checkpoint = Checkpoint.find(name)
        tokenizer = checkpoint.tokenizer()
        fits_onnx = checkpoint.config["model_type"] == "cmlm" and device in (None, "cpu")
        if runtime == "onnx" and not fits_onnx:
            raise InputError("The onnx runtime is for a CMLM on a CPU. Use the torch runtime")
        engine: Runtime
        if fits_onnx and runtime != "torch":
            from .onnx_runtime import OnnxRuntime

            engine = OnnxRuntime(checkpoint, decoding, threads)
        else:
            from .torch_runtime import TorchRuntime, load_model

            engine = TorchRuntime(load_model(checkpoint, device), decoding)
        return cls(engine, tokenizer, checkpoint.config)

    def translate(self, texts: Iterable[str]) -> list[str]:
        """Translate each text. Lines without words come back as they are, and a text keeps its own line breaks."""
        return list(self.stream(texts))

    def stream(self, texts: Iterable[str]) -> Iterator[str]:
        """Like `translate`, but lazy: memory stays flat however many texts there are."""
        if isinstance(texts, str):
            raise TypeError("Pass a list of texts, such as [text], not one string")
        numbered = enumerate(texts)
        while block := [_LINE_BREAK.split(_checked(text, index)) for index, text in islice(numbered, _BLOCK_LINES)]:
            # A line break has no words, so it passes through like a blank line.
            translations = iter(self._translate_lines([line for lines in block for line in lines]))
            yield from ("".join(islice(translations, len(lines))) for lines in block)

    def _translate_lines(self, lines: list[str]) -> list[str]:
        sentences = [split_sentences(line, self._language) if has_words(line) else [] for line in lines]
        distinct = list(dict.fromkeys(sentence for group in sentences for sentence in group))
        translated = dict(zip(distinct, self._translate_sentences(distinct), strict=True))
        return [
            join([translated[sentence] for sentence in group]) if group else line
            for line, group in zip(lines, sentences, strict=True)
        ]

    def _translate_sentences(self, sentences: list[str]) -> list[str]:
        groups = [self._pieces(*encoded) for encoded in zip(sentences, self._encode(sentences), strict=True)]
        outputs = iter(self._translate_ids([ids for group in groups for _, ids in group if ids]))
        # Where the model writes nothing at all, the source is better than a hole.
        return [join([(tidy(next(outputs)) if ids else "") or text for text, ids in group]) for group in groups]

    def _encode(self, texts: list[str]) -> list[Encoding]:
        # For one text, waking the tokenizer's threads costs more than the work.
        return [self._tokenizer.encode(texts[0])] if len(texts) == 1 else self._tokenizer.encode_batch(texts)

    def _pieces(self, text: str, encoding: Encoding) -> list[tuple[str, list[int]]]:
        """The pieces of a sentence with their ids, or with no ids if they have no words."""
        if not has_words(text):
            return [(text, [])]
        if len(encoding) <= self._limit:
            return [(text, encoding.ids)]
        # Alone, a piece gains an end of sentence and perhaps a leading space, or its first word splits differently.
        texts = split_long(text, [start for start, _ in encoding.offsets[:-1]], self._limit - 2)
        return [piece for encoded in zip(texts, self._encode(texts), strict=True) for piece in self._pieces(*encoded)]

    def _translate_ids(self, sources: list[list[int]]) -> list[str]:
        order = sorted(range(len(sources)), key=lambda index: -len(sources[index]))
        rows = [sources[index] for index in order]
        batches = [pad(rows[cut], self._pad) for cut in cut_batches(map(len, rows), self.runtime.batch_tokens)]
        outputs = (row for batch in self.runtime.run(batches) for row in batch.tolist())
        texts = [""] * len(sources)
        for index, ids in zip(order, outputs, strict=True):
            texts[index] = self._tokenizer.decode(ids)
        return texts


def _checked(text: Any, index: int) -> str:
    if not isinstance(text, str):
        raise TypeError(f"Text {index} is {type(text).__name__}, not str")
    try:
        size = len(text.encode())
    except UnicodeEncodeError as error:
        raise InputError(f"Text {index} is not valid Unicode: a lone surrogate at character {error.start}") from None
    if size > MAX_LINE_BYTES:
        raise InputError(f"Text {index} is longer than the limit of {MAX_LINE_BYTES:,} bytes")
    return text.removeprefix("\ufeff")
