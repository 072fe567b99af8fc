"""sacreBLEU's counts for each sentence, from which any subset or resample is scored without reading text again.

sacreBLEU has no public way to these counts, so its private methods are called here and nowhere else.
"""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from sacrebleu import BLEU, CHRF

from ..errors import InputError
from .words import bleu_tokenizer

# One translation of each sentence, or several such lists. In any but the first, None is a missing reference.
References = Sequence[str] | Sequence[Sequence[str | None]]

_BLOCK = 64  # sentences; the n-grams of a whole corpus's references would take gigabytes
_COMPOUND = re.compile(r"(\S)-(\S)")


class Score(NamedTuple):
    score: float
    signature: str


class Scorer:
    """One metric and the references that it scores against."""

    def __init__(self, metric: Any, references: References) -> None:
        self._metric = metric
        self.references = reference_lists(references)
        sizes = {len(group) - group.count(None) for group in zip(*self.references, strict=True)}
        metric.num_refs = sizes.pop() if len(sizes) == 1 else -1
        self.signature = str(metric.get_signature()) + "|compounds:split" * isinstance(metric, _CompoundSplitBleu)

    @classmethod
    def bleu(cls, references: References, language: str | None = None, split_compounds: bool = False) -> "Scorer":
        tokenize = bleu_tokenizer(reference_lists(references)[0], language)
        return cls((_CompoundSplitBleu if split_compounds else BLEU)(tokenize=tokenize, force=True), references)

    @classmethod
    def chrf(cls, references: References) -> "Scorer":
        return cls(CHRF(), references)

    def count(self, systems: Sequence[Sequence[str]], rows: Sequence[int] | None = None) -> np.ndarray:
        """The counts [systems, sentences, statistics] of all sentences, or of at least one in `rows`."""
        size = len(self.references[0])
        for hypotheses in systems:
            if isinstance(hypotheses, str):
                raise TypeError("Pass a list of translations, not one string")
            if len(hypotheses) != size:
                raise InputError(f"{len(hypotheses):,} translations cannot be scored against {size:,} references")
        systems = [list(hypotheses) for hypotheses in systems]
        rows = range(size) if rows is None else rows
        blocks = [self._count(systems, rows[start : start + _BLOCK]) for start in range(0, len(rows), _BLOCK)]
        return np.concatenate(blocks, axis=1)

    def result(self, counts: np.ndarray) -> Any:
        """sacreBLEU's result for the sentences whose counts [sentences, statistics] these are."""
        return self._metric._compute_score_from_stats(counts.sum(0).tolist())

    def sentence_scores(self, counts: np.ndarray) -> list[float]:
        return [self._metric._compute_score_from_stats(row.tolist()).score for row in counts]

    def reference_lengths(self, counts: np.ndarray) -> np.ndarray:
        """The words in each sentence of the first reference, given BLEU's counts."""
        if len(self.references) == 1:  # with more, the counts hold the length that is closest to the translation's
            return counts[0, :, 1]
        return np.array([len(self._metric._preprocess_segment(line).split()) for line in self.references[0]])

    def score(self, hypotheses: Sequence[str]) -> Score:
        return Score(self.result(self.count([hypotheses])[0]).score, self.signature)

    def _count(self, systems: Sequence[Sequence[str]], rows: Sequence[int]) -> np.ndarray:
        metric = self._metric
        ngrams = metric._cache_references([[lines[row] for row in rows] for lines in self.references])
        counts = [
            [
                metric._compute_segment_statistics(metric._preprocess_segment(lines[row]), reference)
                for row, reference in zip(rows, ngrams, strict=True)
            ]
            for lines in systems
        ]
        return np.array(counts, dtype=np.int32)


def reference_lists(references: References) -> list[list[Any]]:
    """The references as one or more lists, each with an entry for every sentence."""
    if isinstance(references, str):
        raise TypeError("Pass a list of references, not one string")
    entries: list[Any] = list(references)
    lists = [entries] if not entries or isinstance(entries[0], str) else [list(lines) for lines in entries]
    if len(sizes := {len(lines) for lines in lists}) > 1:
        raise InputError(f"Each list of references needs an entry for every sentence, but they have {sorted(sizes)}")
    if not lists[0]:
        raise InputError("There are no sentences to score")
    return lists


class _CompoundSplitBleu(BLEU):
    """The convention of WMT14 English-German papers: after tokenising, a hyphenated word counts as three."""

    def _preprocess_segment(self, sent: str) -> str:
        return _COMPOUND.sub(r"\1 ##AT##-##AT## \2", super()._preprocess_segment(sent))
