"""Repairing text in rounds."""

from bisect import bisect_right
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..data.literals import find_literals
from ..data.words import Edit, apply_edits
from .lexicon import Lexicon
from .repairs import KINDS, WORTH_A_LOOK, Repair, RepairFinder
from .splitting import Piece, Splitter

MAX_ROUNDS = 3
_UNCALIBRATED = 0.9

Proposer = Callable[[list[list[int]]], Sequence[tuple[np.ndarray, ...]]]


@dataclass(frozen=True)
class Round:
    """The edits of one round, placed in the text before it, and the text after it."""

    text: str
    edits: list[Edit]


@dataclass(frozen=True)
class Correction:
    source: str
    rounds: list[Round]

    @property
    def text(self) -> str:
        return self.rounds[-1].text if self.rounds else self.source

    def to_dict(self) -> dict[str, Any]:
        rounds = [{"text": step.text, "edits": [edit._asdict() for edit in step.edits]} for step in self.rounds]
        return {"text": self.text, "source": self.source, "rounds": rounds}


class Corrector:
    """`propose` runs the edit heads on sentences of ids. `thresholds` has one for each kind of repair."""

    def __init__(
        self, propose: Proposer, splitter: Splitter, lexicon: Lexicon, thresholds: Mapping[str, float]
    ) -> None:
        self._propose, self._splitter, self._lexicon, self._thresholds = propose, splitter, lexicon, thresholds

    def correct(self, texts: Sequence[str]) -> list[Correction]:
        """Edit each text until nothing changes, it comes round again, or three rounds are up."""
        corrections = active = [Correction(text, []) for text in texts]
        edits_of: dict[tuple[str, bool], list[Edit]] = {}
        for _ in range(MAX_ROUNDS):
            places = [self._splitter.locate(correction.text) for correction in active]
            fresh = {(piece.text, piece.whole): piece for pieces in places for piece in pieces}
            fresh = {name: piece for name, piece in fresh.items() if name not in edits_of}
            for name, repairs in zip(fresh, self.repairs(list(fresh.values())), strict=True):
                edits_of[name] = self._choose(repairs)
            changed = []
            for correction, pieces in zip(active, places, strict=True):
                edits = [
                    edit._replace(start=edit.start + piece.start, end=edit.end + piece.start)
                    for piece in pieces
                    for edit in edits_of[piece.text, piece.whole]
                ]
                edits = edits and _outside_literals(edits, correction.text)
                text = apply_edits(correction.text, edits)
                if text != correction.source and all(text != earlier.text for earlier in correction.rounds):
                    correction.rounds.append(Round(text, edits))
                    changed.append(correction)
            active = changed
        return corrections

    def repairs(self, pieces: Sequence[Piece]) -> list[list[Repair]]:
        """The harmless repairs of each piece, whatever their confidence."""
        return list(map(self._repairs, pieces, self._propose([piece.ids for piece in pieces])))

    def _repairs(self, piece: Piece, proposals: tuple[np.ndarray, ...]) -> list[Repair]:
        if max(proposals[0].max(), proposals[1].max()) <= WORTH_A_LOOK:
            return []
        finder = RepairFinder(piece.text, proposals, self._splitter.vocabulary, self._lexicon)
        found = [repair for repair in finder.find() if repair.edit.start >= piece.tag_length]
        if not piece.whole:  # where a long sentence was cut, the heads miss its start or its end
            found = [repair for repair in found if repair.first and repair.last < len(finder.words)]
        if all(repair.kind == "stutter" for repair in found):
            return found
        # In another domain the heads cannot tell what is new to them from what is wrong.
        # Every edit makes a sentence more familiar, so of the doubtful ones only the surest counts.
        doubtful = [repair for repair in found if KINDS[repair.kind].familiarity == 1]
        counted = [repair for repair in found if repair not in doubtful] + sorted(
            doubtful, key=lambda repair: repair.confidence
        )[-1:]
        familiarity = self._lexicon.familiarity(apply_edits(piece.text, _apart(counted)))
        needed = self._thresholds.get("familiarity", 1)
        return [repair for repair in found if familiarity >= needed * KINDS[repair.kind].familiarity]

    def _choose(self, repairs: list[Repair]) -> list[Edit]:
        sure = [repair for repair in repairs if repair.confidence > self._thresholds.get(repair.kind, _UNCALIBRATED)]
        return _apart(sure)


def _outside_literals(edits: list[Edit], text: str) -> list[Edit]:
    """A tag or an address may reach across pieces, and then none of them can tell that it is one."""
    spans = [match.span() for match in find_literals(text)]
    ends = [end for _, end in spans]
    following = (bisect_right(ends, edit.start) for edit in edits)
    return [edit for edit, at in zip(edits, following, strict=True) if at == len(spans) or edit.end <= spans[at][0]]


def _apart(repairs: list[Repair]) -> list[Edit]:
    """The surest edits that do not touch each other, from left to right. The next round sees to the others."""
    chosen: list[Repair] = []
    for repair in sorted(repairs, key=lambda repair: (repair.kind != "stutter", -repair.confidence)):
        if all(repair.first > other.last or repair.last < other.first for other in chosen):
            chosen.append(repair)
    return sorted(repair.edit for repair in chosen)
