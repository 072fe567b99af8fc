"""Objectives on the encoder's states, which are trained beside the translation's."""

import copy
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from transformers.models.marian.modeling_marian import shift_tokens_right

from ..losses.projection import Projection
from ..models.edit_heads import IGNORE, NOTHING
from .objective import Batch


@dataclass
class Edits:
    """Secoco's deletion and insertion losses, each over the source's tokens. A source with no labels is clean."""

    model: Any
    args: Any

    def prepare(self, batch: Batch) -> Batch:
        real = batch.get("attention_mask", batch["input_ids"] != self.model.config.pad_token_id).bool()
        return {"deletions": torch.where(real, 0, IGNORE), "insertions": torch.where(real, NOTHING, IGNORE)} | batch

    def counts(self, batch: Batch) -> dict[str, Tensor]:
        return dict.fromkeys(("deletion", "insertion"), (batch["deletions"] != IGNORE).sum())

    def sums(self, batch: Batch, hidden: Tensor, outputs: Any) -> dict[str, Tensor]:
        memory = outputs["encoder_last_hidden_state"]
        return self.model.edit_losses(batch["input_ids"], memory, batch["deletions"], batch["insertions"])


@dataclass
class Reconstruction:
    """The baseline of Zhou et al. (2019): a second decoder, `model.reconstructor`, writes the clean source."""

    model: Any
    args: Any

    def prepare(self, batch: Batch) -> Batch:
        source = batch["input_ids"]
        return {"clean_input_ids": source.masked_fill(source == self.model.config.pad_token_id, IGNORE)} | batch

    def counts(self, batch: Batch) -> dict[str, Tensor]:
        return {"reconstruction": (batch["clean_input_ids"] != IGNORE).sum()}

    def sums(self, batch: Batch, hidden: Tensor, outputs: Any) -> dict[str, Tensor]:
        clean, pad = batch["clean_input_ids"], self.model.config.pad_token_id
        embeddings, scored = self.model.get_input_embeddings(), clean != IGNORE
        states = self.model.reconstructor(
            inputs_embeds=embeddings(shift_tokens_right(clean, pad, pad)),
            encoder_hidden_states=outputs["encoder_last_hidden_state"],
            encoder_attention_mask=batch.get("attention_mask"),
            use_cache=False,
        ).last_hidden_state
        projection = Projection.without(pad, embeddings.weight)
        return {
            "reconstruction": projection.cross_entropy(states[scored], clean[scored], self.args.label_smoothing_factor)
        }


def add_reconstructor(model: Any) -> None:
    """Give a Marian model a copy of its decoder. `del model.reconstructor` makes it stock Marian again."""
    model.reconstructor = copy.deepcopy(model.get_decoder())
    del model.reconstructor.embed_tokens
