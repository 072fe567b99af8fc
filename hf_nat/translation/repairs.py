"""From the heads' view of a sentence's tokens to edits of its words that can do no harm.

The heads take anything that they have not seen for a mistake. So names and literals are never touched, an unknown word
is only ever respelt, and an edit must leave words side by side that have stood so in the training text.
"""

from bisect import bisect_right
from collections.abc import Iterator
from itertools import groupby
from os.path import commonprefix
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import OSA

from ..data.noise_operations import NEAR_KEYS
from ..data.vocabulary import LANGUAGE_TAG, Vocabulary
from ..data.words import LITERAL, MARK, WORD, Edit, deletion, insertion, is_unspaced, replacement, split_words
from .lexicon import EDGE, Lexicon, key, keys_of


class Kind(NamedTuple):
    least: float  # the lowest threshold that calibration may settle for
    harm: float  # the share of clean validation lines that it may change
    familiarity: float = 1.0  # the share of the calibrated familiarity that the sentence must have


KINDS = {
    "stutter": Kind(0.5, 0.001, 0.0),  # a repeat or a filler
    "swap": Kind(0.1, 0.002, 0.75),  # two letters of an unknown word; if that makes a known one, little else is needed
    "spelling": Kind(0.5, 0.004),  # text that passes for clean has slips of its own
    "case": Kind(0.5, 0.001),
    "deletion": Kind(0.5, 0.001),
    "insertion": Kind(0.3, 0.003),
    "punctuation": Kind(0.5, 0.001),
}
WORTH_A_LOOK = min(kind.least for kind in KINDS.values())
_LIKELY = 0.5
_DOUBT_IF_FITTING = 0.25  # what is left of the heads' doubt about an unknown word, if its respelling fits on both sides
_SPACE_MARKS = (" ", "▁")
_COMMAS = (",", "，")
_SHORT_WORD = 4  # letters; one may replace another however it is spelt, as in "is" and "are"


class Repair(NamedTuple):
    kind: str
    confidence: float
    first: int  # the words that it replaces are first:last
    last: int
    edit: Edit


class _Chunk(NamedTuple):
    """The tokens start:end spell exactly the words first:last: one word, or a few Han characters."""

    start: int
    end: int
    first: int
    last: int


class RepairFinder:
    """For one sentence. `proposals` are its rows of the heads' `Proposals`."""

    def __init__(self, text: str, proposals: tuple[np.ndarray, ...], vocabulary: Vocabulary, lexicon: Lexicon) -> None:
        self._text, self._vocabulary, self._lexicon = text, vocabulary, lexicon
        self._deletion, self._insertion = (values.tolist() for values in proposals[:2])
        self._options, self._shares = proposals[2:]
        self.words = split_words(text)
        self._keys = [EDGE, *map(key, self.words), EDGE]  # word i is at i + 1
        self._opening = 1 if LANGUAGE_TAG.match(text) else 0
        self._ids, starts = vocabulary.locate(text)
        ends = [word.end for word in self.words]
        owners = [bisect_right(ends, start) for start in starts]
        heads = [next(group) for _, group in groupby(range(len(owners)), owners.__getitem__)]
        # The last chunk is the end of the sentence. It has no words, but one can be inserted before it.
        bounds = [*((head, owners[head]) for head in heads), (len(owners), len(ends))]
        self._chunks = [_Chunk(a, b, first, last) for (a, first), (b, last) in zip(bounds, bounds[1:], strict=False)]

    def find(self) -> list[Repair]:
        found: list[Repair | None] = []
        for chunk in self._chunks:
            suspicion = max(self._deletion[chunk.start : chunk.end] + self._insertion[chunk.start + 1 : chunk.end + 1])
            if suspicion > WORTH_A_LOOK:
                found.append(self._respell(chunk, suspicion))
            if suspicion > _LIKELY:
                found.append(self._delete(chunk))
            if self._insertion[chunk.start] > KINDS["insertion"].least:
                found += self._write(chunk)
        for doomed, group in groupby(self._chunks[:-1], lambda chunk: self._doom(chunk) > _LIKELY):
            if doomed and len(run := list(group)) > 1:  # "you know"
                found.append(self._delete(_Chunk(run[0].start, run[-1].end, run[0].first, run[-1].last)))
        return [repair for repair in found if repair and repair.confidence > KINDS[repair.kind].least]

    def _doom(self, chunk: _Chunk) -> float:
        return sum(self._deletion[chunk.start : chunk.end]) / (chunk.end - chunk.start)

    def _is_name(self, index: int) -> bool:
        """A capital that the start of the sentence does not explain."""
        word = self.words[index].text
        rest = word[1:] if index == self._opening else word
        return word != "I" and rest != rest.lower()

    def _is_protected(self, first: int, last: int) -> bool:
        return any(self.words[index].kind == LITERAL or self._is_name(index) for index in range(first, last))

    def _fits(self, first: int, last: int, new: str) -> list[bool]:
        """Which of the pairs are known that arise if `new` takes the place of the words first:last."""
        return self._lexicon.known_pairs([self._keys[first], *keys_of(new), self._keys[last + 1]])

    def _is_usual(self, first: int, last: int) -> bool:
        return all(self._lexicon.known_pairs(self._keys[first : last + 2]))

    def _may_be_name(self, index: int) -> bool:
        """The first word has a capital anyway. Only the commonest words are surely not names."""
        capital = index == self._opening and self.words[index].text[0].isupper()
        return capital and self._keys[index + 1] not in self._lexicon.commonest

    def _delete(self, chunk: _Chunk) -> Repair | None:
        first, last = chunk.first, chunk.last
        if first == last or last - first == len(self.words) or self._is_protected(first, last):
            return None
        gone = self._keys[first + 1 : last + 1]
        if stutter := self._stutter(first, last):
            return Repair("stutter", self._doom(chunk) + 1e-6 * len(gone), *stutter)  # of two, the longer
        known = all(word in self._lexicon for word in gone) or " ".join(gone) in self._lexicon.fillers
        if len({word.kind for word in self.words[first:last]}) > 1:
            return None
        if not known or self._may_be_name(first) or self._is_usual(first, last) or not all(self._fits(first, last, "")):
            return None
        kind = "punctuation" if self.words[first].kind == MARK else "deletion"
        confidence = self._doom(chunk) * (1 - self._insertion[chunk.start])
        return Repair(kind, confidence, first, last, self._without(first, last))

    def _without(self, first: int, last: int) -> Edit:
        return deletion(self._text, self.words[first].start, self.words[last - 1].end)

    def _stutter(self, first: int, last: int) -> tuple[int, int, Edit] | None:
        """If the words first:last are a repeat or a filler, the words to delete and their edit."""
        keys, size = self._keys, last - first
        gone = keys[first + 1 : last + 1]
        others = [key(word) for word in self.words if word.kind == WORD and key(word) not in gone]
        foreign = 3 * sum(word in self._lexicon for word in others) < len(others)
        if foreign or any(word.kind != WORD for word in self.words[first:last]):
            return None
        if gone in (keys[max(0, first + 1 - size) : first + 1], keys[last + 1 : last + 1 + size]):
            # Many Chinese words are a character twice, such as 谢谢.
            meant = gone[0] not in self._lexicon or size == 1 and all(self._lexicon.known_pairs(gone * 2))
            doubles = is_unspaced(gone[0]) and meant
            return None if doubles else (first, last, self._without(first, last))
        if (
            size > 1
            or gone[0] not in self._lexicon.fillers
            or self._text[: self.words[first].start].rstrip()[-1:].isdigit()
        ):
            return None  # after a number, "mm" is a unit
        # A filler takes its commas with it, but one stays if the words on its two sides do not belong together.
        before, after = keys[first] in _COMMAS, keys[last + 1] in _COMMAS
        last += after
        closes = last == len(self.words) or self.words[last].kind == MARK
        if before and (closes or after and all(self._fits(first - 1, last, ""))):
            return first - 1, last, replacement(self._text, self.words[first - 1].start, self.words[last - 1].end, "")
        return first, last, self._without(first, last)

    def _respell(self, chunk: _Chunk, suspicion: float) -> Repair | None:
        """A misspelt word becomes the known one, a slip away, that fits best and that the insertion head likes."""
        first, last = chunk.first, chunk.last
        if last - first != 1 or self.words[first].kind != WORD or is_unspaced(self.words[first].text):
            return None
        word, old, lexicon = self.words[first], self._keys[first + 1], self._lexicon
        if old in lexicon and suspicion <= _LIKELY:
            return None
        if all(self._fits(first, last, old)):
            return self._lower(first, suspicion)
        capital = (
            first == self._opening
            and sum(map(str.isupper, word.text[:2])) == 1
            and word.text[2:] == word.text[2:].lower()
        )
        if old in lexicon.fillers or self._is_name(first) and not capital:
            return None
        choices = []
        for near in lexicon.near(old):
            swap = sorted(near) == sorted(old)
            if old in lexicon and not swap:
                continue
            new, fits = near.capitalize() if capital else near, self._fits(first, last, near)
            plausible = (all(fits) or old not in lexicon) if swap else (_could_slip(near, old) and any(fits))
            if capital:  # "Gary" may be a name, and "Tom" too
                plausible = plausible and swap and any(fits) and near in lexicon.commonest
            if plausible and near.isalpha() and near not in lexicon.names:
                confidence = 1 - (1 - suspicion) * (_DOUBT_IF_FITTING if all(fits) and old not in lexicon else 1)
                kind = "swap" if swap and old not in lexicon else "spelling"
                repair = Repair(kind, confidence, first, last, replacement(self._text, word.start, word.end, new))
                choices.append((swap + sum(fits), repair))
        if len(choices) > 1:
            return max(choices, key=lambda choice: choice[0] + 2 * self._share_of(choice[1].edit.inserted, chunk))[1]
        return choices[0][1] if choices else None

    def _lower(self, index: int, suspicion: float) -> Repair | None:
        """A stray capital: on a common word in its usual company, with no other capital beside it."""
        word, beside = self.words[index], range(max(index - 1, 0), min(index + 2, len(self.words)))
        if not word.text.istitle() or [place for place in beside if self._is_name(place)] != [index]:
            return None
        if key(word) in self._lexicon.names or self.words[index - 1].kind != WORD:
            return None
        return Repair(
            "case", suspicion, index, index + 1, replacement(self._text, word.start, word.end, word.text.lower())
        )

    def _share_of(self, new: str, chunk: _Chunk) -> float:
        """The insertion head's chance for the first token in which `new` differs from the chunk."""
        ids = self._vocabulary.encode([new])[0]
        same = min(len(commonprefix([ids, self._ids[chunk.start : chunk.end]])), len(ids) - 1)  # type: ignore[type-var]
        place = min(chunk.start + same, len(self._ids) - 1)
        return float(self._shares[place][self._options[place] == ids[same]].sum())

    def _write(self, chunk: _Chunk) -> Iterator[Repair | None]:
        """The insertion head's best token, before the chunk or in its place."""
        start, _, first, last = chunk
        token = self._vocabulary.source_tokens[self._options[start, 0]]
        new, chance = token.lstrip("".join(_SPACE_MARKS)), self._insertion[start] * float(self._shares[start, 0])
        if chance <= WORTH_A_LOOK or first < self._opening or not (kinds := {word.kind for word in split_words(new)}):
            return
        if LITERAL in kinds or not (token.startswith(_SPACE_MARKS) or kinds == {MARK} or is_unspaced(new)):
            return  # a digit, or the rest of a word
        doom = self._doom(chunk) if first < last else 0
        # A Han token gains or loses a leading space with what stands before it, so its doom may mean no more than that.
        respaced = first < last and is_unspaced(self.words[first].text) and self._token(start).startswith(_SPACE_MARKS)
        yield self._insert(first, new, chance * (1 if respaced else 1 - doom))
        if first < last and not self._is_protected(first, last) and not self._may_be_name(first):
            yield self._replace(first, last, new, chance * doom)

    def _token(self, place: int) -> str:
        return self._vocabulary.source_tokens[self._ids[place]]

    def _insert(self, before: int, new: str, confidence: float) -> Repair | None:
        # A Chinese token can be a whole phrase, which would put words in the writer's mouth.
        if is_unspaced(new) and len(new) > 2 or not all(self._fits(before, before, new)):
            return None
        left = self.words[before - 1].end if before else 0
        right = self.words[before].start if before < len(self.words) else left
        if new.isalpha():
            at_mark = before and (before == len(self.words) or self.words[before].kind == MARK)
            return Repair(
                "insertion", confidence, before, before, insertion(self._text, left if at_mark else right, new)
            )
        edit = replacement(self._text, left, right, new) if is_unspaced(new) else insertion(self._text, left, new)
        return Repair("punctuation", confidence, before, before, edit)

    def _replace(self, first: int, last: int, new: str, confidence: float) -> Repair | None:
        start, end = self.words[first].start, self.words[last - 1].end
        old = self._text[start:end]
        if is_unspaced(old) and old.isalpha() and new.isalpha():  # keep the characters that both have
            same = len(commonprefix([old, new]))
            tail = len(commonprefix([old[same:][::-1], new[same:][::-1]]))
            first, last, start, end = first + same, last - tail, start + same, end - tail
            old, new = old[same : len(old) - tail], new[same : len(new) - tail]
            alike = not old or not new or len(old) == len(new)
        else:
            short = max(len(old), len(new)) <= _SHORT_WORD
            alike = old.isalpha() == new.isalpha() and (short or OSA.distance(old.lower(), new.lower()) <= 2)
        known = all(word in self._lexicon for word in self._keys[first + 1 : last + 1])
        if old == new or not (alike and known and all(self._fits(first, last, new))):
            return None
        if old.lower() == new.lower():
            kind = "case"
        elif self._is_usual(first, last):
            return None
        else:
            kind = (
                "punctuation"
                if not (old + new).isalpha()
                else "spelling"
                if old and new
                else "insertion"
                if new
                else "deletion"
            )
        return Repair(kind, confidence, first, last, replacement(self._text, start, end, new))


def _could_slip(meant: str, typed: str) -> bool:
    """For words one letter apart. "kayaks" is no slip for "kayak", nor "fowl" for "bowl", nor "café" for "cafe"."""
    stem = commonprefix([meant, typed])
    endings = {meant[len(stem) :], typed[len(stem) :]}
    inflected = all(len(ending) <= 1 for ending in endings) and bool(endings & {"s", "d"})
    far_first_key = meant[1:] == typed[1:] and typed[0] not in NEAR_KEYS.get(meant[0], ())
    accent_lost = meant.isascii() and not typed.isascii()
    return len(typed) > 2 and not (inflected or far_first_key or accent_lost)
