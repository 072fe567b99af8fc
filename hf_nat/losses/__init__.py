"""Training losses as pure tensor functions."""

from .ngram_oaxe import ngram_oaxe_loss

__all__ = ["ngram_oaxe_loss"]
