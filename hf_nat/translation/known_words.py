"""Which words a model has no basis to translate, and which are therefore carried over as they are.

A model of a small corpus turns such a word into something else. It does better with a typo, an inflection or a
compound of words that it knows, so those are left to it. Only hashes are stored, not the training text's words.
"""

import io
import re
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from ..data.settings import language_code
from ..errors import InputError
from ..files import write_atomically

FILE = "known_words.npz"
NOTHING, NAMES, ALL = range(3)  # how much is carried over
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
# It starts with a letter. The s of "Obama's" is no part of it.
WORD = re.compile(rf"(?<![^\W{_UNSPACED}])[^\W\d_{_UNSPACED}](?:[^\W_{_UNSPACED}]|['’](?!s\b)(?=[^\W_{_UNSPACED}]))*+")
_CONTRACTION = re.compile(r"['’][a-z]")

_FORMAT_VERSION = 1
_SHORT = 5  # letters; a short word is one slip away from many others
_COMMON, _COMMON_IF_SHORT = 5, 25  # occurrences; only such a word is taken to be what a typo meant
_FAMILIAR_NAME = 10  # occurrences
_LONGEST = 40  # letters; a longer word is nothing's typo or compound
_ENDINGS = ("s", "e", "es", "ed", "er", "en", "ing")
_CAPITAL_NOUNS = ("de", "deu", "lb", "ltz")


@dataclass(frozen=True)
class KnownWords:
    hashes: frozenset[int] = frozenset()
    level: int = ALL
    language: str = "en"

    @classmethod
    def load(cls, folder: Path, language: str | None) -> "KnownWords | None":
        if not (path := folder / FILE).exists():
            return None
        try:
            with np.load(path) as stored:
                version, hashes, level = (stored[name].tolist() for name in ("format_version", "hashes", "level"))
        except (ValueError, KeyError, EOFError, BadZipFile) as error:
            raise InputError(f"{path} is damaged: {error}") from None
        if version > _FORMAT_VERSION:
            raise InputError(f"{path} was written by a later hf-nat. Upgrade hf-nat")
        return cls(frozenset(hashes), level, language or "en")

    def save(self, folder: Path) -> None:
        stream, hashes = io.BytesIO(), np.array(sorted(self.hashes), np.uint32)
        np.savez(stream, format_version=_FORMAT_VERSION, hashes=hashes, level=self.level)
        write_atomically(folder / FILE, stream.getvalue())

    def with_pairs(self, pairs: Iterable[tuple[str, str]]) -> "KnownWords":
        """A rare name, which its translations always have as it is, is better carried over than left to the model."""
        counts: Counter[str] = Counter()
        translated: set[str] = set()
        for source, target in pairs:
            counts.update(words := WORD.findall(source))
            translated.update(word for word in words if word not in target)
        counts = Counter({w: n for w, n in counts.items() if w in translated or w.islower() or n >= _FAMILIAR_NAME})
        common = [word for word, count in counts.items() if count >= (_COMMON if word[_SHORT:] else _COMMON_IF_SHORT)]
        common = [word for word in common if len(word) <= _LONGEST]
        keys = [*counts, *(f"{word}!" for word in common), *(key for word in common for key in _blanked(word, 1))]
        return KnownWords(self.hashes | {zlib.crc32(key.encode()) for key in keys}, self.level, self.language)

    def foreign(self, sentence: str) -> set[str]:
        """The words of `sentence` to carry over."""
        words = WORD.findall(sentence)
        return {word for word in words if not self._has(word) and self._is_foreign(word, word == words[0])}

    def _has(self, *keys: str) -> bool:
        return not self.hashes.isdisjoint(map(zlib.crc32, map(str.encode, keys)))

    def _is_foreign(self, word: str, opens: bool) -> bool:
        lower = word.lower()
        if self.level < (ALL if word == lower else NAMES) or len(word) < 2 or _CONTRACTION.search(word):
            return False
        if len(word) > _LONGEST:
            return True
        plain = word == lower or language_code(self.language) in _CAPITAL_NOUNS  # its form does not mark a name
        if self._has(lower, lower.capitalize()) or (plain or opens or len(word) > _SHORT) and self._is_typo(word):
            return False
        return not (plain and self._is_derived(lower))

    def _is_typo(self, word: str) -> bool:
        """One letter wrong, missing or added, or two swapped."""
        shorter = (f"{word[:at]}{word[at + 1 :]}!" for at in range(len(word)))
        swapped = (f"{word[:at]}{word[at + 1]}{word[at]}{word[at + 2 :]}!" for at in range(len(word) - 1))
        return self._has(*_blanked(word, 1), *_blanked(word, 0), *shorter, *swapped)

    def _is_derived(self, word: str) -> bool:
        def known(part: str) -> bool:
            return len(part) > 3 and self._has(part, part.capitalize())

        def is_split(head: str, tail: str) -> bool:
            if known(head) and (tail in _ENDINGS or known(tail) or known(tail[1:])):
                return True
            return self._has(f"{head}!") and self._has(f"{tail}!") and len(tail) > 2  # a space is missing

        inflected = any(known(word + ending) for ending in _ENDINGS)
        return inflected or any(is_split(word[:at], word[at:]) for at in range(1, len(word)))


def _blanked(word: str, width: int) -> Iterator[str]:
    """`word` with a blank in place of each letter in turn or, with a `width` of 0, in each gap."""
    return (f"{word[:at]}*{word[at + width :]}" for at in range(len(word) + 1 - width))
