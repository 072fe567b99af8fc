"""The trainer, its arguments and its objectives."""

from .arguments import NATTrainingArguments
from .trainer import NATTrainer

__all__ = ["NATTrainer", "NATTrainingArguments"]
