"""Parallel text in any format, read, cleaned and split."""

import hashlib
import json
import logging
import math
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import IO, TYPE_CHECKING, TypeVar

import numpy as np
import pyarrow as pa

from ..errors import InputError
from .cleaning import RULES, faults, hold_out, overlaps, repeats
from .columns import scripts_are_swapped
from .formats import Blocks
from .manifest import stored_weights
from .settings import MAX_PAIRS, Cleaning
from .splits import Splits
from .store import SIDES, content_hash, mapped_dataset, row_hashes, write_blocks

if TYPE_CHECKING:
    from datasets import Dataset

logger = logging.getLogger(__name__)

Pair = tuple[str, str]
Item = TypeVar("Item")

_HELD_OUT = 1000
_DEFAULT_CLEANING = Cleaning()


@dataclass(frozen=True, eq=False)
class Corpus:
    train: "Dataset"  # `source` and `target`, memory-mapped, before weighting
    validation: list[Pair]
    test: list[Pair]
    dropped: dict[str, int]  # training pairs, by the first rule that they broke
    fingerprint: str  # of all three splits and the weights
    weights: np.ndarray  # of each training pair
    source_lang: str
    target_lang: str


def read_corpus(
    data: str | Path | Sequence[str | Path],
    source_lang: str,
    target_lang: str,
    *,
    validation: str | Path | None = None,
    test: str | Path | None = None,
    cleaning: Cleaning = _DEFAULT_CLEANING,
    test_size: int = 0,
) -> Corpus:
    """Read and clean one or more specs. `validation` and `test` replace the splits that those have.

    With no validation set, a twentieth of the pairs, up to 1,000, is held out. So are `test_size` pairs for testing.
    """
    languages = (source_lang, target_lang)
    specs = [data] if isinstance(data, str | Path) else list(data)
    if not specs:
        raise InputError("--data is required")
    name = " + ".join(map(str, specs))
    parts = [Splits(spec, languages) for spec in specs]
    given = {
        "validation": _given_pairs(parts, "validation", validation, languages),
        "test": _given_pairs(parts, "test", test, languages),
    }
    if test_size < 0:
        raise InputError(f"--test-size must be at least 0, got {test_size}")
    if test_size and given["test"]:
        raise InputError(f"{test or name} already has a test set, so leave out --test-size")

    dropped = dict.fromkeys(RULES, 0)
    with tempfile.TemporaryFile() as spool:
        hashes, weights = _spool(parts, cleaning, dropped, spool)
        keep = np.ones(len(hashes), bool)
        if not cleaning.keep_duplicates:
            _drop(keep, repeats(hashes, weights), "duplicate", dropped)
        if not cleaning.keep_overlap and (pairs := given["validation"] + given["test"]):
            _drop(keep, overlaps(hashes, row_hashes(block_of(pairs))), "overlap", dropped)
        if not keep.any():
            hint = ". `hf-nat prepare` has options that keep them" if sum(dropped.values()) > dropped["empty"] else ""
            raise InputError(f"{name} holds no pair to train on: dropped {_describe(dropped)}{hint}")
        sizes = {"validation": 0 if given["validation"] else min(_HELD_OUT, max(1, keep.sum() // 20))}
        for split, size in (sizes | {"test": test_size}).items():
            if size:
                rows = _hold_out(hashes, keep, size, dropped, f"{name} has too few different sentences", split)
                given[split] = _pairs(_select(spool, rows))
        train = mapped_dataset(_select(spool, keep))

    weights = weights[keep]
    if weights.sum(dtype=float) > MAX_PAIRS:
        raise InputError(f"With its weights, {name} is over the limit of {MAX_PAIRS:,} pairs")
    if any(dropped.values()):
        logger.info("Dropped %s", _describe(dropped))
    digest = hashlib.sha256(json.dumps([content_hash(train), given]).encode())
    digest.update(weights.tobytes())
    return Corpus(train, given["validation"], given["test"], dropped, digest.hexdigest(), weights, *languages)


def read_pairs(spec: str | Path, source_lang: str, target_lang: str, split: str = "train") -> "Dataset":
    """The `source` and `target` of every row, in order and not cleaned. A single file stands for any split."""
    return mapped_dataset(_checked(Splits(spec, (source_lang, target_lang)), split))


def read_sources(spec: str | Path, source_lang: str, split: str = "train") -> "Dataset":
    """Like `read_pairs` with no `target`, so that one file of plain text will do."""
    return mapped_dataset(_checked(Splits(spec, (source_lang,)), split), SIDES[:1])


def spread(items: list[Item], most: int) -> list[Item]:
    """At most `most` of the items, from all through the list."""
    return items[:: max(1, math.ceil(len(items) / most))]


def block_of(pairs: Sequence[Pair]) -> pa.RecordBatch:
    return pa.record_batch([pa.array([pair[side] for pair in pairs], pa.string()) for side in (0, 1)], names=SIDES)


def _checked(part: Splits, split: str) -> Blocks:
    rows = 0
    for block in part.read(split):
        if not rows and block.num_columns == 2:
            _check_direction(block, part)
        rows += len(block)
        if rows > MAX_PAIRS:
            raise InputError(f"{part.spec.location} is over the limit of {MAX_PAIRS:,} pairs")
        yield block
    if not rows:
        raise InputError(f"{part.spec.location} is empty: it holds no pair and no sentence for {split}")


def _check_direction(block: pa.RecordBatch, part: Splits) -> None:
    """Columns called `source` and `target`, or numbered by mistake, may hold the other direction."""
    sides = [spread(texts, 200) for texts in block.to_pydict().values()]
    if scripts_are_swapped(sides, part.languages):
        source, target = part.languages
        raise InputError(
            f"{part.spec.location} is the wrong way round: its {source} side starts with {sides[0][0][:40]!r}, and its "
            f"{target} side with {sides[1][0][:40]!r}. Write {part.spec.location},{source}=COLUMN,{target}=COLUMN"
        )


def _given_pairs(parts: list[Splits], split: str, spec: str | Path | None, languages: Pair) -> list[Pair]:
    """The pairs of `spec`, or else those of every part that has this split, once for parts that have the same."""
    pairs: list[Pair] = []
    seen = []
    for part in [Splits(spec, languages)] if spec else parts:
        if (blocks := part.read(split) if spec else part.find(split)) is None:
            continue
        found = [pair for pair in _pairs(blocks) if all(pair)]
        if not found and (spec or split == "validation"):
            raise InputError(f"{part.spec.location} holds no pair for {split} with text on both sides")
        if found not in seen:
            seen.append(found)
            pairs += found
    return pairs


def _spool(
    parts: list[Splits], cleaning: Cleaning, dropped: dict[str, int], spool: IO[bytes]
) -> tuple[np.ndarray, np.ndarray]:
    """Write the pairs that are sound in themselves. Only their hashes [pairs, 2] and weights stay in memory."""
    hashes, weights = [], []

    def sound(part: Splits) -> Blocks:
        stored = stored_weights(part.spec.path)
        start = 0
        for block in _checked(part, "train"):
            keep = np.ones(len(block), bool)
            for rule, broken in faults(block, cleaning).items():
                _drop(keep, broken, rule, dropped)
            earlier = np.ones(len(block), "<f4") if stored is None else stored[start : start + len(block)]
            start += len(block)
            block = block.filter(keep)
            hashes.append(row_hashes(block))
            weights.append(earlier[keep] * part.spec.weight)
            yield block

    write_blocks(spool, chain.from_iterable(map(sound, parts)))
    return np.concatenate(hashes), np.concatenate(weights)


def _hold_out(
    hashes: np.ndarray, keep: np.ndarray, size: int, dropped: dict[str, int], problem: str, split: str
) -> np.ndarray:
    """Take pairs out of `keep`, with every pair that would leak one of their sentences, and return their mask."""
    held = np.zeros_like(keep)
    held[hold_out(hashes, keep, size)] = True
    keep &= ~held
    rest = keep.sum()
    _drop(keep, overlaps(hashes, hashes[held]), "overlap", dropped)
    if held.sum() < size or keep.sum() < max(1, rest / 2):
        fix = "Lower --test-size" if split == "test" else "Give --validation, or put train and val files in a folder"
        raise InputError(f"{problem} to hold out {size:,} for {split}. {fix}")
    logger.info("Held out %d pairs for %s, which leaves %d to train on", size, split, keep.sum())
    return held


def _drop(keep: np.ndarray, broken: np.ndarray, rule: str, dropped: dict[str, int]) -> None:
    dropped[rule] += int((keep & broken).sum())
    keep &= ~broken


def _select(spool: IO[bytes], mask: np.ndarray) -> Iterator[pa.RecordBatch]:
    spool.seek(0)
    start = 0
    for block in pa.ipc.open_stream(spool):
        yield block.filter(mask[start : start + len(block)])
        start += len(block)


def _pairs(blocks: Iterable[pa.RecordBatch]) -> list[Pair]:
    return [pair for block in blocks for pair in zip(*block.to_pydict().values(), strict=True)]


def _describe(dropped: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {RULES[rule]}" for rule, count in dropped.items() if count)
