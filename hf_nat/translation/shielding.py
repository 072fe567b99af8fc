"""Keeping from the model what it must not change, and putting that back into its translation.

An address, a placeholder, a name or a number gives way to a stand-in, a letter that models copy. Markup is taken out.
"""

import html
import re
import unicodedata
from collections.abc import Collection, Iterator, Sequence
from html.entities import html5
from itertools import chain, count

from ..data.literals import ENTITY, find_literals
from ..data.words import STAND_INS, Edit, apply_edits, is_unspaced, split_words
from .known_words import WORD
from .markup import Tag, is_word, marked_spans, place_tags
from .numbers import NUMBER
from .splitting import has_words, normalised

_LATIN = "0-9A-Za-zÀ-ɏ"
_CODE = re.compile(rf"(?<![{_LATIN}])[A-Z]\d*(?=s?(?![{_LATIN}]))")  # a name may gain an s
# What a model may make of a stand-in: another one, or it in lower case or with an ending.
_MANGLED = re.compile(rf"(?<![{_LATIN}\-'’])(?:[{STAND_INS}]{{1,2}}|[xyzq]|[XY][a-z]{{1,2}})(?![{_LATIN}\-])")
_ENTITY = re.compile(ENTITY)
_CARRIED = re.compile(rf"(?P<word>{NUMBER.pattern}|{WORD.pattern})(?:(?<=\d)[a-z]{{1,2}}\b)?")  # with a unit


def needs_shield(sentence: str) -> bool:
    return "&" in sentence or bool(find_literals(sentence))


class Shield:
    """One sentence. `texts` are for the model: the sentence and then its marked-up spans, or none if it has no words.

    The words and numbers in `carried` get stand-ins as well.
    """

    def __init__(self, sentence: str, carried: Collection[str] = ()) -> None:
        self._sentence, self._carried, self._entities = sentence, carried, dict[str, str]()
        self._plain = set(_ENTITY.sub("", sentence))  # these characters are not always escaped
        self._tags: list[Tag] = []
        self._kept: dict[str, tuple[str, int]] = {}  # by stand-in: the original, and where it stood
        self._free, self._parts, self._length = _stand_ins(html.unescape(sentence)), list[str](), 0
        self._has_words = self._keep_apart = False
        done, matches = 0, find_literals(sentence)
        closed = {match[0][2:-1] for match in matches}
        for match in matches:
            self._add_text(sentence[done : match.start()])
            before, after = sentence[match.start() - 1 : match.start()], sentence[match.end() : match.end() + 1]
            if match["tag"] and not is_word(match[0], closed):
                tag = Tag(match[0], self._length, (before.isspace(), after.isspace()))
                if before == ">" and self._tags and self._tags[-1].closes and not tag.closes:  # as in "</a><a>"
                    self._add(" ")
                self._tags.append(tag._replace(place=self._length))
            else:
                self._add_stand_in(match[0])
            done = match.end()
        self._add_text(sentence[done:])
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
                edits.append(_replacing(match, self._kept[match[0]][0]))
        for place, character in enumerate(translation):
            if character in self._entities:
                edits.append(Edit(place, place + 1, "", self._entities[character]))
        return apply_edits(translation, sorted(edits, key=lambda edit: edit[:2]))

    def _add(self, text: str) -> None:
        if text:
            self._parts.append(" " * (self._keep_apart and _joins(text[0])) + text)
            self._length, self._keep_apart = self._length + len(self._parts[-1]), False

    def _add_text(self, text: str) -> None:
        text, done = unicodedata.normalize("NFC", _ENTITY.sub(self._unescape, text)), 0
        spans: list[list[int]] = []
        for match in _CARRIED.finditer(text) if self._carried else ():
            if match["word"] in self._carried:
                goes_on = spans and text[spans[-1][1] : match.start()] in (" ", "-")  # as a full name does
                spans.append([spans.pop()[0] if goes_on else match.start(), match.end()])
        for start, end in spans:
            self._add_words(text[done:start])
            self._add_stand_in(text[start:end])
            done = end
        self._add_words(text[done:])

    def _add_words(self, text: str) -> None:
        self._has_words |= has_words(text)
        self._add(text)

    def _add_stand_in(self, original: str) -> None:
        self._keep_apart = bool(self._parts) and _joins(self._parts[-1][-1])
        self._add(stand_in := next(self._free))
        self._kept[stand_in], self._keep_apart = (original, self._length - len(stand_in)), True

    def _unescape(self, match: re.Match[str]) -> str:
        character = html.unescape(match[0]) if match[0][1] == "#" else html5.get(match[0][1:], match[0])
        is_mark = len(character) == 1 and not (character.isalnum() or character.isspace() or character in ".,")
        if is_mark and (character not in self._plain or character in "&<>"):
            self._entities[character] = match[0]
        return character

    def _with_each_stand_in(self, translation: str) -> str:
        """Drop second copies, and put one that the model lost where it was mangled, or at its share of the sentence."""
        seen, edits = set(), []
        for match in _CODE.finditer(translation):
            if match[0] in seen and match[0] in self._kept:
                edits.append(_replacing(match, ""))
            seen.add(match[0])
        lost = [stand_in for stand_in in reversed(self._kept) if stand_in not in seen]
        given = set(_MANGLED.findall(self._raw))
        for match in _MANGLED.finditer(translation) if self._kept else ():
            if (
                match[0] not in given
                and match[0].removesuffix("s") not in self._kept
                and (lost or match[0] in STAND_INS)
            ):
                edits.append(_replacing(match, lost.pop() if lost else ""))
        cuts = [0, *(word.end for word in split_words(translation) if word.text[0].isalnum())] if lost else []
        for stand_in in reversed(lost):
            cut = cuts[round((len(cuts) - 1) * self._kept[stand_in][1] / max(1, len(self._raw) - len(stand_in)))]
            edits.append(Edit(cut, cut, "", f" {stand_in}" + " " * (not cut or _joins(translation[cut : cut + 1]))))
        return " ".join(apply_edits(translation, sorted(edits, key=lambda edit: edit[:2])).split())


def _replacing(match: re.Match[str], text: str) -> Edit:
    return Edit(match.start(), match.end(), match[0], text)


def _joins(character: str) -> bool:
    """Whether a stand-in beside this character would read as part of a word."""
    return character.isalnum() and not is_unspaced(character)


def _stand_ins(sentence: str) -> Iterator[str]:
    taken = set(_CODE.findall(sentence))
    codes = chain(STAND_INS, (f"{letter}{number}" for number in count(1) for letter in STAND_INS))
    return (code for code in codes if code not in taken)
