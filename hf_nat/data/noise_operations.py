"""The ways to spoil one word. Each returns an edit, or nothing where it does not apply."""

from collections.abc import Callable, Sequence
from random import Random
from typing import NamedTuple

from .words import MARK, WORD, Edit, Word, deletion, insertion, is_unspaced, replacement

_KEYBOARD = ("qwertyuiop", "asdfghjkl", "zxcvbnm")
NEAR_KEYS = {
    key: [
        _KEYBOARD[row + down][column + right]
        for down, right in ((0, -1), (0, 1), (-1, 0), (-1, 1), (1, -1), (1, 0))
        if 0 <= row + down < len(_KEYBOARD) and 0 <= column + right < len(_KEYBOARD[row + down])
    ]
    for row, keys in enumerate(_KEYBOARD)
    for column, key in enumerate(keys)
}
LONGEST_ENTRY = 4  # words or Han characters in an entry of a list of words to drop


class Site(NamedTuple):
    """The word to spoil is `ahead[0]`. The rest are the few that follow it."""

    text: str
    ahead: Sequence[Word]

    @property
    def word(self) -> Word:
        return self.ahead[0]

    def becomes(self, new: str) -> Edit:
        return replacement(self.text, self.word.start, self.word.end, new)


def delete(site: Site, _: Sequence[str], generator: Random) -> Edit | None:
    return deletion(site.text, site.word.start, site.word.end)


def repeat(site: Site, _: Sequence[str], generator: Random) -> Edit | None:
    return insertion(site.text, site.word.start, site.word.text)


def insert(site: Site, words: Sequence[str], generator: Random) -> Edit | None:
    new, last = generator.choice(words), len(site.ahead) == 1 or site.ahead[1].kind == MARK
    if last and generator.random() < 0.5:
        return insertion(site.text, site.ahead[generator.randrange(min(2, len(site.ahead)))].end, new)
    capital = not site.word.start and generator.random() < 0.5
    return insertion(site.text, site.word.start, new.capitalize() if capital else new)


def drop_listed(site: Site, words: Sequence[str], generator: Random) -> Edit | None:
    ends = (word.end for word in reversed(site.ahead) if site.text[site.word.start : word.end].lower() in words)
    return deletion(site.text, site.word.start, end) if (end := next(ends, None)) else None


def drop_punctuation(site: Site, _: Sequence[str], generator: Random) -> Edit | None:
    """In Chinese, people often type a space in its place."""
    if is_unspaced(site.word.text) and len(site.ahead) > 1 and generator.random() < 0.5:
        return site.becomes(" ")
    return deletion(site.text, site.word.start, site.word.end)


def confuse(site: Site, groups: Sequence[str], generator: Random) -> Edit | None:
    """Each group is words, with spaces between them, that are mistaken for each other."""
    word = site.word.text.lower()
    others = [other for group in map(str.split, groups) if word in group for other in group if other != word]
    if not others:
        return None
    new = generator.choice(others)
    return site.becomes(new.capitalize() if site.word.text.istitle() else new)


def slip(site: Site, _: Sequence[str], generator: Random) -> Edit | None:
    """A neighbouring key instead of a letter or after it, or a letter twice or not at all."""
    word = site.word.text
    if len(word) < 2:
        return None
    place = generator.randrange(len(word))
    letter = word[place]
    near = generator.choice(NEAR_KEYS.get(letter.lower(), [letter]))
    typed = generator.choice([near.upper() if letter.isupper() else near, letter + near, letter * 2, ""])
    return site.becomes(word[:place] + typed + word[place + 1 :])


def swap_letters(site: Site, _: Sequence[str], generator: Random) -> Edit | None:
    """In Chinese, two neighbouring characters."""
    word, following = site.word, site.ahead[1:2]
    if is_unspaced(word.text) and following and following[0].kind == WORD and is_unspaced(following[0].text):
        return replacement(site.text, word.start, following[0].end, following[0].text + word.text)
    if len(word.text) < 2:
        return None
    place = generator.randrange(len(word.text) - 1)
    return site.becomes(word.text[:place] + word.text[place + 1] + word.text[place] + word.text[place + 2 :])


def change_case(site: Site, _: Sequence[str], generator: Random) -> Edit | None:
    word = site.word.text
    if not word.islower():
        return site.becomes(word.lower())
    return site.becomes(word.upper() if generator.random() < 0.2 else word.capitalize())


class Operation(NamedTuple):
    spoil: Callable[[Site, Sequence[str], Random], Edit | None]
    kind: str = WORD
    needs_words: bool = False


# In the order in which they are applied.
OPERATIONS = {
    "drop_pronouns": Operation(drop_listed, needs_words=True),
    "drop_function_words": Operation(drop_listed, needs_words=True),
    "delete": Operation(delete),
    "typos": Operation(confuse, needs_words=True),
    "slips": Operation(slip),
    "swap_letters": Operation(swap_letters),
    "case": Operation(change_case),
    "repeat": Operation(repeat),
    "insert": Operation(insert, needs_words=True),
    "fillers": Operation(insert, needs_words=True),
    "drop_punctuation": Operation(drop_punctuation, MARK),
    "swap_punctuation": Operation(confuse, MARK, needs_words=True),
}
