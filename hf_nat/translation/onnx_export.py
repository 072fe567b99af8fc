"""A CMLM's whole search, and the edit heads' proposals, traced from their PyTorch definitions into ONNX graphs."""

import io
import warnings
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from ..models.decoding import Found, search
from ..models.edit_heads import Proposals
from .checkpoint import Checkpoint
from .onnx_attention import finish_attention, fuse_attention
from .quantization import quantize
from .torch_runtime import check_decoding, load_model

_PROBE_LENGTHS, _PROBE_TOKENS = (4, 12, 32), 256


class _Function(nn.Module):
    def __init__(self, model: Any, function: Callable[[Tensor, Tensor], Any]) -> None:
        super().__init__()
        self.model, self.function = model, function

    def forward(self, input_ids: Tensor) -> Any:
        return self.function(input_ids, input_ids != self.model.config.pad_token_id)


def trace_search(checkpoint: Checkpoint, decoding: Mapping[str, Any], keep_all: bool = False) -> onnx.ModelProto:
    """The fp32 graph from `input_ids` to `tokens` and `scores`, with the decoding settings built in."""
    model = load_model(checkpoint, attn_implementation="eager")
    check_decoding(model, decoding)
    settings = model.decoding_settings(**decoding)
    return _trace(_Function(model, partial(search, model, settings=settings, keep_all=keep_all)), Found._fields)


def export_search(checkpoint: Checkpoint, decoding: Mapping[str, Any], keep_all: bool = False) -> bytes:
    graph = trace_search(checkpoint, decoding, keep_all)
    quantize(graph, _probes(checkpoint.config))
    return graph.SerializeToString()


def _probes(config: Mapping[str, Any]) -> list[dict[str, np.ndarray]]:
    """Short and long rows of random tokens."""
    generator, end = np.random.default_rng(0), config.get("eos_token_id")
    tokens = np.setdiff1d(np.arange(config["vocab_size"], dtype=np.int64), config["pad_token_id"])
    lengths = (min(length, config["max_position_embeddings"]) for length in _PROBE_LENGTHS)
    batches = [generator.choice(tokens, (_PROBE_TOKENS // length, length)) for length in lengths]
    for batch in batches if end is not None else ():
        batch[:, -1] = end
    return [{"input_ids": batch} for batch in batches]


def export_proposals(checkpoint: Checkpoint) -> bytes:
    """In fp32, in which the thresholds were calibrated."""
    model = load_model(checkpoint, attn_implementation="eager")
    return _trace(_Function(model, model.propose_edits), Proposals._fields).SerializeToString()


def _trace(function: _Function, outputs: Sequence[str]) -> onnx.ModelProto:
    stream = io.BytesIO()
    fuse_attention(function.model)
    with warnings.catch_warnings(), torch.no_grad():
        warnings.simplefilter("ignore")  # about the tracing exporter itself, and about constants that are meant to be
        torch.onnx.export(
            function.eval(),
            (torch.full((2, 5), 3),),
            stream,  # type: ignore[arg-type]
            input_names=["input_ids"],
            output_names=list(outputs),
            dynamic_axes={"input_ids": {0: "batch", 1: "length"}},
            opset_version=18,
            dynamo=False,  # torch.export takes thirty times as long, and users wait for this at their first translation
        )
    return finish_attention(onnx.load_from_string(stream.getvalue()))
