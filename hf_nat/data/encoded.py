"""Tokenised pairs, held as two flat arrays."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .corpus import Pair, block_of
from .store import BLOCK_ROWS
from .vocabulary import Vocabulary, vocabulary_of

_KNOWN_BYTES = 2**23  # of words whose ids are remembered from block to block
_WORDS_AT_ONCE = 10_000
_WHOLE = ">>|▁"  # a language tag and SentencePiece's own mark read differently at the edge of a text


class WordEncoder:
    """Encodes each different word once, which gives the plain encoding because no token reaches across a space."""

    def __init__(self, vocabulary: Vocabulary, target: bool) -> None:
        self._vocabulary, self._target = vocabulary, target
        [self._end] = vocabulary.encode([""], target)[0]
        self._words = pa.array([], pa.string())
        self._ids = pa.array([], pa.list_(pa.int32()))

    def encode(self, texts: pa.Array) -> tuple[np.ndarray, np.ndarray]:
        """All the ids end to end, and the number of them in each text."""
        split = pc.split_pattern(texts, " ")
        if pc.any(whole := pc.match_substring_regex(texts, _WHOLE)).as_py():
            split = pc.if_else(whole, pa.ListArray.from_arrays(np.arange(len(texts) + 1), texts), split)
        words = split.flatten().dictionary_encode()
        rows = self._look_up(words.dictionary).take(words.indices)
        bounds = rows.offsets.to_numpy()[split.offsets.to_numpy()]
        return np.insert(rows.flatten().to_numpy(), bounds[1:], self._end), np.diff(bounds) + 1

    def _look_up(self, words: pa.Array) -> pa.ListArray:
        places = pc.index_in(words, self._words).fill_null(-1).to_numpy().copy()
        new = words.filter(places < 0)
        places[places < 0] = len(self._words) + np.arange(len(new))
        chunks = (new[start : start + _WORDS_AT_ONCE].to_pylist() for start in range(0, len(new), _WORDS_AT_ONCE))
        ids = pa.concat_arrays([self._ids, *map(self._encode_words, chunks)])
        if self._words.nbytes < _KNOWN_BYTES:  # the common words are among the first to be met
            self._words, self._ids = pa.concat_arrays([self._words, new]), ids
        return ids.take(places)

    def _encode_words(self, words: list[str]) -> pa.ListArray:
        rows = self._vocabulary.encode(words, self._target)
        ends = np.cumsum(np.fromiter(map(len, rows), np.int32), dtype=np.int32)
        ids = np.delete(np.fromiter(chain.from_iterable(rows), np.int32), ends - 1)
        return pa.ListArray.from_arrays(np.append(0, ends - np.arange(1, len(rows) + 1)), ids)


class Examples:
    """A map-style data set of `input_ids` and `labels`.

    `ids` has each side's ids end to end, `bounds` [pairs + 1, 2] says where each pair starts, and `rows` picks pairs.
    """

    def __init__(self, ids: Sequence[np.ndarray], bounds: np.ndarray, rows: np.ndarray) -> None:
        self._ids, self._bounds, self._rows = ids, bounds, rows
        self.lengths = np.diff(bounds, axis=0)[rows]  # [pairs, 2]

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, index: int) -> dict[str, list[int]]:
        row = self._rows[index]
        starts, ends = self._bounds[row : row + 2].tolist()
        source, target = (ids[start:end].tolist() for ids, start, end in zip(self._ids, starts, ends, strict=True))
        return {"input_ids": source, "labels": target}


class EncodedPairs(Examples):
    """The examples of a list of pairs, less those with a side of over `max_length` tokens."""

    def __init__(self, pairs: Sequence[Pair], tokenizer: Any, max_length: int | tuple[int, int]) -> None:
        vocabulary = vocabulary_of(tokenizer)
        ids, lengths = [], []
        for side, texts in enumerate(block_of(pairs).columns):
            encoder = WordEncoder(vocabulary, target=bool(side))
            blocks = [
                encoder.encode(texts[start : start + BLOCK_ROWS]) for start in range(0, len(texts) or 1, BLOCK_ROWS)
            ]
            ids.append(np.concatenate([block_ids for block_ids, _ in blocks]))
            lengths.append(np.concatenate([counts for _, counts in blocks]))
        super().__init__(ids, bounds_of(lengths), np.flatnonzero((np.stack(lengths, axis=1) <= max_length).all(axis=1)))


def bounds_of(lengths: Sequence[np.ndarray]) -> np.ndarray:
    """From the lengths of each side to [pairs + 1, 2]."""
    return np.pad(np.stack(lengths, axis=1), ((1, 0), (0, 0))).cumsum(axis=0, dtype=np.int64)
