"""Averaging saved checkpoints."""

import logging
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from ..data.corpus import read_pairs, spread
from ..data.tokenizer import load_tokenizer
from ..errors import InputError
from ..files import new_folder
from ..training.averaging import Weights, average_weights
from ..translation.checkpoint import Checkpoint
from ..translation.known_words import KnownWords
from ..translation.torch_runtime import load_model
from .tuning import VALIDATION_PAIRS, validation_bleu

logger = logging.getLogger(__name__)

_SHORTLIST = ("common_tokens", "shortlist")  # the last model's is kept


def average(models: Sequence[str | Path], output_dir: str | Path, data: str | None = None) -> dict[str, float]:
    """Save the mean of the models' weights, with the last one's settings.

    Given `data`, returns each model's validation BLEU and that of "average", which is saved only if none beats it.
    Otherwise the best model is saved in its place.
    """
    if len(models) < 2:
        raise InputError("Name at least two models to average")
    checkpoints = [Checkpoint.find(name) for name in models]
    last = checkpoints[-1]
    tokens = last.vocabulary().source_tokens
    for name, checkpoint in zip(models[:-1], checkpoints[:-1], strict=True):
        if checkpoint.vocabulary().source_tokens != tokens:
            raise InputError(f"{name} and {models[-1]} have different vocabularies")
    pairs = []
    if data:
        source, target = (last.config.get(f"{side}_lang") for side in ("source", "target"))
        if not source or not target:
            raise InputError(f"{last.folder / 'config.json'} needs source_lang and target_lang to read {data}")
        pairs = spread(
            list(zip(*read_pairs(data, source, target, "validation")[:].values(), strict=True)), VALIDATION_PAIRS
        )
    with new_folder(output_dir) as folder:
        model, tokenizer, scores = load_model(last), load_tokenizer(str(last.folder)), {}

        def weights() -> Iterator[Weights]:
            for name, checkpoint in zip(models, checkpoints, strict=True):
                other = load_model(checkpoint)
                if _shapes(other) != _shapes(model):
                    raise InputError(f"{name} and {models[-1]} are models of different kinds or sizes")
                if pairs:
                    scores[str(name)] = validation_bleu(other, tokenizer, pairs)
                yield {name: value for name, value in other.state_dict().items() if name not in _SHORTLIST}

        model.load_state_dict(average_weights(weights()), strict=False)
        if pairs:
            scores = {"average": validation_bleu(model, tokenizer, pairs)} | scores
            if (best := max(scores, key=scores.__getitem__)) != "average":
                logger.warning("The average scores worse than %s, so that is saved instead", best)
                model = load_model(Checkpoint.find(best))
        model.save_pretrained(folder)
        tokenizer.save_pretrained(folder)
        if known := KnownWords.load(last.folder, None):
            known.save(folder)
    return scores


def _shapes(model: Any) -> dict[str, Any]:
    return {name: parameter.shape for name, parameter in model.named_parameters()}
