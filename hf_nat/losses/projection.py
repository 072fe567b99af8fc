"""Token costs straight from hidden states.

A cost is `logsumexp(logits) - logit`. Only the first term needs the whole vocabulary, and working on it a few rows at
a time saves the half-dozen passes that autograd would make over a [tokens, vocabulary] tensor.
"""

from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import embedding

BANNED = -1e4  # the bias of a token that is never written; its probability is exactly zero in every precision
_CPU_CHUNK = 2**20  # logits at a time, to stay in the cache


class _LogPartition(torch.autograd.Function):
    """`logsumexp(hidden @ weight.T + bias)` for each row. The bias gets no gradient."""

    @staticmethod
    def forward(ctx: Any, hidden: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        ctx.rows = max(128, _CPU_CHUNK // len(weight)) if hidden.is_cpu else max(1, len(hidden))
        values, probabilities = [], []
        for chunk in hidden.split(ctx.rows):
            logits = torch.addmm(bias, chunk, weight.T)
            probs = logits.softmax(-1, dtype=hidden.dtype)
            values.append(logits.amax(-1) - probs.amax(-1).log())
            probabilities.append(probs.to(logits.dtype))
        ctx.save_for_backward(hidden, weight, *probabilities)
        return torch.cat(values)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, Tensor, None]:  # type: ignore[override]
        hidden, weight, *probabilities = ctx.saved_tensors
        dtype = probabilities[0].dtype  # bf16 under autocast
        grad_weight = torch.zeros_like(weight)
        for probs, scaled in zip(probabilities, (hidden * grad[:, None]).to(dtype).split(ctx.rows), strict=True):
            grad_weight += probs.T @ scaled
        weight = weight.to(dtype)
        return torch.cat([probs @ weight for probs in probabilities]) * grad[:, None], grad_weight, None


class Projection:
    """An output layer, `hidden @ weight.T + bias`, that gives negative log-probabilities and never the logits."""

    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        self.weight = weight.to(torch.promote_types(weight.dtype, torch.float32))
        self.bias = bias.to(self.weight)

    @classmethod
    def without(cls, token: int, weight: Tensor, bias: Tensor | None = None) -> "Projection":
        """The layer that never writes `token`, whose row therefore never moves."""
        bias = weight.new_zeros(len(weight)) if bias is None else bias.flatten().clone()
        bias[token] = BANNED
        return cls(weight, bias)

    def cross_entropy(self, hidden: Tensor, labels: Tensor, label_smoothing: float) -> Tensor:
        """The summed loss of `labels` [tokens] given `hidden` [tokens, width]."""
        hidden = hidden.to(self.weight.dtype)
        logits = (hidden * embedding(labels, self.weight)).sum(-1) + self.bias[labels]
        wanted = (1 - label_smoothing) * logits + label_smoothing * self._mean_logit(hidden)
        return (_LogPartition.apply(hidden, self.weight, self.bias) - wanted).sum()

    def pairwise_costs(self, hidden: Tensor, labels: Tensor, real: Tensor) -> tuple[Tensor, Tensor]:
        """The cost of every label at every position [batch, position, token], and each position's uniform cost."""
        hidden, labels = hidden.to(self.weight.dtype), labels.masked_fill(~real, 0)
        partition = _LogPartition.apply(hidden[real], self.weight, self.bias)
        partition = partition.new_zeros(real.shape).masked_scatter(real, partition)
        logits = hidden @ embedding(labels, self.weight).mT + self.bias[labels][:, None]
        return partition[..., None] - logits, partition - self._mean_logit(hidden)

    def _mean_logit(self, hidden: Tensor) -> Tensor:
        """Label smoothing spreads over the tokens that may be written, so the rows of banned ones never move."""
        allowed = (self.bias > BANNED).to(self.weight)
        shares = allowed / allowed.sum()
        return (hidden * (shares @ self.weight)).sum(-1) + (shares * self.bias).sum()
