"""Losses straight from hidden states, without ever holding the logits of a whole batch.

A token's cost is `logsumexp(logits) - logit`, and only the first term needs the whole vocabulary. It is worked out for
a few sentences at a time. Their loss and its gradient follow at once, so that nothing is kept or computed again.
"""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import embedding

BANNED = -1e4  # the bias of a token that is never written; its probability is exactly zero in every precision
_CPU_CHUNK, _DEVICE_CHUNK = 2**21, 2**26  # logits at a time
_LEAST_ROWS = 256  # fewer would not pay for reading the weights

# The summed loss of some sentences, from their place in the batch, the cost of each of their labels at each position
# [sentence, position, label], and each position's mean cost over the vocabulary.
Loss = Callable[[slice, Tensor, Tensor], Tensor]


class _ChunkedLoss(torch.autograd.Function):
    """`logits` are those of the rows `labels` of `weight`, and `mean` is the mean logit. The bias gets no gradient."""

    @staticmethod
    def forward(
        ctx: Any,
        hidden: Tensor,
        weight: Tensor,
        logits: Tensor,
        mean: Tensor,
        bias: Tensor,
        real: Tensor,
        labels: Tensor,
        loss: Loss,
    ) -> Tensor:
        most = max(_LEAST_ROWS, (_CPU_CHUNK if hidden.is_cpu else _DEVICE_CHUNK) // len(weight))
        step, total = max(1, most // max(1, hidden.shape[1])), hidden.new_zeros(())
        learning = any(ctx.needs_input_grad)
        ctx.grads = [torch.zeros_like(tensor) for tensor in (hidden, weight, logits, mean)] if learning else []
        room = hidden.new_empty(min(step, len(hidden)) * hidden.shape[1], len(weight))  # fresh memory is slow to touch
        for start in range(0, len(hidden), step):
            rows = slice(start, start + step)
            states = hidden[rows][real[rows]]
            product = torch.mm(states, weight.T)
            rounded = product.dtype != weight.dtype  # to bf16, under autocast
            scores = (room[: len(states)].copy_(product) if rounded else product).add_(bias)
            if rounded:  # or a label's exact logit could exceed the rounded partition
                columns = labels[rows][:, None].expand_as(logits[rows])
                scores.scatter_(1, columns[real[rows]], logits[rows][real[rows]])
            peaks = scores.amax(1)
            probs = torch.softmax(scores, 1, out=scores)
            partition = torch.zeros_like(mean[rows]).masked_scatter(real[rows], peaks - probs.amax(1).log())
            with torch.set_grad_enabled(learning), torch.autocast(hidden.device.type, enabled=False):
                leaves = [part.detach().requires_grad_(learning) for part in (partition, logits[rows], mean[rows])]
                value = loss(rows, leaves[0][..., None] - leaves[1], leaves[0] - leaves[2])
            total += value
            if learning:
                shares, ctx.grads[2][rows], ctx.grads[3][rows] = torch.autograd.grad(
                    value, leaves, materialize_grads=True
                )
                shares, probs = shares[real[rows]][:, None], product.copy_(probs)
                ctx.grads[0][rows][real[rows]] = probs @ weight * shares
                if rounded:
                    ctx.grads[1] += probs.T @ (states * shares)
                else:
                    ctx.grads[1].addmm_(probs.T, states * shares)
        return total

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:  # type: ignore[override]
        return *(part * grad for part in ctx.grads), None, None, None, None


class Projection:
    """An output layer, `hidden @ weight.T + bias`, that gives losses and never the logits.

    `sample` tokens, if given, stand in for all those that are not among a batch's labels.
    """

    def __init__(self, weight: Tensor, bias: Tensor, sample: int = 0) -> None:
        self.weight = weight.to(torch.promote_types(weight.dtype, torch.float32))
        self.bias, self._sample = bias.to(self.weight), sample

    @classmethod
    def without(cls, token: int, weight: Tensor, bias: Tensor | None = None, sample: int = 0) -> "Projection":
        """The layer that never writes `token`, whose row therefore never moves."""
        bias = weight.new_zeros(len(weight)) if bias is None else bias.flatten().clone()
        bias[token] = BANNED
        return cls(weight, bias, sample)

    def cross_entropy(self, hidden: Tensor, labels: Tensor, label_smoothing: float) -> Tensor:
        """The summed loss of `labels` [tokens] given `hidden` [tokens, width]."""

        def loss(_: slice, costs: Tensor, uniform_costs: Tensor) -> Tensor:
            return (1 - label_smoothing) * costs.sum() + label_smoothing * uniform_costs.sum()

        return self.reduce(hidden[:, None], torch.ones_like(labels[:, None], dtype=torch.bool), labels[:, None], loss)

    def reduce(self, hidden: Tensor, real: Tensor, labels: Tensor, loss: Loss) -> Tensor:
        """The sum of `loss` over a batch. Costs are meaningless where `real` is false or a label is negative."""
        hidden, labels = hidden.to(self.weight.dtype), labels.clamp(min=0)
        weight, bias, columns = self._sampled(labels)
        with torch.autocast(hidden.device.type, enabled=False):
            parts = self.label_logits(hidden, labels), self._mean_logit(hidden)
        return _ChunkedLoss.apply(hidden, weight, *parts, bias, real, columns, loss)

    def label_logits(self, hidden: Tensor, labels: Tensor) -> Tensor:
        """[batch, position, label]"""
        rows = embedding(labels, self.weight)
        logits = (hidden * rows).sum(2, keepdim=True) if labels.shape[1] == 1 else hidden @ rows.mT
        return logits + self.bias[labels][:, None]

    def likeliest(self, hidden: Tensor, tokens: Tensor) -> Tensor:
        """Which of `tokens` each state [rows, width] would write."""
        weight, bias = self.weight[tokens], self.bias[tokens]
        return tokens[torch.cat([(rows @ weight.T + bias).argmax(1) for rows in hidden.split(4 * _LEAST_ROWS)])]

    def _sampled(self, labels: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The weight and bias of the labels and of a draw of the others, and where the labels are among them.

        The draw is weighted so that the sum of exponentials is right on average.
        """
        if not self._sample:
            return self.weight, self.bias, labels
        others = torch.ones_like(self.bias, dtype=torch.bool).index_fill(0, labels.flatten(), False)
        rest = others.nonzero()[:, 0]
        if len(rest) <= self._sample:
            return self.weight, self.bias, labels
        kept = torch.cat([rest[torch.randperm(len(rest))[: self._sample]], (~others).nonzero()[:, 0]])
        bias = self.bias[kept] + others[kept] * math.log(len(rest) / self._sample)
        return embedding(kept, self.weight), bias, self._sample + (~others).cumsum(0)[labels] - 1

    def _mean_logit(self, hidden: Tensor) -> Tensor:
        """Label smoothing spreads over the tokens that may be written, so the rows of banned ones never move."""
        allowed = (self.bias > BANNED).to(self.weight)
        shares = allowed / allowed.sum()
        return hidden @ (shares @ self.weight) + (shares * self.bias).sum()
