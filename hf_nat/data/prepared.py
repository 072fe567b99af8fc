"""A cleaned and tokenised corpus in a folder, which training opens at once."""

import hashlib
import logging
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock
from transformers import AutoTokenizer

from ..errors import InputError
from .corpus import Corpus, Pair
from .encoded import Examples, WordEncoder, bounds_of
from .lines import read_lines
from .manifest import MANIFEST, WEIGHTS, is_prepared, read_manifest, write_manifest
from .settings import MAX_LENGTH
from .store import SIDES, blocks_of, content_hash, open_dataset, write_blocks
from .vocabulary import TOKENIZER_FILES, vocabulary_of

__all__ = ["PreparedCorpus", "check_free", "is_prepared", "prepare"]

logger = logging.getLogger(__name__)

_TEXT = "train.arrow"
_ARRAYS = ("source_ids.npy", "target_ids.npy", "bounds.npy", "rows.npy")


class StoredExamples(Examples):
    """Memory-mapped, and pickled as its folder, so that DataLoader workers share the pages."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder.resolve()
        *ids, bounds, rows = (np.asarray(np.load(folder / name, mmap_mode="r")) for name in _ARRAYS)
        super().__init__(ids, bounds, rows)

    def __reduce__(self) -> tuple[type, tuple[Path]]:
        return StoredExamples, (self._folder,)


@dataclass(frozen=True, eq=False)
class PreparedCorpus:
    folder: Path
    tokenizer: Any
    corpus: Corpus
    examples: StoredExamples  # weighted, and without the pairs that are too long
    source_lang: str
    target_lang: str
    max_length: int
    too_long: int  # pairs of `corpus.train` with a side of over `max_length` tokens
    fingerprint: str  # of the corpus, the tokenizer and `max_length`

    @classmethod
    def open(cls, folder: str | Path) -> "PreparedCorpus":
        folder = Path(folder).expanduser()
        facts = read_manifest(folder)
        languages = facts["source_lang"], facts["target_lang"]
        with (folder / _TEXT).open("rb") as file:
            train = open_dataset(file, SIDES, facts["train_hash"])
        validation, test = (_read_split(folder, name, languages) for name in ("val", "test"))
        weights = np.load(folder / WEIGHTS, mmap_mode="r")
        return cls(
            folder,
            AutoTokenizer.from_pretrained(folder, trust_remote_code=False),
            Corpus(train, validation, test, facts["dropped"], facts["corpus_fingerprint"], weights, *languages),
            StoredExamples(folder),
            *languages,
            max_length=facts["max_length"],
            too_long=facts["too_long"],
            fingerprint=facts["fingerprint"],
        )


def prepare(corpus: Corpus, output: str | Path, tokenizer: Any, max_length: int = MAX_LENGTH) -> PreparedCorpus:
    """Tokenise `corpus` into `output`, which appears whole or not at all.

    A prepared folder there is kept if it is the same, and replaced if not. Several processes may call this at once.
    """
    output = Path(output).expanduser().resolve()
    with _staging(output) as folder:
        tokenizer.save_pretrained(folder)
        fingerprint = _fingerprint(corpus, folder, max_length)
        if not _holds(output, fingerprint):
            check_free(output)
            too_long = _write_examples(corpus, folder, tokenizer, max_length)
            _write_text(corpus, folder)
            facts = {
                "source_lang": corpus.source_lang,
                "target_lang": corpus.target_lang,
                "pairs": len(corpus.train),
                "dropped": corpus.dropped,
                "max_length": max_length,
                "too_long": too_long,
                "fingerprint": fingerprint,
                "corpus_fingerprint": corpus.fingerprint,
                "train_hash": content_hash(corpus.train),
            }
            write_manifest(folder, facts)
            check_free(output)  # again, since writing may have taken minutes
            if output.exists():
                output.rename(folder.with_name("old"))
            folder.rename(output)
        return PreparedCorpus.open(output)


def check_free(output: Path) -> None:
    """Refuse a folder that holds anything which `prepare` did not write."""
    if not output.exists():
        return
    if not output.is_dir():
        raise InputError(f"{output} is a file. Choose another --output-dir")
    ours = {MANIFEST, *read_manifest(output, check_files=False)["files"]} if is_prepared(output) else set()
    if others := sorted({file.name for file in output.iterdir()} - ours):
        raise InputError(f"{output} already holds other files, such as {others[0]}. Choose another --output-dir")


@contextmanager
def _staging(output: Path) -> Iterator[Path]:
    """An empty folder beside `output`, for one process at a time. What a killed one left there is cleared."""
    work, lock = (output.with_name(f".{output.name}.{suffix}") for suffix in ("partial", "lock"))
    output.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(lock):
        shutil.rmtree(work, ignore_errors=True)
        (work / "new").mkdir(parents=True)
        try:
            yield work / "new"
        finally:
            shutil.rmtree(work, ignore_errors=True)
            with suppress(OSError):  # Windows cannot delete an open file, and there FileLock does so itself
                lock.unlink()


def _fingerprint(corpus: Corpus, folder: Path, max_length: int) -> str:
    digest = hashlib.sha256(repr((corpus.fingerprint, corpus.source_lang, corpus.target_lang, max_length)).encode())
    for name in TOKENIZER_FILES:
        # The configs note where a tokenizer was loaded from.
        if (folder / name).is_file() and name not in ("tokenizer_config.json", "special_tokens_map.json"):
            digest.update((folder / name).read_bytes())
    return digest.hexdigest()


def _holds(output: Path, fingerprint: str) -> bool:
    try:
        return read_manifest(output).get("fingerprint") == fingerprint
    except InputError:
        return False


def _write_examples(corpus: Corpus, folder: Path, tokenizer: Any, max_length: int) -> int:
    """Returns the number of pairs that are too long."""
    vocabulary = vocabulary_of(tokenizer)
    dtype = "<u2" if max(len(vocabulary.source_tokens), len(vocabulary.target_tokens)) <= 2**16 else "<i4"
    lengths = [
        _write_ids(corpus, side, WordEncoder(vocabulary, target=bool(side)), folder / _ARRAYS[side], dtype)
        for side in (0, 1)
    ]
    fits = np.maximum(*lengths) <= max_length
    if not fits.any():
        raise InputError(f"Every pair has a side of over {max_length} tokens. Put one sentence on each line")
    if too_long := int((~fits).sum()):
        logger.info("Skipped %d pairs with a side of over %d tokens", too_long, max_length)
    np.save(folder / _ARRAYS[2], bounds_of(lengths))
    np.save(folder / _ARRAYS[3], _weighted_rows(np.where(fits, corpus.weights, 0)))
    np.save(folder / WEIGHTS, corpus.weights)
    return too_long


def _write_ids(corpus: Corpus, side: int, encoder: WordEncoder, path: Path, dtype: str) -> np.ndarray:
    """Returns each sentence's number of tokens."""
    lengths = []
    with path.open("wb") as file:
        header = {"descr": dtype, "fortran_order": False, "shape": (0,)}
        np.lib.format.write_array_header_1_0(file, header)  # leaves room for any length
        for block in blocks_of(corpus.train):
            ids, counts = encoder.encode(block.column(side))
            file.write(ids.astype(dtype).tobytes())
            lengths.append(counts)
        file.seek(0)
        np.lib.format.write_array_header_1_0(file, header | {"shape": (sum(int(part.sum()) for part in lengths),)})
    return np.concatenate(lengths)


def _weighted_rows(weights: np.ndarray) -> np.ndarray:
    """A weight of 2.5 gives every row twice, and a seeded half of them once more."""
    copies = weights.astype(np.int32)
    generator = np.random.default_rng(0)
    for weight in np.unique(weights[weights != copies]):
        rows = np.flatnonzero(weights == weight)
        extra = max(round(float(weight % 1) * len(rows)), int(weight < 1))
        copies[generator.choice(rows, extra, replace=False)] += 1
    return np.repeat(np.arange(len(weights), dtype=np.int32), copies)


def _write_text(corpus: Corpus, folder: Path) -> None:
    """Named by language, so that the folder also reads as an ordinary corpus, in either direction."""
    languages = corpus.source_lang, corpus.target_lang
    with (folder / _TEXT).open("wb") as file:
        write_blocks(file, blocks_of(corpus.train), languages)
    for name, pairs in (("val", corpus.validation), ("test", corpus.test)):
        for side, language in enumerate(languages if pairs else ()):
            (folder / f"{name}.{language}").write_bytes("".join(f"{pair[side]}\n" for pair in pairs).encode())


def _read_split(folder: Path, name: str, languages: Pair) -> list[Pair]:
    files = [folder / f"{name}.{language}" for language in languages]
    listed = read_manifest(folder, check_files=False)["files"]
    return list(zip(*map(read_lines, files), strict=True)) if files[0].name in listed else []
