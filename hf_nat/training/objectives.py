"""What the trainer minimises.

An objective turns a batch into named loss sums, and says beforehand how many items each sum runs over. The trainer
adds those counts up over all the batches and processes of an update, and does all the dividing.
"""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from ..data.noisy_pairs import EDIT_COLUMNS
from ..losses.ngram_oaxe import IGNORE, matched_costs, ngram_token_count
from ..losses.projection import Projection
from ..models.modeling_cmlm import LENGTH_LOSS_WEIGHT
from .source_objectives import Batch, Edits, Reconstruction


@dataclass
class Objective:
    """Cross-entropy with teacher forcing, for an autoregressive model. The other objectives override parts of it.

    `model` is the bare model, and `args` the `NATTrainingArguments`.
    """

    model: Any
    args: Any

    def prepare(self, batch: Batch) -> Batch:
        """Add the decoder's input. Everything random happens here, so that the counts are known before the loss."""
        return {**batch, "decoder_input_ids": self.model.prepare_decoder_input_ids_from_labels(labels=batch["labels"])}

    def counts(self, batch: Batch) -> dict[str, Tensor]:
        return {"token": (batch["labels"] != IGNORE).sum()}

    def sums(self, batch: Batch, hidden: Tensor, outputs: Any) -> dict[str, Tensor]:
        """`hidden` and `outputs` are from `run_to_output_layer`."""
        return {"token": self._token_loss(hidden, batch["labels"])}

    def _token_loss(self, hidden: Tensor, labels: Tensor) -> Tensor:
        scored = labels != IGNORE
        return self._projection().cross_entropy(hidden[scored], labels[scored], self.args.label_smoothing_factor)

    def _projection(self) -> Projection:
        # Marian starts decoding from the padding row, and CTranslate2 assumes that it is still zero.
        bias = getattr(self.model, "final_logits_bias", None)
        return Projection.without(self.model.config.pad_token_id, self.model.get_output_embeddings().weight, bias)


class MaskedCrossEntropy(Objective):
    """The CMLM's pre-training: cross-entropy on a random share of the target, and on its length."""

    fully_masked = False

    def prepare(self, batch: Batch) -> Batch:
        return {**batch, **self.model.mask_target(batch["labels"], self.fully_masked or not self.model.training)}

    def counts(self, batch: Batch) -> dict[str, Tensor]:
        return super().counts(batch) | {"length": batch["decoder_attention_mask"].any(1).sum()}

    def sums(self, batch: Batch, hidden: Tensor, outputs: Any) -> dict[str, Tensor]:
        length = self.model.length_loss(outputs["length_logits"], batch["decoder_attention_mask"])
        return {"token": self._token_loss(hidden, batch["labels"]), "length": LENGTH_LOSS_WEIGHT * length}


class OnePassCrossEntropy(MaskedCrossEntropy):
    """Cross-entropy on a fully masked target."""

    fully_masked = True


class NgramOaXE(OnePassCrossEntropy):
    """ngram-OaXE on a fully masked target."""

    def counts(self, batch: Batch) -> dict[str, Tensor]:
        return super().counts(batch) | {"token": ngram_token_count(batch["labels"] != IGNORE, self.args.ngram_size)}

    def _token_loss(self, hidden: Tensor, labels: Tensor) -> Tensor:
        real, args = labels != IGNORE, self.args
        costs, uniform_costs = self._projection().pairwise_costs(hidden, labels, real)
        return torch.sum(
            matched_costs(costs, uniform_costs, real, args.ngram_size, args.margin, args.label_smoothing_factor)
        )


OBJECTIVES = {
    "cross_entropy": MaskedCrossEntropy,
    "one_pass_cross_entropy": OnePassCrossEntropy,
    "ngram_oaxe": NgramOaXE,
}


def choose_objectives(model: Any, args: Any) -> list[Any]:
    """The translation's objective, and one for each thing that the model carries on its encoder."""
    one_pass = hasattr(model, "mask_target")
    if not one_pass and args.objective != "cross_entropy":
        raise ValueError(f"The objective {args.objective} needs a CMLM, not a {type(model).__name__}")
    if hasattr(model.get_output_embeddings(), "base_layer"):
        raise ValueError("NATTrainer cannot train an adapter on lm_head. Leave it out of target_modules")
    carried = [
        kind for name, kind in (("edit_heads", Edits), ("reconstructor", Reconstruction)) if hasattr(model, name)
    ]
    return [kind(model, args) for kind in (OBJECTIVES[args.objective] if one_pass else Objective, *carried)]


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
