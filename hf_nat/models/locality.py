"""Fixed attention biases that tell a model where to start looking.

Without them, much of a short training run goes on learning that neighbours matter and that a translation roughly
follows its source. The heads form four groups, from one with no bias to one with a sharp one.
"""

from functools import cache

import torch
from torch import Tensor

HIDDEN = -1e4  # the bias of padding

_SELF_SLOPES = (0.0, 0.25, 1.0, 1.0)
_SELF_CENTRES = (0.0, 0.0, -1.0, 1.0)
_CROSS_SLOPES = (0.0, 0.125, 0.25, 0.5)


def positions_of(real: Tensor) -> Tensor:
    """Each token's place in its sentence [batch, length], whichever side the padding is on."""
    return (real.long().cumsum(1) - 1).clamp(min=0)


def padding_bias(real: Tensor) -> Tensor:
    """[batch, 1, key]"""
    return (~real)[:, None] * HIDDEN


def self_attention_bias(real: Tensor, heads: int) -> Tensor:
    """[batch, head, query, key]: some heads favour nearby tokens, some the one before and some the one after."""
    places = torch.arange(real.shape[1], device=real.device)
    distance = (places - places[:, None] - _per_head(_SELF_CENTRES, heads, real.device)).abs()
    return padding_bias(real)[:, None] - _per_head(_SELF_SLOPES, heads, real.device) * distance


def diagonal_distance(target_real: Tensor, source_real: Tensor) -> Tensor:
    """[batch, target, source]: how far a source token is from the one at the same share of its sentence."""
    stretch = (source_real.sum(1, keepdim=True) - 1) / target_real.sum(1, keepdim=True).clamp(min=1)  # less </s>
    centre = (positions_of(target_real) + 0.5) * stretch - 0.5
    return (centre[:, :, None] - positions_of(source_real)[:, None]).abs()


def cross_attention_bias(distance: Tensor, source_real: Tensor, heads: int) -> Tensor:
    """[batch, head, target, source]: some heads favour the diagonal."""
    return padding_bias(source_real)[:, None] - _per_head(_CROSS_SLOPES, heads, distance.device) * distance[:, None]


@cache  # a CUDA graph cannot copy from the host
def _per_head(groups: tuple[float, ...], heads: int, device: torch.device) -> Tensor:
    values = [[[groups[head * len(groups) // heads]]] for head in range(heads)]
    with torch.inference_mode(False):
        return torch.tensor(values, device=device)
