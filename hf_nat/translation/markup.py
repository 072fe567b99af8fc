"""Where a source's markup tags go in its translation. They always keep their order, so that they stay well formed."""

import re
from collections.abc import Container, Sequence
from itertools import pairwise
from typing import NamedTuple

from rapidfuzz import fuzz

from ..data.literals import find_literals
from ..data.words import Edit, Word, split_words

_BLOCK = re.compile(
    r"</?(?:p|div|br|hr|li|[uod]l|d[td]|t[dhr]|table|thead|tbody|h[1-6]|title|head|body|html|section|article|header"
    r"|footer|nav|blockquote|caption|figcaption|option|button|label)[\s/>]",
    re.IGNORECASE,
)
_BARE = re.compile(r"<([A-Za-z]\w*)>")
_INLINE = re.compile("[biausqgx]|em|strong|span|small|mark|font", re.IGNORECASE)
_LONGEST_SPAN = 300  # characters; the tags of a longer one are placed by proportion
_REACH = 20  # words to either side in which a marked span is looked for
_PRICE_OF_DISTANCE = 20  # points of similarity, out of 100, for being a whole sentence away


class Tag(NamedTuple):
    text: str
    place: int  # in the text without tags
    spaces: tuple[bool, bool]  # whether one stood before it, and after it

    @property
    def closes(self) -> bool:
        return self.text[1] == "/"


def is_word(tag: str, closed: Container[str]) -> bool:
    """Whether a tag stands for a word, as in "Press <Enter>". `closed` has the names of the sentence's closing tags."""
    match = _BARE.fullmatch(tag)
    return bool(match and match[1] not in closed and not _INLINE.fullmatch(match[1]))


def split_blocks(line: str) -> list[str]:
    """Cut at the tags that no sentence reaches across. Every second part is such a tag, with the space around it."""
    parts, done = [], 0
    for match in find_literals(line) if "<" in line else ():
        if match["tag"] and _BLOCK.match(match[0]):
            text = line[done : match.start()].rstrip()
            end = match.end()
            while line[end : end + 1].isspace():
                end += 1
            parts += [text, line[done + len(text) : end]]
            done = end
    return [*parts, line[done:]]


def marked_spans(source: str, tags: Sequence[Tag]) -> list[tuple[int, int]]:
    """The parts of `source`, short of all of it, that stand between an opening tag and a closing one."""
    spans = [(left.place, right.place) for left, right in pairwise(tags) if right.closes and not left.closes]
    most = min(_LONGEST_SPAN, len(source.strip()) - 2)
    return [(start, end) for start, end in spans if 0 < len(source[start:end].strip()) <= most]


def place_tags(source: str, tags: Sequence[Tag], translation: str, translated_spans: Sequence[str]) -> list[Edit]:
    """Put a marked span's tags around the words that are most like its own translation, and others by proportion."""
    if not tags:
        return []
    words, length = split_words(translation), len(source.rstrip())
    # A cut is the number of words before it.
    cuts = {tag.place: min(len(words), round(len(words) * tag.place / length)) for tag in tags}
    cuts |= {place: len(words) - 1 for place in cuts if place == length - 1 and not source[place].isalnum()}
    for (start, end), wanted in zip(marked_spans(source, tags), translated_spans, strict=True):
        wanted = wanted if source[start:end].rstrip().endswith(wanted[-1:]) else wanted.rstrip(".。")
        cuts[start], cuts[end] = _find(wanted, translation, words, cuts[start])
    edits, done = [], 0
    for tag, cut in zip(tags, sorted(cuts[tag.place] for tag in tags), strict=True):
        after_word = cut and (tag.closes or cut == len(words))
        done = max(done, words[cut - 1].end if after_word else words[cut].start if words else 0)
        text = " " * tag.spaces[0] + tag.text if after_word else tag.text + " " * tag.spaces[1]
        edits.append(Edit(done, done, "", text))
    return edits


def _find(wanted: str, text: str, words: Sequence[Word], guess: int) -> tuple[int, int]:
    size = len(split_words(wanted))

    def likeness(span: tuple[int, int]) -> float:
        found = text[words[span[0]].start : words[span[1] - 1].end]
        return fuzz.ratio(found.lower(), wanted.lower()) - _PRICE_OF_DISTANCE * abs(span[0] - guess) / len(words)

    starts = range(max(0, guess - _REACH), min(len(words), guess + _REACH))
    spans = {(start, min(len(words), start + max(1, size + more))) for start in starts for more in range(-2, 3)}
    return max(sorted(spans), key=likeness, default=(guess, guess))
