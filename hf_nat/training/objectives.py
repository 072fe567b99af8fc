"""Choosing a model's objectives, and running the model for them."""

from typing import Any

from torch import Tensor, nn

from ..data.noisy_pairs import EDIT_COLUMNS
from .ctc_objectives import CTC, CTCBigrams
from .length_objectives import AXE, Glancing, MaskedCrossEntropy, NgramOaXE, OnePassCrossEntropy
from .objective import Batch, Objective
from .source_objectives import Edits, Reconstruction

_WITH_LENGTH = {
    "cross_entropy": MaskedCrossEntropy,
    "one_pass_cross_entropy": OnePassCrossEntropy,
    "glat": Glancing,
    "axe": AXE,
    "ngram_oaxe": NgramOaXE,
}
_WITH_UPSAMPLING = {"cross_entropy": CTC, "ctc": CTC, "ctc_bigrams": CTCBigrams}
OBJECTIVES = tuple(_WITH_LENGTH | _WITH_UPSAMPLING)


def choose_objectives(model: Any, args: Any) -> list[Any]:
    """The translation's objective, and one for each thing that the model carries on its encoder."""
    kinds: dict[str, Any] = {"cross_entropy": Objective}
    if hasattr(model, "mask_target"):
        kinds = _WITH_UPSAMPLING if model.config.upsampling else _WITH_LENGTH
    if args.objective not in kinds:
        needed = "that predicts its length" if args.objective in _WITH_LENGTH else "with upsampling"
        raise ValueError(f"The objective {args.objective} needs a CMLM {needed}. This model takes {', '.join(kinds)}")
    if hasattr(model.get_output_embeddings(), "base_layer"):
        raise ValueError("NATTrainer cannot train an adapter on lm_head. Leave it out of target_modules")
    carried = [
        kind for name, kind in (("edit_heads", Edits), ("reconstructor", Reconstruction)) if hasattr(model, name)
    ]
    return [kind(model, args) for kind in (kinds[args.objective], *carried)]


def run_to_output_layer(model: Any, wrapped: nn.Module, batch: Batch) -> tuple[Tensor, Any]:
    """The decoder's states and the model's outputs. The output layer is handed no positions.

    `wrapped` is `model` as the trainer runs it, with mixed precision and gradient synchronisation.
    """
    states = []

    def intercept(_: nn.Module, inputs: tuple[Tensor]) -> tuple[Tensor]:
        states.append(inputs[0])
        return (inputs[0][:, :0],)

    inputs = {name: value for name, value in batch.items() if name not in ("labels", *EDIT_COLUMNS)}
    with model.get_output_embeddings().register_forward_pre_hook(intercept):
        outputs = wrapped(**inputs, use_cache=False)
    return states[0], outputs
