"""Keeping from the model what it must not change, and putting that back into its translation.

An address, a placeholder, a name or a number gives way to a stand-in, a letter that models copy. Markup is taken out.
"""

import html
import re
import unicodedata
from collections.abc import Collection, Iterator, Sequence
from itertools import chain, count

from ..data.words import ENTITY, STAND_INS, Edit, apply_edits, find_literals, is_unspaced, split_words
from .known_words import WORD
from .markup import Tag, marked_spans, place_tags
from .splitting import has_words, normalised

_CODE = re.compile(r"(?<![0-9A-Za-zÀ-ɏ])[A-Z]\d*(?=s?(?![0-9A-Za-zÀ-ɏ]))")  # a name may gain an s
_ENTITY = re.compile(ENTITY)
# Not times of day, nor decades such as "1990s": those may rightly change.
_NUMBER = re.compile(r"(?<![0-9A-Za-z])(?<!\d[.,:])\d++(?:[.,]\d++)*+(?!'?s\b|:\d| ?[ap]\.?m\b)")
_CARRIED = re.compile(f"{_NUMBER.pattern}|{WORD.pattern}")
_SEPARATORS = re.compile(r"(?<=\d)[.,'’](?=\d)"), re.compile(r"(?<=\d)(?:[.,'’]|\s(?=\d{3}\b))(?=\d)")
_SPELT_OUT = set(map(str, range(13)))  # these are often written as words, or as months


def needs_shield(sentence: str) -> bool:
    return "&" in sentence or bool(find_literals(sentence))


def lost_numbers(source: str, translation: str) -> set[str]:
    """The numbers of `source` whose digits are not in `translation`, however it groups them."""
    if not (numbers := _NUMBER.findall(source)):
        return set()
    written = {run for pattern in _SEPARATORS for run in re.findall(r"\d+", pattern.sub("", translation))}
    lost = {number for number in numbers if _SEPARATORS[0].sub("", number) not in written}
    invented = any(run not in source for run in re.findall(r"\d+", translation))
    return lost if invented else lost - _SPELT_OUT


class Shield:
    """One sentence. `texts` are for the model: the sentence and then its marked-up spans, or none if it has no words.

    The words and numbers in `carried` get stand-ins as well.
    """

    def __init__(self, sentence: str, carried: Collection[str] = ()) -> None:
        self._sentence, self._entities = sentence, dict[str, str]()
        self._tags: list[Tag] = []
        self._kept: dict[str, tuple[str, int]] = {}  # by stand-in: the original, and where it stood
        self._free, self._parts, self._length = _stand_ins(sentence), list[str](), 0
        self._has_words, done = False, 0
        for match in find_literals(sentence):
            self._add_text(sentence[done : match.start()], carried)
            before, after = sentence[match.start() - 1 : match.start()], sentence[match.end() : match.end() + 1]
            if match["tag"]:
                self._tags.append(Tag(match[0], self._length, (before.isspace(), after.isspace())))
            else:
                self._add_stand_in(match[0], after)
            done = match.end()
        self._add_text(sentence[done:], carried)
        self._raw = "".join(self._parts)
        spans = [(0, None), *marked_spans(self._raw, self._tags)] if self._has_words else []
        self.texts = [normalised(self._raw[start:end]) for start, end in spans]

    def restore(self, translations: Sequence[str]) -> str:
        """From the translations of `texts`, that of the sentence, with each thing that was kept back in it once."""
        if not translations:
            return self._sentence
        translation = self._with_each_stand_in(translations[0])
        edits = place_tags(self._raw, self._tags, translation, translations[1:])
        for match in _CODE.finditer(translation):
            if match[0] in self._kept:
                edits.append(Edit(*match.span(), "", self._kept[match[0]][0]))
        for place, character in enumerate(translation):
            if character in self._entities:
                edits.append(Edit(place, place + 1, "", self._entities[character]))
        return apply_edits(translation, sorted(edits, key=lambda edit: edit[:2]))

    def _add(self, text: str) -> None:
        self._parts += [text] * bool(text)
        self._length += len(text)

    def _add_text(self, text: str, carried: Collection[str]) -> None:
        text, done = unicodedata.normalize("NFC", _ENTITY.sub(self._unescape, text)), 0
        spans: list[list[int]] = []
        for match in _CARRIED.finditer(text) if carried else ():
            if match[0] in carried:
                goes_on = spans and text[spans[-1][1] : match.start()] in (" ", "-", "'", "’")  # as a full name does
                spans.append([spans.pop()[0] if goes_on else match.start(), match.end()])
        for start, end in spans:
            self._add_words(text[done:start])
            self._add_stand_in(text[start:end], text[end : end + 1])
            done = end
        self._add_words(text[done:])

    def _add_words(self, text: str) -> None:
        self._has_words |= has_words(text)
        self._add(text)

    def _add_stand_in(self, original: str, after: str) -> None:
        self._add(" " * _joins(self._parts[-1][-1] if self._parts else ""))
        self._kept[stand_in := next(self._free)] = original, self._length
        self._add(stand_in + " " * _joins(after))

    def _unescape(self, match: re.Match[str]) -> str:
        character = html.unescape(match[0])
        if len(character) == 1 and not (character.isalnum() or character.isspace() or character in ".,"):
            self._entities[character] = match[0]
        return character

    def _with_each_stand_in(self, translation: str) -> str:
        """Drop second copies, and put any that the model lost at the same share of the sentence."""
        seen, edits = set(), []
        for match in _CODE.finditer(translation):
            if match[0] in seen and match[0] in self._kept:
                edits.append(Edit(*match.span(), "", ""))
            seen.add(match[0])
        if lost := [(stand_in, place) for stand_in, (_, place) in self._kept.items() if stand_in not in seen]:
            words = [word for word in split_words(translation) if word.text[0].isalnum()]
            cuts = [0, *(word.end for word in words)]
            for stand_in, place in lost:
                cut = cuts[round(len(words) * place / max(1, len(self._raw) - len(stand_in)))]
                glued = not cut or _joins(translation[cut : cut + 1])
                edits.append(Edit(cut, cut, "", f" {stand_in}" + " " * glued))
        return " ".join(apply_edits(translation, sorted(edits, key=lambda edit: edit[:2])).split())


def _joins(character: str) -> bool:
    """Whether a stand-in beside this character would read as part of a word."""
    return character.isalnum() and not is_unspaced(character)


def _stand_ins(sentence: str) -> Iterator[str]:
    taken = set(_CODE.findall(sentence))
    codes = chain(STAND_INS, (f"{letter}{number}" for number in count(1) for letter in STAND_INS))
    yield from (code for code in codes if code not in taken)
