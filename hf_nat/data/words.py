"""Words, and edits of a text that leave its spacing natural. Noise is made with these, and repaired with them."""

from collections.abc import Iterable
from typing import NamedTuple

import regex

from .literals import ALNUM, ENTITY, TAG, UNSPACED, VERBATIM

WORD, MARK, LITERAL = "word", "mark", "literal"
STAND_INS = "XYZQWVKJ"  # what a model sees in place of an address or a name, in this order

_LETTER = rf"[[\p{{L}}\p{{M}}]--[{UNSPACED}]]"
_PIECE = regex.compile(
    rf"(?P<literal>>>\w{{1,40}}<<|{VERBATIM}|{TAG}|{ENTITY})"
    rf"|(?P<word>[{UNSPACED}]|{_LETTER}++(?:['’\-]{_LETTER}++)*+(?!{ALNUM}|[._/\\]{ALNUM}))"
    # Numbers, and whatever looks like code: U.S, 3.5, R2D2, a_b, #tag.
    rf"|(?P<literal>[#@$]?{ALNUM}++(?:(?:['’\-._/\\]|(?<=\d)[,:](?=\d)){ALNUM}++)*+)"
    r"|(?P<literal>[.!?]{2,})|(?P<mark>[.,;:!?。，、；：！？])|(?P<literal>\X)(?<!\s)",
    regex.VERSION1,
)
_IS_UNSPACED = regex.compile(f"[{UNSPACED}\u3000-\u303f\uff00-\uffef]")


class Word(NamedTuple):
    """A `WORD` of letters or one Han character, a punctuation `MARK`, or a `LITERAL`, which is never to be edited."""

    start: int
    end: int
    text: str
    kind: str


class Edit(NamedTuple):
    """`deleted`, which is `text[start:end]`, gives way to `inserted`. Either may be empty."""

    start: int
    end: int
    deleted: str
    inserted: str


def split_words(text: str) -> list[Word]:
    return [Word(match.start(), match.end(), match[0], match.lastgroup or LITERAL) for match in _PIECE.finditer(text)]


def is_unspaced(character: str) -> bool:
    """Whether this is Chinese or Japanese, or their punctuation."""
    return _IS_UNSPACED.match(character) is not None


def replacement(text: str, start: int, end: int, inserted: str) -> Edit:
    return Edit(start, end, text[start:end], inserted)


def deletion(text: str, start: int, end: int) -> Edit:
    """Delete whole words or marks, and the space that they leave over."""
    before, after = text[start - 1 : start], text[end : end + 1]
    if not text[start].isalnum():  # a mark; "dog,cat" must not become one word
        glued = before.isalnum() and after.isalnum() and not is_unspaced(before)
        return replacement(text, start - (before == " " and after in ("", " ")), end, " " * glued)
    if before == " " and not after.isalnum() and not (after == " " and _follows_tag(text, start)):
        return replacement(text, start - 1, end, "")
    return replacement(text, start, end + (after == " " and not before.isalnum()), "")


def _follows_tag(text: str, start: int) -> bool:
    return text.endswith("<< ", 0, start)


def insertion(text: str, place: int, inserted: str) -> Edit:
    """Insert a word or a mark where a word starts or ends, with the space that it needs."""
    if not inserted[0].isalnum():
        while text[place - 1 : place].isspace():
            place -= 1
        spaced = text[place : place + 1].isalnum() and not is_unspaced(inserted[0])
        return replacement(text, place, place, inserted + " " * spaced)
    if is_unspaced(inserted[0]):
        return replacement(text, place, place, inserted)
    before, after = text[place - 1 : place], text[place : place + 1]
    starts_word = not before or before.isspace() or after.isalnum()
    return replacement(text, place, place, f"{inserted} " if starts_word else f" {inserted}")


def apply_edits(text: str, edits: Iterable[Edit]) -> str:
    """`edits` go from left to right. One that overlaps the one before it is left out."""
    pieces, done = [], 0
    for edit in edits:
        if edit.start >= done:
            pieces += [text[done : edit.start], edit.inserted]
            done = edit.end
    return "".join(pieces) + text[done:]
