"""Batches of a fixed number of tokens rather than of sentences."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np


def cut_batches(widths: Iterable[int], max_tokens: int) -> list[slice]:
    """Cut a run of sentences into batches of at most `max_tokens`, padding included. A longer sentence goes alone."""
    batches, start, end, widest = [], 0, 0, 0
    for width in widths:
        if end > start and max(widest, width) * (end - start + 1) > max_tokens:
            batches.append(slice(start, end))
            start, widest = end, 0
        end, widest = end + 1, max(widest, width)
    return [*batches, slice(start, end)] if end else []


def pad(rows: Sequence[Sequence[int]], value: int) -> np.ndarray:
    """Pad on the right to [rows, longest]."""
    padded = np.full((len(rows), max(map(len, rows))), value, np.int64)
    for target, row in zip(padded, rows, strict=True):
        target[: len(row)] = row
    return padded


def pair_lengths(dataset: Any) -> np.ndarray:
    """The source and target length [pairs, 2] of each example with `input_ids` and `labels`."""
    if hasattr(dataset, "lengths"):
        return dataset.lengths
    examples = (dataset[index] for index in range(len(dataset)))
    return np.array([(len(example["input_ids"]), len(example["labels"])) for example in examples]).reshape(-1, 2)


class TokenBudgetSampler:
    """Batches of pairs with like lengths, with at most `max_tokens` on either side.

    Each epoch shuffles the batches, and the pairs of equal lengths among them. The cuts stay where they are, because
    `Trainer` reads the number of batches only once. That number is made a multiple of `processes` by halving the
    fullest batches, so that no process runs out early or repeats one. With `count_on`, indices go on counting from
    one epoch to the next, which tells a data set the epoch in whichever worker it runs.
    """

    def __init__(
        self, lengths: np.ndarray, max_tokens: int, seed: int, processes: int = 1, count_on: bool = False
    ) -> None:
        # Bands of two target lengths, with the source lengths running up one band and down the next.
        band = lengths[:, 1] // 2
        self._keys = (lengths[:, 1], np.where(band % 2, lengths[:, 0], -lengths[:, 0]), band)
        self._batches = cut_batches(lengths.max(axis=1)[np.lexsort(self._keys)].tolist(), max_tokens)
        for _ in range(-len(self._batches) % processes):
            fullest = max(self._batches, key=lambda batch: batch.stop - batch.start)
            if (middle := (fullest.start + fullest.stop) // 2) > fullest.start:
                self._batches.remove(fullest)
                self._batches += [slice(fullest.start, middle), slice(middle, fullest.stop)]
        self._stride = len(lengths) * count_on
        self._seed = seed
        self._epoch = 0

    def set_epoch(self, epoch: int) -> None:
        self._epoch = epoch

    def __len__(self) -> int:
        return len(self._batches)

    def __iter__(self) -> Iterator[list[int]]:
        generator = np.random.default_rng([self._seed, self._epoch])
        order = np.lexsort((generator.random(len(self._keys[0])), *self._keys))
        for index in generator.permutation(len(self)):
            yield (order[self._batches[index]] + self._epoch * self._stride).tolist()
