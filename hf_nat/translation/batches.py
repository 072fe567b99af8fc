"""Running sentences in batches of like length."""

import os
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from ..data.batching import cut_batches, pad

WIDE = 512  # from this width, one batch is worth spreading over the cores


def in_batches(
    rows: list[list[int]], pad_id: int, max_tokens: int, run: Callable[[list[np.ndarray]], Iterable[Iterable[Any]]]
) -> list[Any]:
    """One result for each row, in order. `run` takes padded batches, and gives the results of each one's rows."""
    order = sorted(range(len(rows)), key=lambda index: -len(rows[index]))
    ordered = [rows[index] for index in order]
    batches = [pad(ordered[cut], pad_id) for cut in cut_batches(map(len, ordered), max_tokens)]
    results: list[Any] = [None] * len(rows)
    for index, result in zip(order, (result for batch in run(batches) for result in batch), strict=True):
        results[index] = result
    return results


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
