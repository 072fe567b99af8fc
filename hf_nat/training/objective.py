"""What the trainer minimises.

An objective turns a batch into named loss sums, and says beforehand how many items each sum runs over. The trainer
adds those counts up over all the batches and processes of an update, and does all the dividing.
"""

from dataclasses import dataclass
from typing import Any

from torch import Tensor
from torch.nn import functional

from ..losses.ngram_oaxe import IGNORE
from ..losses.projection import Projection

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

    def sums(self, batch: Batch, hidden: Tensor, outputs: Any) -> dict[str, Tensor]:
        """`hidden` and `outputs` are from `run_to_output_layer`."""
        return {"token": self._token_loss(hidden, batch["labels"])}

    def _token_loss(self, hidden: Tensor, labels: Tensor) -> Tensor:
        scored = labels != IGNORE
        return self._projection().cross_entropy(hidden[scored], labels[scored], self.args.label_smoothing_factor)

    def _projection(self) -> Projection:
        # Marian starts decoding from the padding row, and CTranslate2 assumes that it is still zero.
        bias = getattr(self.model, "final_logits_bias", None)
        weight, sample = self.model.get_output_embeddings().weight, self.args.vocabulary_sample * self.model.training
        return Projection.without(self.model.config.pad_token_id, weight, bias, sample)

    def _after_blank(self, labels: Tensor) -> Tensor:
        return functional.pad(labels, (1, 0), value=self.model.config.eos_token_id)
