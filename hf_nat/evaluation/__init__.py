"""Scores of translations."""

from .scores import Bleu, bleu, repetition_rate

__all__ = ["Bleu", "bleu", "repetition_rate"]
