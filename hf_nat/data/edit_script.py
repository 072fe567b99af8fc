"""The labels of the edit heads: the shortest way from noisy tokens to clean ones."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rapidfuzz.distance import LCSseq

from ..models.edit_heads import NOTHING, apply_round


class Round(NamedTuple):
    """For each of `input_ids`, 1 if it is deleted, and the token inserted before its place or `NOTHING`."""

    input_ids: list[int]
    deletions: list[int]
    insertions: list[int]


def edit_rounds(noisy: Sequence[int], clean: Sequence[int]) -> Iterator[Round]:
    """The rounds that turn `noisy` into `clean`. Equal sentences have one, which changes nothing.

    The first round makes every deletion. Each round inserts one token in each gap, from the left.
    """
    if not noisy or not clean or noisy[-1] != clean[-1]:
        raise ValueError("The noisy and the clean tokens must both end with the end-of-sentence token")
    tokens, goal = list(noisy), list(clean)
    while True:
        yield (step := _next_round(tokens, goal))
        if (tokens := apply_round(*step)) == goal:
            return


def _next_round(noisy: list[int], clean: list[int]) -> Round:
    blocks = LCSseq.editops(noisy[:-1], clean[:-1]).as_matching_blocks()
    shared = [token for block in blocks for token in noisy[block.a : block.a + block.size]]
    deletions, insertions = [1] * len(noisy), [NOTHING] * len(noisy)
    here = there = 0
    # Each shared token is matched as early as it can be. Otherwise the labels of "a a" would be a coin toss.
    for token in [*shared, None]:
        kept, partner = (
            len(side) - 1 if token is None else side.index(token, start)
            for side, start in ((noisy, here), (clean, there))
        )
        deletions[kept] = 0
        if partner > there:
            insertions[here] = clean[there]
        here, there = kept + 1, partner + 1
    return Round(noisy, deletions, insertions)
