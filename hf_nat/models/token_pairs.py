"""Settling close calls between tokens by which pairs stood side by side in the training targets.

One pass picks each token without seeing its neighbours' picks, which splices the halves of different words together.
"""

import torch
from torch import Tensor
from torch.nn import functional

_STRIDE = 2_654_435_761  # a large prime, to scatter the left tokens over the table
_REACH = 3  # how many tokens to either side have a say


def record_pairs(table: Tensor, targets: Tensor, pad: int) -> None:
    """Mark the neighbours in `targets` [batch, length] in the hash table. Padding stands for both ends."""
    framed = functional.pad(targets.to(table.device), (1, 1), value=pad)
    table[_slot(table, framed[:, :-1], framed[:, 1:])] = 1


def choose_tokens(table: Tensor, options: Tensor, log_probs: Tensor, pad: int, penalty: float) -> Tensor:
    """Which of `options` [batch, length, option] to take at each position [batch, length, 1].

    An option scores its log-probability plus that of the best chain of options to either side, less `penalty` for
    each pair that is not in the table. A repeat is free, since de-duplication judges those.
    """
    framed = functional.pad(options, (0, 0, 1, 1), value=pad)
    scores = functional.pad(log_probs, (0, 0, 1, 1))
    left, right = framed[:, :-1, :, None], framed[:, 1:, None]
    unseen = (table[_slot(table, left, right)] == 0) & (left != right)
    links = unseen.to(scores.dtype) * -penalty  # [batch, gap, left option, right option]
    flipped = links.transpose(2, 3)
    from_left = from_right = torch.zeros_like(scores)
    for _ in range(_REACH):
        from_left = functional.pad(((scores + from_left)[:, :-1, None] + flipped).amax(3), (0, 0, 1, 0))
        from_right = functional.pad(((scores + from_right)[:, 1:, None] + links).amax(3), (0, 0, 0, 1))
    return (scores + from_left + from_right)[:, 1:-1].argmax(2, keepdim=True)


def _slot(table: Tensor, left: Tensor, right: Tensor) -> Tensor:
    return (left * _STRIDE + right) % len(table)
