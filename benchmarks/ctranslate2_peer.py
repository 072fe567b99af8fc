"""A Marian model on CTranslate2, text in to text out, with as little Python around it as will do."""

import json
from pathlib import Path

import ctranslate2
from safetensors import safe_open
from tokenizers import Tokenizer

VOCABULARY = "shared_vocabulary.json"


def convert(marian: Path, folder: Path, quantization: str | None = None) -> Path:
    converter = ctranslate2.converters.TransformersConverter(str(marian), copy_files=["tokenizer.json"])
    converter.convert(str(folder), quantization=quantization, force=True)
    return folder


def share_shortlist(cmlm: Path, converted: Path) -> None:
    """Give a peer the shortlist of a CMLM that has the same vocabulary."""
    # A vocabulary map puts spaces between tokens, so theirs must go.
    names = [name.replace(" ", "▁") for name in json.loads((converted / VOCABULARY).read_bytes())]
    (converted / VOCABULARY).write_text(json.dumps(names))
    with safe_open(cmlm / "model.safetensors", "numpy") as stored:
        common, table = (stored.get_tensor(name).tolist() for name in ("common_tokens", "shortlist"))
    entries = {"": common} | {name: [index, *table[index]] for index, name in enumerate(names)}
    lines = (
        f"{source}\t{' '.join(names[index] for index in targets if index < len(names))}\n"  # not the padding
        for source, targets in entries.items()
    )
    (converted / "vmap.txt").write_text("".join(lines), "utf-8")


class Peer:
    """It uses any shortlist in the folder. With `lengths`, a batch writes the mean of its sources' lengths."""

    def __init__(
        self,
        folder: Path,
        compute_type: str,
        beam: int,
        workers: int,
        threads: int,
        batch: int,
        lengths: dict[str, int] | None = None,
        device: str = "cpu",
    ) -> None:
        self._engine = ctranslate2.Translator(
            str(folder), device, compute_type=compute_type, inter_threads=workers, intra_threads=threads
        )
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._names, self._batch, self._lengths = json.loads((folder / VOCABULARY).read_bytes()), batch, lengths
        self._ids = {name: index for index, name in enumerate(self._names)}
        self._options = {"beam_size": beam, "use_vmap": (folder / "vmap.txt").exists()}

    def translate(self, texts: list[str]) -> list[str]:
        encodings = [self._tokenizer.encode(texts[0])] if len(texts) == 1 else self._tokenizer.encode_batch(texts)
        rows = [[self._names[index] for index in encoding.ids] for encoding in encodings]
        if self._lengths:
            results = self._forced(rows, [self._lengths[text] for text in texts])
        else:
            results = self._engine.translate_batch(rows, max_batch_size=self._batch, **self._options)
        return [self._tokenizer.decode([self._ids[token] for token in result.hypotheses[0]]) for result in results]

    def _forced(self, rows: list[list[str]], lengths: list[int]) -> list[ctranslate2.TranslationResult]:
        order = sorted(range(len(rows)), key=lambda index: -len(rows[index]))
        pending: dict[int, ctranslate2.AsyncTranslationResult] = {}
        for start in range(0, len(rows), self._batch):
            batch = order[start : start + self._batch]
            length = round(sum(lengths[index] for index in batch) / len(batch))
            options = self._options | {"min_decoding_length": length, "max_decoding_length": length}
            results = self._engine.translate_batch([rows[index] for index in batch], asynchronous=True, **options)
            pending |= dict(zip(batch, results, strict=True))
        return [pending[index].result() for index in range(len(rows))]
