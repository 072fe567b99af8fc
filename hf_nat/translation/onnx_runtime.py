"""Exported graphs on ONNX Runtime."""

from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import onnxruntime

from ..errors import InputError
from .batches import WIDE, in_batches, usable_cores
from .reranking import Scored

_BATCH_TOKENS = 256


class OnnxRuntime:
    """Runs one batch on each core, which is faster than running each batch on all of them."""

    def __init__(self, graph: bytes, config: Mapping[str, Any], threads: int | None) -> None:
        self._threads, self._pad = threads or usable_cores(), config["pad_token_id"]
        self._worker = self._lone = _session(graph, 1)
        if self._threads > 1 and config["d_model"] >= WIDE:
            self._lone = _session(graph, self._threads)

    def run(self, rows: list[list[int]]) -> list[list[int]]:
        return [tokens.tolist() for tokens, *_ in self.outputs(rows)]

    def run_scored(self, rows: list[list[int]]) -> list[Scored]:
        if len(self._worker.get_outputs()) < 2:
            raise InputError("This export is of format 1, which has no scores. Export the model again")
        return [(tokens.tolist(), float(score)) for tokens, score in self.outputs(rows)]

    def outputs(self, rows: list[list[int]]) -> list[tuple[np.ndarray, ...]]:
        """Each row's part of each of the graph's outputs."""
        return in_batches(rows, self._pad, _BATCH_TOKENS, self._run_batches)

    def _run_batches(self, batches: list[np.ndarray]) -> list[Iterable[Any]]:
        if len(batches) <= 1:
            return [_run(self._lone, batch) for batch in batches]
        with ThreadPoolExecutor(self._threads) as pool:
            return list(pool.map(lambda batch: _run(self._worker, batch), batches))


def _session(graph: bytes, threads: int) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.enable_mem_pattern = False  # shapes differ from call to call
    options.log_severity_level = 3
    try:
        slower = ["SkipLayerNormFusion"]  # than the two operators that it replaces
        return onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"], disabled_optimizers=slower)
    except Exception as error:  # the library's errors share no other base
        raise InputError(f"Cannot load the exported model.onnx: {error}") from None


def _run(session: onnxruntime.InferenceSession, batch: np.ndarray) -> Iterable[Any]:
    return zip(*session.run(None, {"input_ids": batch}), strict=True)
