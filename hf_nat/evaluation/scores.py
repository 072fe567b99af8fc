"""Corpus-level scores."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from sacrebleu import BLEU


class Bleu(NamedTuple):
    score: float
    signature: str


def bleu(hypotheses: Sequence[str], references: Sequence[str], language: str | None = None) -> Bleu:
    """Cased sacreBLEU. Chinese and Japanese have no spaces to split at, so they are scored by character."""
    if len(hypotheses) != len(references):
        raise ValueError(f"{len(hypotheses)} translations cannot be scored against {len(references)} references")
    metric = BLEU(tokenize={"zh": "zh", "ja": "char"}.get((language or "")[:2]), force=True)
    return Bleu(metric.corpus_score(hypotheses, [references]).score, str(metric.get_signature()))


def repetition_rate(hypotheses: Sequence[str]) -> float:
    """The percentage of words that repeat the word before. Measure it before de-duplication."""
    sentences = [hypothesis.split() for hypothesis in hypotheses]
    repeats = sum(first == second for words in sentences for first, second in pairwise(words))
    return 100 * repeats / max(1, sum(map(len, sentences)))
