"""New source sentences for a teacher to translate, each the start of one sentence and the end of another.

A teacher has learnt its training sentences by heart, so its translations of them say little about other text.
"""

from collections import defaultdict
from collections.abc import Sequence
from random import Random

from .words import split_words

_TRIES = 5  # for each sentence wanted


def spliced(sentences: Sequence[str], count: int, seed: int) -> list[str]:
    """Up to `count` different ones, none among `sentences`. The parts are joined at a word or two that they share."""
    joints = defaultdict[tuple[str, ...], list[tuple[str, int]]](list)
    for sentence in sentences:
        words = split_words(sentence)
        for index, word in enumerate(words[:-1]):
            for width in (1, 2)[: index + 1]:
                joints[tuple(part.text for part in words[index + 1 - width : index + 1])].append((sentence, word.end))
    starts = [(place, places) for places in joints.values() if len(places) > 1 for place in places]
    generator, known, made = Random(seed), set(sentences), list[str]()
    for _ in range(_TRIES * count if starts else 0):
        (first, end), places = generator.choice(starts)
        second, start = generator.choice(places)
        if (sentence := first[:end] + second[start:]) not in known:
            known.add(sentence)
            made.append(sentence)
            if len(made) == count:
                break
    return made
