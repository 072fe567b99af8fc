"""Text in, text out. Only the PyTorch runtime and the exporter import torch."""

from .translator import Translator

__all__ = ["Translator"]
