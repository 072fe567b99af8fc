"""Tokenised pairs, held as two flat arrays."""

from collections.abc import Sequence
from itertools import chain

import numpy as np
from transformers import PreTrainedTokenizerFast

from .corpus import Pair

_CHUNK = 10_000


class EncodedPairs:
    """A map-style data set of `input_ids` and `labels`, less the pairs with a side of over `max_length` tokens."""

    def __init__(self, pairs: Sequence[Pair], tokenizer: PreTrainedTokenizerFast, max_length: int) -> None:
        self._sides = [_encode([pair[side] for pair in pairs], tokenizer) for side in (0, 1)]
        lengths = np.stack([np.diff(bounds) for _, bounds in self._sides], axis=1)
        self._rows = np.flatnonzero(lengths.max(axis=1) <= max_length)
        self.lengths = lengths[self._rows]  # [pairs, 2]

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, index: int) -> dict[str, list[int]]:
        row = self._rows[index]
        source, target = (ids[bounds[row] : bounds[row + 1]].tolist() for ids, bounds in self._sides)
        return {"input_ids": source, "labels": target}


def _encode(texts: list[str], tokenizer: PreTrainedTokenizerFast) -> tuple[np.ndarray, np.ndarray]:
    """All the ids end to end, and the bounds of each text among them."""
    ids, lengths = [], [0]
    for start in range(0, len(texts), _CHUNK):
        rows = tokenizer(texts[start : start + _CHUNK], return_attention_mask=False)["input_ids"]
        ids.append(np.fromiter(chain.from_iterable(rows), np.int32))
        lengths += map(len, rows)
    return np.concatenate(ids), np.cumsum(lengths)
