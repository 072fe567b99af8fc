"""Showing the decoder part of its target, in step with how much it still gets wrong."""

from typing import Any

import torch
from torch import Tensor

from ..losses.projection import Projection
from .objective import Batch


@torch.no_grad()
def first_pass(model: Any, projection: Projection, batch: Batch, labels: Tensor) -> tuple[Tensor, Tensor]:
    """The decoder's states without dropout, and the tokens that it writes. Only those of `labels` compete."""
    source, real = batch["input_ids"], batch["decoder_attention_mask"]
    source_real = batch.get("attention_mask", source != model.config.pad_token_id).bool()
    model.eval()
    hidden = model.decode(batch["decoder_input_ids"], real, model.source_states(source, source_real), source_real)
    model.train()
    written = projection.likeliest(hidden[real], labels.clamp(min=0).unique())
    return hidden, torch.zeros_like(real, dtype=torch.long).masked_scatter(real, written)


def glance(batch: Batch, wanted: Tensor, written: Tensor, ratio: float) -> Tensor:
    """The decoder's input with `ratio` tokens of `wanted`, at random places, for each that `written` has wrong."""
    known = batch["decoder_attention_mask"] & (wanted >= 0)
    counts = (((written != wanted) & known).sum(1, keepdim=True) * ratio).long()
    ranks = torch.rand(known.shape).to(known.device).masked_fill(~known, 2).argsort(1).argsort(1)
    return torch.where(ranks < counts, wanted, batch["decoder_input_ids"])
