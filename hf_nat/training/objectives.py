"""What the trainer minimises.

An objective turns a batch into named loss sums, and says beforehand how many items each sum runs over. The trainer
adds those counts up over all the batches and processes of an update, and does all the dividing.
"""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from ..losses.ngram_oaxe import IGNORE, matched_costs, ngram_token_count
from ..losses.projection import BANNED, Projection
from ..models.modeling_cmlm import LENGTH_LOSS_WEIGHT

Batch = dict[str, Tensor]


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

    def sums(self, wrapped: nn.Module, batch: Batch) -> dict[str, Tensor]:
        """`wrapped` is the model as the trainer runs it, with mixed precision and gradient synchronisation."""
        hidden, _ = self._run(wrapped, batch, use_cache=False)
        return {"token": self._token_loss(hidden, batch["labels"])}

    def _token_loss(self, hidden: Tensor, labels: Tensor) -> Tensor:
        scored = labels != IGNORE
        return self._projection().cross_entropy(hidden[scored], labels[scored], self.args.label_smoothing_factor)

    def _run(self, wrapped: nn.Module, batch: Batch, **kwargs: Any) -> tuple[Tensor, Any]:
        """Run the model up to its output layer, which is handed no positions. Returns the states and the outputs."""
        states = []

        def intercept(_: nn.Module, inputs: tuple[Tensor]) -> tuple[Tensor]:
            states.append(inputs[0])
            return (inputs[0][:, :0],)

        with self.model.get_output_embeddings().register_forward_pre_hook(intercept):
            outputs = wrapped(**{name: value for name, value in batch.items() if name != "labels"}, **kwargs)
        return states[0], outputs

    def _projection(self) -> Projection:
        weight = self.model.get_output_embeddings().weight
        bias = getattr(self.model, "final_logits_bias", weight.new_zeros(len(weight))).flatten().clone()
        # Marian starts decoding from the padding row, and CTranslate2 assumes that it is still zero.
        bias[self.model.config.pad_token_id] = BANNED
        return Projection(weight, bias)


class MaskedCrossEntropy(Objective):
    """The CMLM's pre-training: cross-entropy on a random share of the target, and on its length."""

    fully_masked = False

    def prepare(self, batch: Batch) -> Batch:
        return {**batch, **self.model.mask_target(batch["labels"], self.fully_masked or not self.model.training)}

    def counts(self, batch: Batch) -> dict[str, Tensor]:
        return super().counts(batch) | {"length": batch["decoder_attention_mask"].any(1).sum()}

    def sums(self, wrapped: nn.Module, batch: Batch) -> dict[str, Tensor]:
        hidden, outputs = self._run(wrapped, batch)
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


def choose_objective(model: Any, args: Any) -> Objective:
    if hasattr(model, "mask_target"):
        return OBJECTIVES[args.objective](model, args)
    if args.objective != "cross_entropy":
        raise ValueError(f"The objective {args.objective} needs a CMLM, not a {type(model).__name__}")
    return Objective(model, args)
