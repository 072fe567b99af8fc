"""Cutting a line into pieces that the model can take, and joining their translations."""

import math
import re
import unicodedata
from collections.abc import Sequence

from sentencex import segment

_LETTER = re.compile(r"[^\W\d_]")
_UNSPACED = re.compile("[\u3000-\u30ff\u3400-\u9fff\uff00-\uffef]")  # Chinese and Japanese, with their punctuation
# What a model can spell with byte tokens but text must not hold: broken sequences and control characters.
_DEBRIS = re.compile("[\ufffd\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f]")
_CLAUSE_ENDS = ",;:.!?)–—，；：、。"


def has_words(text: str) -> bool:
    return _LETTER.search(text) is not None


def split_sentences(line: str, language: str) -> list[str]:
    """The sentences of a line, with every run of white space made one space."""
    text = unicodedata.normalize("NFC", " ".join(line.split()))
    return [stripped for sentence in segment(language, text) if (stripped := sentence.strip())]


def split_long(sentence: str, starts: Sequence[int], limit: int) -> list[str]:
    """Cut a sentence of over `limit` tokens into shorter ones, given where in the text each token starts.

    Pieces are about equally long, and end after a clause if they can, or else after a word, or else a character.
    """

    def quality(token: int) -> int:
        start = starts[token]
        if start == starts[token - 1]:  # among the bytes of one character
            return 0
        after_clause = sentence[start - 1] in _CLAUSE_ENDS
        if sentence[start] == " " or _UNSPACED.match(sentence[start - 1]):
            return 3 if after_clause else 2
        return 1

    cuts, first = [0], 0
    while (left := len(starts) - first) > limit:
        even = first + left / math.ceil(left / limit)
        choices = range(first + max(1, limit // 3), first + limit + 1)
        first = max((quality(token), -abs(token - even), token) for token in choices)[2]
        cuts.append(starts[first])
    pieces = (sentence[start:end].strip() for start, end in zip(cuts, [*cuts[1:], None], strict=True))
    return [piece for piece in pieces if piece]


def tidy(translation: str) -> str:
    """The model's output as one line of well-formed text."""
    return " ".join(_DEBRIS.sub("", translation).split())


def join(pieces: Sequence[str]) -> str:
    """Put a space between pieces, except after Chinese or Japanese."""
    return "".join(piece if _UNSPACED.match(piece[-1]) else piece + " " for piece in pieces if piece).rstrip(" ")
