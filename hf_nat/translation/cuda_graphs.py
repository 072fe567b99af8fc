"""Replaying an upsampling CMLM's search on a GPU as one CUDA graph for each bucket of shapes."""

import threading
from collections.abc import Callable, Sequence

import torch
from torch import Tensor

_LENGTH_STEP = 8
_WARM_UPS = 2

Function = Callable[[Tensor], Sequence[Tensor]]


def in_bucket(input_ids: Tensor, pad: int) -> Tensor:
    """Padded to a power of two of rows, and a multiple of eight tokens. Spare rows repeat the first."""
    rows, length = input_ids.shape
    spare = input_ids[:1].expand((1 << (rows - 1).bit_length()) - rows, -1)
    return torch.nn.functional.pad(torch.cat([input_ids, spare]), (0, -length % _LENGTH_STEP), value=pad)


class CudaGraphs:
    """`function` from ids on `device`, for any shape. No shape inside it may depend on a value."""

    def __init__(self, function: Function, pad: int, device: torch.device) -> None:
        self._function, self._pad, self._device = function, pad, device
        self._graphs: dict[torch.Size, tuple[torch.cuda.CUDAGraph, Tensor, Sequence[Tensor]]] = {}
        self._pool, self._lock = torch.cuda.graph_pool_handle(), threading.Lock()

    def __call__(self, input_ids: Tensor) -> list[Tensor]:
        padded = in_bucket(input_ids, self._pad)
        with self._lock, torch.cuda.device(self._device):  # the graphs share their memory
            if padded.shape not in self._graphs:
                self._graphs[padded.shape] = self._capture(padded.to(self._device, copy=True))
            graph, inputs, outputs = self._graphs[padded.shape]
            inputs.copy_(padded)
            graph.replay()
            return [output[: len(input_ids)].cpu() for output in outputs]

    def _capture(self, inputs: Tensor) -> tuple[torch.cuda.CUDAGraph, Tensor, Sequence[Tensor]]:
        for _ in range(_WARM_UPS):
            self._function(inputs)
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, pool=self._pool, capture_error_mode="thread_local"):
            outputs = self._function(inputs)
        return graph, inputs, outputs
