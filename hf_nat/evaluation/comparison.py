"""Every score and analysis of one or more systems on one test set."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple

import numpy as np

from .scorer import References, Scorer
from .scores import repetition_rate
from .significance import RESAMPLES, SEED, p_values
from .syntax import Levels, syntax_bleu

_LENGTHS = ("0-9", "10-19", "20-29", "30-39", "40-49", "50+")
_EXAMPLES = 20


@dataclass(frozen=True)
class System:
    name: str
    translations: Sequence[str]
    before_deduplication: Sequence[str] | None = None  # for the repetition rate
    parses: Sequence[Levels] | None = None


@dataclass(frozen=True)
class SystemScores:
    name: str
    bleu: float
    chrf: float
    compound_bleu: float
    p_value: float | None  # of the difference in BLEU from the first system
    length_ratio: float
    repetition_rate: float
    perplexity: float | None
    ngram_accuracy: dict[int, float]
    bleu_by_length: dict[str, float]
    syntax_bleu: dict[int, float] | None


class Example(NamedTuple):
    line: int
    source: str | None
    references: list[str]
    translations: list[str]  # by system
    chrf: list[float]


@dataclass(frozen=True)
class Comparison:
    systems: list[SystemScores]
    sentences: int
    sentences_by_length: dict[str, int]
    reference_repetition_rate: float
    reference_perplexity: float | None
    signatures: dict[str, str]
    examples: list[Example] = field(repr=False)

    def as_dict(self) -> dict[str, Any]:
        """The numbers, for JSON. Those of a lone system are at the top level too."""
        numbers = {name: value for name, value in asdict(self).items() if name != "examples"}
        return (numbers["systems"][0] if len(self.systems) == 1 else {}) | numbers


def compare(
    systems: Sequence[System],
    references: References,
    language: str | None = None,
    *,
    sources: Sequence[str] | None = None,
    reference_parses: Sequence[Sequence[Levels]] = (),
    perplexity: Callable[[Sequence[str]], float | None] = lambda lines: None,
) -> Comparison:
    """Score the systems. Lengths, and the references' own repetition and perplexity, are of the first reference."""
    outputs = [system.translations for system in systems]
    bleu, chrf = Scorer.bleu(references, language), Scorer.chrf(references)
    compound = Scorer.bleu(references, language, split_compounds=True)
    first = bleu.references[0]

    word_counts, character_counts = bleu.count(outputs), chrf.count(outputs)
    compound_counts = word_counts.copy()  # only sentences with a hyphen need counting again
    groups = enumerate(zip(*outputs, *bleu.references, strict=True))
    if hyphenated := [row for row, group in groups if any("-" in line for line in group if line)]:
        compound_counts[:, hyphenated] = compound.count(outputs, hyphenated)
    bands = np.minimum(bleu.reference_lengths(word_counts) // 10, len(_LENGTHS) - 1)
    rows_by_length = {_LENGTHS[band]: np.flatnonzero(bands == band) for band in np.unique(bands)}
    significance = [None, *p_values(bleu, word_counts)]

    def scores(index: int, system: System) -> SystemScores:
        counts = word_counts[index]
        result = bleu.result(counts)
        return SystemScores(
            name=system.name,
            bleu=result.score,
            chrf=chrf.result(character_counts[index]).score,
            compound_bleu=compound.result(compound_counts[index]).score,
            p_value=significance[index],
            length_ratio=result.ratio,
            repetition_rate=repetition_rate(system.before_deduplication or system.translations),
            perplexity=perplexity(system.translations),
            # sacreBLEU's own precisions are smoothed, and so above 0 where nothing matches.
            ngram_accuracy={n + 1: 100 * right / max(1, result.totals[n]) for n, right in enumerate(result.counts)},
            bleu_by_length={band: bleu.result(counts[rows]).score for band, rows in rows_by_length.items()},
            syntax_bleu=syntax_bleu(system.parses, reference_parses) if system.parses and reference_parses else None,
        )

    def example(row: int, sentence_scores: list[float]) -> Example:
        known = [lines[row] for lines in bleu.references if lines[row]]
        return Example(row + 1, sources[row] if sources else None, known, [o[row] for o in outputs], sentence_scores)

    signatures = {"bleu": bleu.signature, "chrf": chrf.signature, "compound_bleu": compound.signature}
    return Comparison(
        systems=[scores(*numbered) for numbered in enumerate(systems)],
        sentences=len(first),
        sentences_by_length={band: len(rows) for band, rows in rows_by_length.items()},
        reference_repetition_rate=repetition_rate(first),
        reference_perplexity=perplexity(first),
        signatures=signatures | ({"p_value": f"bs:{RESAMPLES}|seed:{SEED}"} if len(systems) > 1 else {}),
        examples=[example(*found) for found in _telling_sentences(chrf, character_counts)],
    )


def _telling_sentences(chrf: Scorer, counts: np.ndarray) -> list[tuple[int, list[float]]]:
    """The rows where the systems' chrF lies furthest apart or, for one system, is lowest, each with those scores."""
    scores = np.array([chrf.sentence_scores(system) for system in counts])
    has_reference = np.array([bool(line.strip()) for line in chrf.references[0]])
    gaps = np.ptp(scores, axis=0) if len(scores) > 1 else (100 - scores[0]) * has_reference
    rows = np.argsort(-gaps, kind="stable")[:_EXAMPLES].tolist()
    return [(row, scores[:, row].tolist()) for row in rows if gaps[row] > 0]
