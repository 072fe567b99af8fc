"""The objectives of a CMLM that predicts its length."""

from typing import Any

from torch import Tensor

from ..losses.axe import aligned_costs
from ..losses.ngram_oaxe import IGNORE, matched_costs, ngram_token_count
from ..models.modeling_cmlm import LENGTH_LOSS_WEIGHT
from .glancing import first_pass, glance
from .objective import Batch, Objective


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

        def loss(rows: slice, costs: Tensor, uniform_costs: Tensor) -> Tensor:
            settings = args.ngram_size, args.margin, args.label_smoothing_factor
            return matched_costs(costs, uniform_costs, real[rows], *settings).sum()

        return self._projection().reduce(hidden, real, labels, loss)


class Glancing(OnePassCrossEntropy):
    """GLAT (Qian et al., 2021): the worse a first pass does, the more of the target the decoder is shown."""

    def prepare(self, batch: Batch) -> Batch:
        batch = super().prepare(batch)
        if not (self.model.training and self.args.glancing):
            return batch
        labels = batch["labels"]
        _, written = first_pass(self.model, self._projection(), batch, labels)
        tokens = glance(batch, labels, written, self.args.glancing)
        shown = tokens != batch["decoder_input_ids"]
        return batch | {"decoder_input_ids": tokens, "labels": labels.masked_fill(shown, IGNORE)}


class AXE(OnePassCrossEntropy):
    """Aligned cross-entropy on a fully masked target."""

    def prepare(self, batch: Batch) -> Batch:
        self.model.config.writes_blanks |= self.model.training
        return super().prepare(batch | {"labels": self.model.bare_labels(batch["labels"])})

    def _token_loss(self, hidden: Tensor, labels: Tensor) -> Tensor:
        real, smoothing = labels != IGNORE, self.args.label_smoothing_factor

        def loss(rows: slice, costs: Tensor, uniform_costs: Tensor) -> Tensor:
            aligned = aligned_costs(costs[:, :, 1:], costs[:, :, 0], real[rows].sum(1))
            return (1 - smoothing) * aligned.sum() + smoothing * uniform_costs[real[rows]].sum()

        return self._projection().reduce(hidden, real, self._after_blank(labels), loss)
