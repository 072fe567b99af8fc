"""Corpus-level scores, in percent."""

from collections.abc import Sequence
from itertools import pairwise

from .scorer import References, Score, Scorer
from .words import chunks


def bleu(
    hypotheses: Sequence[str], references: References, language: str | None = None, *, split_compounds: bool = False
) -> Score:
    """Cased sacreBLEU. Chinese and Japanese have no spaces to split at, so they are scored by character.

    Args:
        references: A reference for each hypothesis, or several such lists.
        language: That of the references. Without it, their script decides.
        split_compounds: Count the parts of a hyphenated word, as papers on WMT14 English-German do.
    """
    return Scorer.bleu(references, language, split_compounds).score(hypotheses)


def chrf(hypotheses: Sequence[str], references: References, language: str | None = None) -> Score:
    """sacreBLEU's chrF. It takes the arguments of `bleu`, though characters are the same in every language."""
    return Scorer.chrf(references).score(hypotheses)


def repetition_rate(hypotheses: Sequence[str]) -> float:
    """The percentage of words, or Chinese characters, that repeat the one before. Measure it before de-duplication."""
    repeats = total = 0
    for words in map(chunks, hypotheses):
        repeats += sum(first == second for first, second in pairwise(words))
        total += len(words)
    return 100 * repeats / max(1, total)
