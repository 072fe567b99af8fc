"""Translation on ONNX Runtime, in int8."""

import os
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import onnxruntime

from .checkpoint import Checkpoint
from .export_cache import cached_graph

_WIDE = 512  # from this width, one batch is worth spreading over the cores


class OnnxRuntime:
    """Runs one batch on each core, which is faster than running each batch on all of them."""

    batch_tokens = 256

    def __init__(self, checkpoint: Checkpoint, decoding: Mapping[str, Any], threads: int | None) -> None:
        graph = cached_graph(checkpoint, decoding)
        self._threads = threads or usable_cores()
        self._worker = self._lone = _session(graph, 1)
        if self._threads > 1 and checkpoint.config["d_model"] >= _WIDE:
            self._lone = _session(graph, self._threads)

    def run(self, batches: Sequence[np.ndarray]) -> list[np.ndarray]:
        if len(batches) <= 1:
            return [_run(self._lone, batch) for batch in batches]
        with ThreadPoolExecutor(self._threads) as pool:
            return list(pool.map(lambda batch: _run(self._worker, batch), batches))


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _session(graph: bytes, threads: int) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.enable_mem_pattern = False  # shapes differ from call to call
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])


def _run(session: onnxruntime.InferenceSession, batch: np.ndarray) -> np.ndarray:
    return session.run(None, {"input_ids": batch})[0]
