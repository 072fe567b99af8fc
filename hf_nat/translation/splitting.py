"""Cutting a line into pieces that the model can take, and joining their translations."""

import math
import re
import unicodedata
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from sentencex import segment

from ..data.literals import find_literals
from ..data.settings import language_code
from ..data.vocabulary import LANGUAGE_TAG, Vocabulary
from ..data.words import Edit, apply_edits, is_unspaced
from .known_words import KnownWords

_LETTER = re.compile(r"[^\W\d_]")
_LINE = re.compile(r"[^\n\ufeff]+")
# What a model can spell with byte tokens but text must not hold: broken sequences and control characters.
_DEBRIS = re.compile("[\ufffd\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f]")
_CLAUSE_ENDS = ",;:.!?)–—，；：、。"
_SHORTEST_PIECE = 8  # tokens; always room for the bytes of one character


class Piece(NamedTuple):
    """Part of a text, exactly as it stands there. It is `whole` unless it was cut from a long sentence."""

    start: int
    text: str
    ids: list[int]
    whole: bool
    tag_length: int  # the characters that are put before it, and are not the text's own


class Splitter:
    """Cuts text to fit one model. Every piece of a line that starts with a tag such as `>>deu<<` gets that tag."""

    def __init__(self, vocabulary: Vocabulary, config: Mapping[str, Any], known: KnownWords | None = None) -> None:
        self._known = known
        self.vocabulary, self.source_lang = vocabulary, config.get("source_lang")
        self._language = language_code(self.source_lang or "en")
        self._tags = {token for token in vocabulary.source_tokens if token.startswith(">>")}
        # Half of the positions leaves room for a translation that is longer than its source.
        room = config["max_position_embeddings"] // 2
        self._limit = max(_SHORTEST_PIECE, min(config.get("max_source_length") or room, room))

    def sentences(self, line: str) -> list[tuple[str, str]]:
        """The language tag and the text of each sentence. None ends inside markup, a placeholder or an address."""
        tag, rest = self.split_tag(line)
        if not (literals := find_literals(rest)):
            return [(tag, sentence) for sentence in self._segment(normalised(rest))]
        blanks = (
            Edit(match.start(), match.end(), "", (" " if match["tag"] else "X") * len(match[0])) for match in literals
        )
        masked = re.sub(r"\s", " ", apply_edits(rest, blanks))
        opening = {match.end(): match.start() for match in literals if match["tag"] and match[0][1] != "/"}
        starts, done = [], 0
        for sentence in self._segment(masked):
            if (start := masked.find(sentence, done)) >= 0:
                done = start + len(sentence)
                while start in opening:
                    start = opening[start]
                starts.append(start)
        return [(tag, rest[start:end].strip()) for start, end in pairwise([0, *starts[1:], len(rest)])]

    def foreign_words(self, sentence: str) -> set[str]:
        return self._known.foreign(unicodedata.normalize("NFC", sentence)) if self._known else set()

    def pieces(self, sentences: Sequence[tuple[str, str]]) -> list[list[tuple[str, list[int]]]]:
        """The pieces of each sentence with their ids, or with no ids if they have no words."""
        rows = self.vocabulary.encode([tag + text for tag, text in sentences]) if sentences else []
        return [self._fit(*sentence, ids) for sentence, ids in zip(sentences, rows, strict=True)]

    def locate(self, text: str) -> list[Piece]:
        """The pieces that have words, for editing in place. A piece's text includes its tag."""
        found = []
        for line in _LINE.finditer(text):
            tag, rest = self.split_tag(line[0])
            done = line.end() - len(rest)
            for group in self.pieces([(tag, sentence) for sentence in self._segment(rest)]):
                for piece, ids in group:
                    if (start := text.find(piece, done, line.end())) >= 0:
                        done = start + len(piece)
                        found += [Piece(start - len(tag), tag + piece, ids, len(group) == 1, len(tag))] * bool(ids)
        return found

    def split_tag(self, line: str) -> tuple[str, str]:
        match = self._tags and LANGUAGE_TAG.match(line)
        return (f"{match[1]} ", line[match.end() :]) if match and match[1] in self._tags else ("", line)

    def _segment(self, text: str) -> list[str]:
        return [stripped for sentence in segment(self._language, text) if (stripped := sentence.strip())]

    def _fit(self, tag: str, text: str, ids: list[int]) -> list[tuple[str, list[int]]]:
        if not has_words(text):
            return [(text, [])]
        if len(ids) <= self._limit:
            return [(text, ids)]
        # Alone, a piece gains an end of sentence and perhaps a leading space, or its first word splits differently.
        texts = split_long(text, self.vocabulary.locate(text)[1][:-1], self._limit - 2 - bool(tag))
        if texts == [text]:  # one character that the tokenizer expands
            return [(text, ids)]
        return [piece for group in self.pieces([(tag, piece) for piece in texts]) for piece in group]


def normalised(text: str) -> str:
    """Composed, with every run of white space made one space."""
    return unicodedata.normalize("NFC", " ".join(text.split()))


def has_words(text: str) -> bool:
    return _LETTER.search(text) is not None


def split_long(sentence: str, starts: Sequence[int], limit: int) -> list[str]:
    """Cut a sentence of over `limit` tokens into shorter ones, given where in the text each token starts.

    Pieces are about equally long, and end after a clause if they can, or else after a word, or else a character.
    """

    def quality(token: int) -> int:
        start = starts[token]
        if start == starts[token - 1]:  # among the bytes of one character
            return 0
        after_clause = sentence[start - 1] in _CLAUSE_ENDS
        if sentence[start] == " " or is_unspaced(sentence[start - 1]):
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
    return "".join(piece if is_unspaced(piece[-1]) else piece + " " for piece in pieces if piece).rstrip(" ")
