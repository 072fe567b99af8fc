"""Splitting a batch whose sentences have come to differ in length, as noise and made-up words make them."""

import torch

from .objective import Batch

_SOURCE_COLUMNS = ("input_ids", "attention_mask", "deletions", "insertions")
_COST_OF_A_PART = 200  # in tokens


def tight_parts(batch: Batch) -> list[Batch]:
    """The rows of `batch`, in as many parts as save more padding than they cost."""
    if "attention_mask" not in batch or len(batch["labels"]) < 2:
        return [batch]
    source, target = batch["attention_mask"].bool(), batch["labels"] >= 0
    lengths = torch.stack([source.sum(1), target.sum(1)], 1)
    order = lengths[:, 0].argsort(stable=True)
    counts = torch.arange(1, len(order) + 1)
    heads, tails = (rows.cummax(0).values.sum(1) * counts for rows in (lengths[order], lengths[order].flip(0)))
    area, cut = (heads[:-1] + tails[:-1].flip(0)).min(0)
    if area + _COST_OF_A_PART >= heads[-1]:
        return [batch]
    parts = []
    for rows in (order[: cut + 1], order[cut + 1 :]):
        kept = dict.fromkeys(_SOURCE_COLUMNS, source[rows].any(0)) | {"labels": target[rows].any(0)}
        kept["labels"][0] |= not kept["labels"].any()
        parts += tight_parts({name: values[rows][:, kept.get(name, slice(None))] for name, values in batch.items()})
    return parts
