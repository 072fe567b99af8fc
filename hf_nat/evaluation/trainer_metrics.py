"""`compute_metrics` for the Trainers of Transformers."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ..errors import InputError
from .scores import bleu, chrf


def translation_metrics(tokenizer: Any, language: str | None = None) -> Callable[[Any], dict[str, float]]:
    """A `compute_metrics` that reports `bleu` and `chrf`, for a Trainer whose predictions are generated ids."""
    decode: Callable[[list[int]], str] = partial(tokenizer.decode, skip_special_tokens=True)
    if hasattr(tokenizer, "spm_source"):  # a MarianTokenizer, whose own `decode` can take the wrong side's pieces
        from ..data.vocabulary import vocabulary_of

        decode = vocabulary_of(tokenizer).decode

    def texts(batch: Any) -> list[str]:
        rows = [np.asarray(row) for row in (batch[0] if isinstance(batch, tuple) else batch)]
        if any(row.ndim != 1 or row.dtype.kind == "f" for row in rows):
            raise InputError("The predictions are not token ids. Set predict_with_generate=True to score translations")
        return [decode(row[row >= 0].tolist()) for row in rows]  # Trainer pads with -100

    def compute_metrics(prediction: Any) -> dict[str, float]:
        hypotheses, references = texts(prediction[0]), texts(prediction[1])
        return {"bleu": bleu(hypotheses, references, language).score, "chrf": chrf(hypotheses, references).score}

    return compute_metrics
