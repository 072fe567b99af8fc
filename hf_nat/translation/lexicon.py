"""What a model knows of its clean training text: words, names, neighbours, and the fillers that noise adds."""

import unicodedata
import zlib
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import pairwise

import numpy as np
from rapidfuzz.distance import OSA
from safetensors.numpy import load, save

from ..data.words import LITERAL, Word, split_words

EDGE = ""  # stands before and after a sentence
_MOST_WORDS = 200_000
_MOST_RESPELLINGS = 40_000
_LONGEST_WORD = 40  # letters, to be respelt
_COMMONEST = 100
_NAME_SHARE = 0.2


def key(word: Word) -> str:
    """The form in which a word is looked up. All numbers and other literals are one word."""
    return "#" if word.kind == LITERAL else unicodedata.normalize("NFC", word.text.lower()).replace("’", "'")


def keys_of(text: str) -> list[str]:
    if text.isascii() and text.isalpha():
        return [text.lower()]
    return [key(word) for word in split_words(text)]


class Lexicon:
    """`words` run from the commonest down. `pairs` are the sorted hashes of neighbours.

    `names` are the words that often have a capital inside a sentence.
    """

    def __init__(
        self,
        words: Sequence[str] = (),
        pairs: np.ndarray | None = None,
        fillers: Iterable[str] = (),
        names: Iterable[str] = (),
    ) -> None:
        self.words, self.fillers, self.names = list(words), frozenset(fillers), frozenset(names)
        self.pairs = np.zeros(0, np.uint32) if pairs is None else pairs
        self._known, self.commonest = frozenset(words), frozenset(words[:_COMMONEST])
        self._pair_view = memoryview(self.pairs.tobytes()).cast("I")

    def __contains__(self, word: str) -> bool:
        return word in self._known

    def with_text(self, texts: Iterable[str], fillers: Iterable[str]) -> "Lexicon":
        """This lexicon, and what there is to learn from more clean text."""
        counts: Counter[str] = Counter()
        capitals: Counter[str] = Counter()
        pairs: set[int] = set()
        for found in map(split_words, texts):
            counts.update(keys := [key(word) for word in found])
            capitals.update(key(word) for word in found[1:] if word.text[0].isupper())
            pairs.update(_hashes([EDGE, *keys, EDGE]))
        words = list(dict.fromkeys([word for word, _ in counts.most_common()] + self.words))[:_MOST_WORDS]
        names = {word for word, count in capitals.items() if count >= _NAME_SHARE * counts[word]}
        hashes = np.union1d(self.pairs, np.fromiter(pairs, np.uint32))
        return Lexicon(words, hashes, {*self.fillers, *fillers}, self.names | names)

    def known_pairs(self, keys: Sequence[str]) -> list[bool]:
        """Whether each two neighbours among `keys` stood side by side in the training text."""
        pairs = self._pair_view  # for so few lookups, NumPy's overhead would be most of the time
        return [(at := bisect_left(pairs, value)) < len(pairs) and pairs[at] == value for value in _hashes(keys)]

    def familiarity(self, text: str) -> float:
        """The share of known pairs. It is high in the training text's domain and low outside it.

        Two unknown pairs are added, or a short sentence would often pass by chance.
        """
        known = self.known_pairs([EDGE, *keys_of(text), EDGE])
        return sum(known) / (len(known) + 2)

    def near(self, word: str) -> list[str]:
        """The common words that are one letter, or one swap of two, away. The commonest comes first."""
        if len(word) > _LONGEST_WORD:
            return []
        ranks = {rank for stump in _stumps(word) for rank in self._ranks_by_stump.get(stump, ())}
        return [self.words[rank] for rank in sorted(ranks) if OSA.distance(word, self.words[rank]) == 1]

    @cached_property
    def _ranks_by_stump(self) -> dict[str, list[int]]:
        # The rarest two fifths of a corpus's words occur about once, and many of those are slips themselves.
        common = self.words[: min(max(1000, len(self.words) * 3 // 5), _MOST_RESPELLINGS)]
        index: dict[str, list[int]] = {}
        for rank, word in enumerate(common):
            for stump in _stumps(word) if len(word) <= _LONGEST_WORD else ():
                index.setdefault(stump, []).append(rank)
        return index

    def to_array(self) -> np.ndarray:
        lists = {"words": self.words, "fillers": sorted(self.fillers), "names": sorted(self.names)}
        arrays = {name: np.frombuffer("\n".join(words).encode(), np.uint8) for name, words in lists.items()}
        return np.frombuffer(save(arrays | {"pairs": self.pairs}), np.uint8).copy()

    @classmethod
    def from_array(cls, stored: np.ndarray | None) -> "Lexicon":
        if stored is None or not len(stored):
            return cls()
        arrays = load(stored.tobytes())
        words, *lists = (arrays[name].tobytes().decode().splitlines() for name in ("words", "fillers", "names"))
        return cls(words, arrays["pairs"], *lists)


def _stumps(word: str) -> set[str]:
    """The word, and the word less each letter. Two words that are one slip apart share one."""
    return {word[:place] + word[place + 1 :] for place in range(len(word) + 1)}


def _hashes(keys: Sequence[str]) -> list[int]:
    return [zlib.crc32(f"{left} {right}".encode()) for left, right in pairwise(keys)]
