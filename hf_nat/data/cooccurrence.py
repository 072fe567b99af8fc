"""Counting which source and target items occur in the same pairs."""

from collections.abc import Collection, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse


class Cooccurrence(NamedTuple):
    """The pairs that have both `sources[i]` and `targets[i]`, and those that have each item of either side."""

    sources: np.ndarray
    targets: np.ndarray
    both: np.ndarray
    source_counts: np.ndarray
    target_counts: np.ndarray

    @property
    def dice(self) -> np.ndarray:
        return 2 * self.both / (self.source_counts[self.sources] + self.target_counts[self.targets])


def spread_examples(examples: Any, most: int) -> list[Any]:
    return [examples[index] for index in range(0, len(examples), -(-len(examples) // most))]


def count_together(sources: Sequence[Collection[int]], targets: Sequence[Collection[int]], size: int) -> Cooccurrence:
    """Each sentence is its different items, which are numbered below `size`."""
    tables = []
    for sentences in (sources, targets):
        items, bounds = np.fromiter(chain.from_iterable(sentences), np.int32), np.cumsum([0, *map(len, sentences)])
        tables.append(sparse.csr_array((np.ones(len(items), np.float32), items, bounds), (len(sentences), size)))
    both = (tables[0].T @ tables[1]).tocoo()
    return Cooccurrence(both.row, both.col, both.data, tables[0].sum(0), tables[1].sum(0))
