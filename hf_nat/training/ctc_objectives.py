"""The objectives of a CMLM with upsampling. They use no label smoothing."""

from torch import Tensor

from ..losses.ctc import best_alignment, bigram_costs, ctc_costs, fits
from ..losses.ngram_oaxe import IGNORE
from .glancing import first_pass, glance
from .objective import Batch, Objective


class CTC(Objective):
    """CTC, with glances at the likeliest alignment (Gu and Kong, 2021). A target too long for its slots is left out."""

    glances = True

    def prepare(self, batch: Batch) -> Batch:
        source_real = batch.get("attention_mask", batch["input_ids"] != self.model.config.pad_token_id).bool()
        batch = batch | self.model.slot_target(batch["labels"], source_real)
        slots = batch["decoder_attention_mask"].sum(1)
        labels = batch["labels"] = batch["labels"].masked_fill(~fits(slots, batch["labels"])[:, None], IGNORE)
        if self.glances and self.model.training and self.args.glancing:
            projection, columns = self._projection(), self._after_blank(labels)
            hidden, written = first_pass(self.model, projection, batch, columns)
            path = best_alignment(-projection.label_logits(hidden, columns.clamp(min=0)).float(), slots, labels)
            wanted = columns.gather(1, path).masked_fill(labels[:, :1] == IGNORE, IGNORE)
            batch["decoder_input_ids"] = glance(batch, wanted, written, self.args.glancing)
        return batch

    def sums(self, batch: Batch, hidden: Tensor, outputs: object) -> dict[str, Tensor]:
        real, labels = batch["decoder_attention_mask"], batch["labels"]

        def loss(rows: slice, costs: Tensor, _: Tensor) -> Tensor:
            return self._costs(costs, real[rows].sum(1), labels[rows]).sum()

        return {"token": self._projection().reduce(hidden, real, self._after_blank(labels), loss)}

    def _costs(self, costs: Tensor, slots: Tensor, labels: Tensor) -> Tensor:
        return ctc_costs(costs, slots, labels)


class CTCBigrams(CTC):
    """Fine-tuning for the target's bigrams in any order, which is to CTC what ngram-OaXE is to cross-entropy."""

    glances = False

    def _costs(self, costs: Tensor, slots: Tensor, labels: Tensor) -> Tensor:
        return bigram_costs(costs, slots, labels) * (labels != IGNORE).sum(1)
