"""Marian's attention as ONNX Runtime's one operator for it. Traced, it is some forty small ones."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers.models.marian.modeling_marian import MarianAttention


class _MultiHeadAttention(torch.autograd.Function):
    """Tracing needs only the shape of the result."""

    @staticmethod
    def forward(ctx: Any, query: Tensor, key: Tensor, value: Tensor, bias: Tensor, mask: Tensor, heads: int) -> Tensor:
        return query.clone()

    @staticmethod
    def symbolic(graph: Any, query: Any, key: Any, value: Any, bias: Any, mask: Any, heads: int) -> Any:
        absent = graph.op("prim::Constant").setType(torch.OptionalType.ofTensor())
        result = graph.op("com.microsoft::MultiHeadAttention", query, key, value, bias, absent, mask, num_heads_i=heads)
        return result.setType(query.type())


class _Fused(nn.Module):
    def __init__(self, attention: Any) -> None:
        super().__init__()
        self.parts, self.heads = attention, attention.num_heads
        self.bias = nn.Parameter(torch.cat([attention.q_proj.bias, attention.k_proj.bias, attention.v_proj.bias]))

    def forward(
        self, hidden_states: Tensor, key_value_states: Tensor | None = None, *, attention_mask: Tensor, **_: Any
    ) -> tuple[Tensor, None]:
        source = hidden_states if key_value_states is None else key_value_states
        query = functional.linear(hidden_states, self.parts.q_proj.weight)
        key, value = (functional.linear(source, layer.weight) for layer in (self.parts.k_proj, self.parts.v_proj))
        if attention_mask.shape[2] == 1:  # the operator does not broadcast over queries
            attention_mask = attention_mask + torch.zeros_like(hidden_states[:, None, :, :1])
        return self.parts.out_proj(
            _MultiHeadAttention.apply(query, key, value, self.bias, attention_mask, self.heads)
        ), None


def fuse_attention(model: nn.Module) -> None:
    """After this the model is good only for exporting."""
    for layer in list(model.modules()):
        for name, child in layer.named_children():
            if isinstance(child, MarianAttention):
                setattr(layer, name, _Fused(child))
