"""Stand-ins for two of PyTorch's functions that are slow in training on a CPU."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch.overrides import TorchFunctionMode

_LEVELS = 2**15
_MOST_KEYS = 256  # beyond this the fused kernel is worth its set-up, and saves memory


def dropout(input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    """`functional.dropout`, with four values to a random number. PyTorch draws one for each, on one thread."""
    if not training or not 0 < p < 1 or inplace or not input.is_cpu:
        return functional.dropout(input, p, training, inplace)
    numbers = torch.empty((input.numel() + 3) // 4, dtype=torch.int64).random_()
    draws = numbers.view(torch.int16)[: input.numel()].view(input.shape).bitwise_and_(_LEVELS - 1)
    kept = draws.sub_(round(p * _LEVELS) - 1).clamp_(0, 1)
    return input * kept.to(input.dtype).mul_(1 / (1 - p))


def attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    scale: float | None = None,
    **more: Any,
) -> Tensor:
    """`scaled_dot_product_attention`, unfused. In bf16 the fused one sets up a kernel for each head of each row."""
    if query.dtype != torch.bfloat16 or key.shape[-2] > _MOST_KEYS or more:
        fused = functional.scaled_dot_product_attention
        return fused(query, key, value, attn_mask, dropout_p, is_causal, scale=scale, **more)
    scores = (query @ key.mT).float().mul_(scale or query.shape[-1] ** -0.5)
    if is_causal:
        attn_mask = torch.ones(scores.shape[-2:], dtype=torch.bool).tril()
    if attn_mask is not None:
        scores += attn_mask if attn_mask.is_floating_point() else ~attn_mask * torch.finfo(scores.dtype).min
    return dropout(scores.softmax(-1), dropout_p).to(value.dtype) @ value


_STAND_INS: dict[Any, Any] = {functional.dropout: dropout, functional.scaled_dot_product_attention: attention}


class _StandIns(TorchFunctionMode):
    def __torch_function__(self, function: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None) -> Any:
        return _STAND_INS.get(function, function)(*args, **kwargs or {})


def cpu_kernels_for(model: Any, args: Any) -> AbstractContextManager:
    """Within this, the layers use the stand-ins. Not if they are checkpointed: they would run again without them."""
    checkpointed = any(vars(module).get("gradient_checkpointing") for module in model.modules())
    return _StandIns() if args.use_cpu and not (checkpointed or args.torch_compile) else nullcontext()
