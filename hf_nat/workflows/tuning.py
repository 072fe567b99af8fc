"""Choosing a CMLM's decoding settings on validation data."""

import logging
from collections.abc import Callable, Sequence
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
from .shortlist import Shortlists

logger = logging.getLogger(__name__)

VALIDATION_PAIRS = 2000  # at most, for choosing weights and settings
_OFFSET_STEP, _BLANK_STEP, _MOST_STEPS = 0.3, 0.7, 8
_PAIR_PENALTY = 1.0
# The BLEU that each (length_candidates, candidate_threshold) must gain: about one for each extra run of the decoder.
_CANDIDATE_PRICES = {(1, 0.3): 0.0, (2, 0.9): 0.6, (2, 0.5): 1.0, (3, 0.5): 2.0}
_ITERATIONS_PRICE = 4.0  # for three passes: one pass is what the model is for
_NOISE = 0.3  # BLEU
# The common tokens, and those for each source token, of the shortlists to try; and the BLEU that one may cost.
_SHORTLISTS, _SHORTLIST_LOSS = ((256, 8), (512, 24), (1024, 48), (2048, 64)), 0.1

Scoring = Callable[[DecodingSettings], float]


def translator_of(model: Any, tokenizer: Any, **decoding: Any) -> Translator:
    return Translator(TorchRuntime(model, decoding), Splitter(vocabulary_of(tokenizer), model.config.to_dict()))


def validation_bleu(model: Any, tokenizer: Any, pairs: Sequence[Pair], **decoding: Any) -> float:
    sources, references = zip(*pairs, strict=True)
    output = translator_of(model, tokenizer, **decoding).translate(sources)
    return bleu(output, references, getattr(model.config, "target_lang", None)).score


def tune_decoding(model: Any, tokenizer: Any, pairs: Sequence[Pair], examples: Any = None) -> float:
    """Store the settings that score best on `pairs` for the time that they take in the model, and return their BLEU.

    Given the training `examples`, it also stores the shortest shortlist that does no harm. If more passes do harm, the
    model is marked so that it never makes them.
    """

    @cache
    def score(settings: DecodingSettings) -> float:
        value = validation_bleu(model, tokenizer, pairs, **vars(settings))
        logger.debug("%.2f with %s", value, settings)
        return value

    if model.config.upsampling:
        best = _best_offset(score, DecodingSettings(), _BLANK_STEP)
    else:
        best = _best_with_length(score, model.config)
    value = score(best)
    if examples is not None:
        shortlists = Shortlists(model.config, examples)
        for common, own in (size for size in _SHORTLISTS if 4 * size[0] <= model.config.vocab_size):
            model.store_shortlist(*shortlists.of_size(common, own))
            found = validation_bleu(model, tokenizer, pairs, **vars(best) | {"shortlist": True})
            if found >= value - _SHORTLIST_LOSS:
                best, value = replace(best, shortlist=True), found
                break
        else:
            model.drop_shortlist()
    model.store_decoding_settings(best)
    return value


def _best_with_length(score: Scoring, config: Any) -> DecodingSettings:
    starts = (DecodingSettings(), DecodingSettings(unseen_pair_penalty=_PAIR_PENALTY))
    single = _best_offset(score, max(starts, key=score), _OFFSET_STEP)
    single = max(single, replace(single, deduplicate=False), key=lambda s: score(s) + _NOISE * s.deduplicate)
    prices = {
        replace(single, length_candidates=count, candidate_threshold=threshold): price
        for (count, threshold), price in _CANDIDATE_PRICES.items()
    }
    if config.can_refine:
        config.can_refine = score(replace(single, num_iterations=3)) >= score(single) - _NOISE
        prices |= {replace(single, num_iterations=3): _ITERATIONS_PRICE} if config.can_refine else {}
    return _best_offset(score, max(prices, key=lambda settings: score(settings) - prices[settings]), _OFFSET_STEP)


def _best_offset(score: Scoring, start: DecodingSettings, size: float) -> DecodingSettings:
    """Walk each way until the score falls. Lengths are whole numbers, so a step may change nothing."""
    best = start
    for step in (size, -size):
        for count in range(1, _MOST_STEPS + 1):
            shifted = replace(start, length_offset=round(start.length_offset + count * step, 2))
            if score(shifted) < score(best):
                break
            best = max(best, shifted, key=score)
    return best
