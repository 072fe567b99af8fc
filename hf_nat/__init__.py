"""Fast one-pass machine translation for Hugging Face Transformers.

Names are imported on first use, so that the command line and the int8 runtime start without PyTorch.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .data.noise import Noise, add_noise
    from .losses import ngram_oaxe_loss
    from .models import CMLMConfig, CMLMForConditionalGeneration, SecocoConfig, SecocoForConditionalGeneration
    from .training import NATTrainer, NATTrainingArguments
    from .translation import Translator

__version__ = "0.3.0"
__all__ = [
    "CMLMConfig",
    "CMLMForConditionalGeneration",
    "NATTrainer",
    "NATTrainingArguments",
    "Noise",
    "SecocoConfig",
    "SecocoForConditionalGeneration",
    "Translator",
    "add_noise",
    "ngram_oaxe_loss",
]

_HOMES = {
    "CMLMConfig": "models",
    "CMLMForConditionalGeneration": "models",
    "NATTrainer": "training",
    "NATTrainingArguments": "training",
    "Noise": "data.noise",
    "SecocoConfig": "models",
    "SecocoForConditionalGeneration": "models",
    "Translator": "translation",
    "add_noise": "data.noise",
    "ngram_oaxe_loss": "losses",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)
