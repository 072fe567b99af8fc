"""A CMLM's whole search, traced from its PyTorch definition into one int8 ONNX graph."""

import io
import warnings
from collections.abc import Mapping
from typing import Any

import onnx
import torch
from torch import Tensor, nn

from ..models.decoding import DecodingSettings, search
from .checkpoint import Checkpoint
from .quantization import quantize
from .torch_runtime import check_decoding, load_model


class _Search(nn.Module):
    def __init__(self, model: Any, settings: DecodingSettings) -> None:
        super().__init__()
        self.model, self.settings = model, settings

    def forward(self, input_ids: Tensor) -> Tensor:
        return search(self.model, input_ids, input_ids != self.model.config.pad_token_id, self.settings)


def trace(checkpoint: Checkpoint, decoding: Mapping[str, Any]) -> onnx.ModelProto:
    """The fp32 graph from `input_ids` to `tokens`, with the decoding settings built in."""
    model = load_model(checkpoint, attn_implementation="eager")
    check_decoding(model, decoding)
    example = torch.full((2, 5), model.config.mask_token_id)
    stream = io.BytesIO()
    with warnings.catch_warnings(), torch.no_grad():
        warnings.simplefilter("ignore")  # about the tracing exporter itself, and about constants that are meant to be
        torch.onnx.export(
            _Search(model, model.decoding_settings(**decoding)).eval(),
            (example,),
            stream,  # type: ignore[arg-type]
            input_names=["input_ids"],
            output_names=["tokens"],
            dynamic_axes={"input_ids": {0: "batch", 1: "source"}, "tokens": {0: "batch", 1: "target"}},
            opset_version=18,
            dynamo=False,  # torch.export takes thirty times as long, and users wait for this at their first translation
        )
    return onnx.load_from_string(stream.getvalue())


def export_int8(checkpoint: Checkpoint, decoding: Mapping[str, Any]) -> bytes:
    graph = trace(checkpoint, decoding)
    quantize(graph)
    return graph.SerializeToString()
