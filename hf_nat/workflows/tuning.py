"""Choosing a CMLM's decoding settings on validation data."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import Any

from ..data.corpus import Pair
from ..data.vocabulary import vocabulary_of
from ..evaluation import bleu
from ..models.decoding import DecodingSettings
from ..translation import Translator
from ..translation.splitting import Splitter
from ..translation.torch_runtime import TorchRuntime

logger = logging.getLogger(__name__)

VALIDATION_PAIRS = 2000  # at most, for choosing weights and settings
_OFFSET_STEP, _MOST_STEPS = 0.3, 6
_PAIR_PENALTY = 1.0
# The BLEU that each (length_candidates, candidate_threshold) must gain: about one for each extra run of the decoder.
_CANDIDATE_PRICES = {(1, 0.3): 0.0, (2, 0.9): 0.6, (2, 0.5): 1.0, (3, 0.5): 2.0}
_NOISE = 0.3  # BLEU


def translator_of(model: Any, tokenizer: Any, **decoding: Any) -> Translator:
    return Translator(TorchRuntime(model, decoding), Splitter(vocabulary_of(tokenizer), model.config.to_dict()))


def validation_bleu(model: Any, tokenizer: Any, pairs: Sequence[Pair], **decoding: Any) -> float:
    sources, references = zip(*pairs, strict=True)
    output = translator_of(model, tokenizer, **decoding).translate(sources)
    return bleu(output, references, getattr(model.config, "target_lang", None)).score


def tune_decoding(model: Any, tokenizer: Any, pairs: Sequence[Pair]) -> float:
    """Store the one-pass settings that score best on `pairs` in the model, and return their BLEU.

    If more passes turn out to do harm, the model is marked so that it never makes them.
    """

    @cache
    def score(settings: DecodingSettings) -> float:
        value = validation_bleu(model, tokenizer, pairs, **vars(settings))
        logger.debug("%.2f with %s", value, settings)
        return value

    def best_offset(start: DecodingSettings) -> DecodingSettings:
        """Walk each way until the score falls. Lengths are whole numbers, so a step may change nothing."""
        best = start
        for step in (_OFFSET_STEP, -_OFFSET_STEP):
            for count in range(1, _MOST_STEPS + 1):
                shifted = replace(start, length_offset=round(start.length_offset + count * step, 2))
                if score(shifted) < score(best):
                    break
                best = max(best, shifted, key=score)
        return best

    single = best_offset(max(DecodingSettings(), DecodingSettings(unseen_pair_penalty=_PAIR_PENALTY), key=score))
    prices = {
        replace(single, length_candidates=count, candidate_threshold=threshold): price
        for (count, threshold), price in _CANDIDATE_PRICES.items()
    }
    best = best_offset(max(prices, key=lambda settings: score(settings) - prices[settings]))
    if model.config.can_refine:
        model.config.can_refine = score(replace(single, num_iterations=3)) >= score(single) - _NOISE
    model.store_decoding_settings(best)
    return score(best)
