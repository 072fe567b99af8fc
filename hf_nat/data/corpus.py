"""Parallel text: one file for each language, one sentence on each line."""

import logging
import math
import random
from dataclasses import dataclass
from pathlib import Path

from ..errors import InputError
from .lines import read_lines

logger = logging.getLogger(__name__)

Pair = tuple[str, str]

VALIDATION_NAMES = ("val", "valid", "validation", "dev")
_HELD_OUT = 1000


@dataclass(frozen=True)
class Corpus:
    train: list[Pair]
    validation: list[Pair]


def read_corpus(data: str | Path, source_lang: str, target_lang: str) -> Corpus:
    """Read a folder with `train.LANG` and perhaps `val.LANG`, or the two files `DATA.LANG`.

    Without validation files, a twentieth of the pairs, up to 1,000, is held out.
    """
    data = Path(data)
    languages = (source_lang, target_lang)
    if not data.is_dir() or _file(data, source_lang).is_file():
        return _hold_out(read_pairs(data, *languages), data)
    train = read_pairs(data / "train", *languages)
    for name in VALIDATION_NAMES:
        if any(_file(data / name, language).exists() for language in languages):
            return Corpus(train, read_pairs(data / name, *languages))
    return _hold_out(train, data)


def read_pairs(prefix: Path, source_lang: str, target_lang: str) -> list[Pair]:
    """The pairs in `PREFIX.SOURCE_LANG` and `PREFIX.TARGET_LANG`, less those with an empty side."""
    paths = [_file(prefix, source_lang), _file(prefix, target_lang)]
    for path in paths:
        if not path.is_file():
            raise InputError(
                f"{path} does not exist. The data is a folder with train.{source_lang} and train.{target_lang}, "
                f"or the shared start of two file names: corpus for corpus.{source_lang} and corpus.{target_lang}"
            )
    sources, targets = ([line.strip() for line in read_lines(path)] for path in paths)
    shared = min(len(sources), len(targets))
    if any(sources[shared:] + targets[shared:]):  # blank lines at the end of one file misalign nothing
        raise InputError(
            f"{paths[0]} has {len(sources):,} lines but {paths[1]} has {len(targets):,}, "
            f"so line {shared + 1:,} has no partner. Each line must translate the same line of the other file"
        )
    pairs = [pair for pair in zip(sources, targets, strict=False) if all(pair)]
    if not pairs:
        raise InputError(f"{paths[0]} and {paths[1]} hold no pair with text on both sides")
    if len(pairs) < shared:
        logger.info("%s: skipped %d pairs with an empty side", prefix, shared - len(pairs))
    return pairs


def spread(pairs: list[Pair], most: int) -> list[Pair]:
    """At most `most` of the pairs, from all through the list."""
    return pairs[:: math.ceil(len(pairs) / most)]


def _file(prefix: Path, language: str) -> Path:
    return Path(f"{prefix}.{language}")


def _hold_out(pairs: list[Pair], data: Path) -> Corpus:
    """Split off validation pairs. A training pair that shares a sentence with one would leak it, and is left out."""
    validation = random.Random(0).sample(pairs, min(_HELD_OUT, max(1, len(pairs) // 20)))
    sources, targets = map(set, zip(*validation, strict=True))
    train = [(source, target) for source, target in pairs if source not in sources and target not in targets]
    if len(train) < len(pairs) / 2:
        raise InputError(
            f"{data} has too few different sentences to hold some out for validation. "
            "Put train.LANG and val.LANG files in a folder"
        )
    logger.info("No validation files: held out %d pairs, which leaves %d to train on", len(validation), len(train))
    return Corpus(train, validation)
