"""Teaching a model to carry over what it has never seen, by putting the same made-up word on both sides of a pair."""

from collections import Counter
from collections.abc import Sequence
from random import Random
from typing import Any

import numpy as np

from ..models.deduplication import LITERAL, WORD_PART, WORD_START, classify_tokens
from .cooccurrence import count_together, spread_examples
from .made_up_words import made_up_word
from .vocabulary import vocabulary_of
from .words import is_unspaced

_SAMPLE_PAIRS = 30_000  # from which to learn which words translate each other
_LEAST_DICE = 0.25

Word = tuple[int, ...]


class WordCopier:
    """Changes `share` of the examples. A made-up word replaces a word and its translation, or stands beside both."""

    def __init__(self, examples: Any, tokenizer: Any, share: float, max_length: int) -> None:
        self._vocabulary, self._share, self._max_length = vocabulary_of(tokenizer), share, max_length
        self._tokens = self._vocabulary.source_tokens, self._vocabulary.target_tokens
        self._kinds = [classify_tokens(tokens).tolist() for tokens in self._tokens]
        sample = spread_examples(examples, _SAMPLE_PAIRS)
        sides = [[self._words(example, side) for example in sample] for side in (0, 1)]
        self._counts = Counter(word for words in sides[0] for word in words)
        self._partners = _partners(*sides)
        distinct = [{word for words in side for word in words} for side in sides]
        texts = [{self._vocabulary.decode(word, bool(side)).lower() for word in distinct[side]} for side in (0, 1)]
        self._known = texts[0]
        self._stock = sorted(text for text in texts[0] | texts[1] if text.isalpha() and not is_unspaced(text[0]))

    def __call__(self, example: dict[str, Any], generator: Random) -> dict[str, Any]:
        """The example, perhaps changed. A changed one brings its own `clean_input_ids`, so that it gets no noise."""
        if example.get("clean_input_ids") is not None or generator.random() >= self._share:
            return example
        for _ in range(generator.choice((1, 1, 2))):
            example = self._changed(example, generator)
        return example

    def _changed(self, example: dict[str, Any], generator: Random) -> dict[str, Any]:
        source, target = self._words(example, 0), self._words(example, 1)
        pairs = [
            (word, found[0]) for word in source if len(found := [*self._partners.get(word, set()) & {*target}]) == 1
        ]
        if not (pairs := [(word, other) for word, other in pairs if source[word] and target[other]]):
            return example
        [pair] = generator.choices(pairs, [self._counts[word] ** -0.3 for word, _ in pairs])
        text, place = (
            made_up_word(generator, self._stock, self._known),
            generator.choice(("on", "on", "before", "after")),
        )
        changed = []
        for side, (name, words) in enumerate((("input_ids", source), ("labels", target))):
            ids, span = list(example[name]), words[pair[side]]
            assert span
            start, end = {"on": span, "before": (span[0], span[0]), "after": (span[1], span[1])}[place]
            ids[start:end] = self._encode(
                text, side, glued=start > 0 and is_unspaced(self._tokens[side][pair[side][0]][-1])
            )
            if len(ids) > self._max_length or any(self._tokens[side][token] == "<unk>" for token in ids):
                return example
            changed.append(ids)
        return {"input_ids": changed[0], "clean_input_ids": changed[0], "labels": changed[1]}

    def _encode(self, text: str, side: int, glued: bool) -> list[int]:
        """`glued` is without the leading space, as in Chinese."""
        before = "(" * glued
        skipped, ids = (self._vocabulary.encode([part], bool(side))[0][:-1] for part in (before, before + text))
        return ids[len(skipped) * glued :]

    def _words(self, example: dict[str, Any], side: int) -> dict[Word, tuple[int, int] | None]:
        """The start and end of each word on one side, or None if it is there twice."""
        ids = example.get(("input_ids", "labels")[side])
        ids = [] if ids is None else [int(token) for token in ids if 0 <= token < len(self._kinds[side])]
        kinds = [*(self._kinds[side][token] for token in ids), WORD_START]
        words: dict[Word, tuple[int, int] | None] = {}
        for start, token in enumerate(ids):
            if kinds[start] == WORD_START and self._tokens[side][token][-1].isalnum():
                end = start + 1
                while kinds[end] in (WORD_PART, LITERAL):
                    end += 1
                word = tuple(ids[start:end])
                words[word] = None if word in words else (start, end)
        return words


def _partners(sources: Sequence[dict[Word, Any]], targets: Sequence[dict[Word, Any]]) -> dict[Word, set[Word]]:
    """For each source word, the target words that go with it more than with any other, by Dice's coefficient."""
    words = list(dict.fromkeys(word for sentence in (*sources, *targets) for word in sentence))
    numbers = {word: number for number, word in enumerate(words)}
    numbered = [[[numbers[word] for word in sentence] for sentence in side] for side in (sources, targets)]
    found = count_together(numbered[0], numbered[1], len(words) + 1)
    best = np.full(len(words), _LEAST_DICE)
    np.maximum.at(best, found.targets, found.dice)
    partners: dict[Word, set[Word]] = {}
    for index in np.flatnonzero((found.dice >= best[found.targets]) & (found.both > 1)):
        partners.setdefault(words[found.sources[index]], set()).add(words[found.targets[index]])
    return partners
