"""Scores of translations and of corrections. What needs torch, evaluate or matplotlib is in modules of its own."""

from .corrections import EditScores, edit_scores, word_errors
from .scores import Score, bleu, chrf, repetition_rate
from .significance import paired_bootstrap
from .trainer_metrics import translation_metrics

__all__ = [
    "EditScores",
    "Score",
    "bleu",
    "chrf",
    "edit_scores",
    "paired_bootstrap",
    "repetition_rate",
    "translation_metrics",
    "word_errors",
]
