"""A Marian model on CTranslate2, text in to text out, with as little Python around it as will do."""

from pathlib import Path

import ctranslate2
from ctranslate2.converters import TransformersConverter
from tokenizers import Tokenizer


def convert(marian: Path, folder: Path) -> Path:
    TransformersConverter(str(marian), copy_files=["tokenizer.json"]).convert(str(folder), force=True)
    return folder


class Peer:
    def __init__(self, folder: Path, compute_type: str, beam: int, workers: int, threads: int, batch: int) -> None:
        self._engine = ctranslate2.Translator(
            str(folder), compute_type=compute_type, inter_threads=workers, intra_threads=threads
        )
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._ids = self._tokenizer.get_vocab()
        self._options = {"beam_size": beam, "max_batch_size": batch}

    def translate(self, texts: list[str]) -> list[str]:
        encodings = [self._tokenizer.encode(texts[0])] if len(texts) == 1 else self._tokenizer.encode_batch(texts)
        results = self._engine.translate_batch([encoding.tokens for encoding in encodings], **self._options)
        return [self._tokenizer.decode([self._ids[token] for token in result.hypotheses[0]]) for result in results]
