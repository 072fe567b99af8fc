"""Cheaper dropout on a CPU, where PyTorch draws a whole random number for each value, on one thread."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch.overrides import TorchFunctionMode

_LEVELS = 2**15


def dropout(input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    """`functional.dropout`, with four values to a random number."""
    if not training or not 0 < p < 1 or inplace or not input.is_cpu:
        return functional.dropout(input, p, training, inplace)
    numbers = torch.empty((input.numel() + 3) // 4, dtype=torch.int64).random_()
    draws = numbers.view(torch.int16)[: input.numel()].view(input.shape).bitwise_and_(_LEVELS - 1)
    kept = draws.sub_(round(p * _LEVELS) - 1).clamp_(0, 1)
    return input * kept.to(input.dtype).mul_(1 / (1 - p))


class _CheapDropout(TorchFunctionMode):
    def __torch_function__(self, function: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None) -> Any:
        return (dropout if function is functional.dropout else function)(*args, **kwargs or {})


def dropout_for(model: Any, args: Any) -> AbstractContextManager:
    """Within this, the layers use our dropout. Not if they are checkpointed: they would run again with another mask."""
    checkpointed = any(vars(module).get("gradient_checkpointing") for module in model.modules())
    return _CheapDropout() if args.use_cpu and not (checkpointed or args.torch_compile) else nullcontext()
