"""Marian's attention as ONNX's one operator for it. Traced, it is some forty small ones."""

from typing import Any

import onnx
import torch
from torch import Tensor, nn
from transformers.models.marian.modeling_marian import MarianAttention

_OPSET = 23  # the first with that operator. The tracing exporter knows none so new
_STAND_IN = "hf_nat"


class _Attention(torch.autograd.Function):
    """Tracing needs only the shape of the result."""

    @staticmethod
    def forward(ctx: Any, query: Tensor, key: Tensor, value: Tensor, mask: Tensor, heads: int) -> Tensor:
        return query.clone()

    @staticmethod
    def symbolic(graph: Any, query: Any, key: Any, value: Any, mask: Any, heads: int) -> Any:
        result = graph.op(f"{_STAND_IN}::Attention", query, key, value, mask, q_num_heads_i=heads, kv_num_heads_i=heads)
        return result.setType(query.type())


class _Fused(nn.Module):
    def __init__(self, attention: Any) -> None:
        super().__init__()
        self.parts = attention

    def forward(
        self, hidden_states: Tensor, key_value_states: Tensor | None = None, *, attention_mask: Tensor, **_: Any
    ) -> tuple[Tensor, None]:
        parts, source = self.parts, hidden_states if key_value_states is None else key_value_states
        if attention_mask.shape[2] == 1:  # the operator does not broadcast over queries
            attention_mask = attention_mask + torch.zeros_like(hidden_states[:, None, :, :1])
        inputs = parts.q_proj(hidden_states), parts.k_proj(source), parts.v_proj(source)
        return parts.out_proj(_Attention.apply(*inputs, attention_mask, parts.num_heads)), None


def fuse_attention(model: nn.Module) -> None:
    """After this the model is good only for tracing, and its trace needs `finish_attention`."""
    for layer in list(model.modules()):
        for name, child in layer.named_children():
            if isinstance(child, MarianAttention):
                setattr(layer, name, _Fused(child))


def finish_attention(model: onnx.ModelProto) -> onnx.ModelProto:
    """No other operator in our graphs has changed its meaning since the opset of the trace."""
    for node in model.graph.node:
        if node.domain == _STAND_IN:
            node.domain = ""
    del model.opset_import[:]
    model.opset_import.append(onnx.helper.make_opsetid("", _OPSET))
    model.ir_version = onnx.helper.find_min_ir_version_for(model.opset_import)
    return model
