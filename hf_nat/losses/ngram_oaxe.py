"""ngram-OaXE (Du et al., 2022): cross-entropy under the best ordering of the target's n-grams."""

import math

import numpy as np
import torch
from scipy.optimize import linear_sum_assignment
from torch import Tensor

IGNORE = -100
DEFAULT_MARGIN = 0.05  # the paper uses 0.15; short runs on Multi30k's validation set favoured 0.04 to 0.08


def ngram_oaxe_loss(
    logits: Tensor,
    labels: Tensor,
    n: int = 2,
    margin: float = DEFAULT_MARGIN,
    label_smoothing: float = 0.0,
    reduction: str = "mean",
) -> Tensor:
    """Match the target's n-grams to runs of `n` positions at the least cost, and return that cost.

    With `margin=0`, `label_smoothing=0` and `reduction="sum"` this is the paper's Equation 4, summed over the batch.

    Args:
        logits: [batch, length, vocabulary].
        labels: [batch, length], with -100 on padding, wherever that is.
        n: The size of the n-grams; 1 is OaXE. A shorter target is one n-gram of its own length.
        margin: A matched n-gram is dropped if the geometric mean of its tokens' probabilities is below this.
        label_smoothing: The weight of the uniform distribution. That term is never dropped.
        reduction: "sum", "none" for a value per sentence, or "mean", which divides the sum by the number of tokens
            in all n-grams, dropped or not, and so is on the scale of cross-entropy for every `n`.
    """
    if logits.ndim != 3 or logits.shape[:2] != labels.shape:
        raise ValueError(
            "Expected logits [batch, length, vocabulary] and labels [batch, length], "
            f"got {list(logits.shape)} and {list(labels.shape)}"
        )
    if reduction not in ("mean", "sum", "none"):
        raise ValueError(f'reduction must be "mean", "sum" or "none", got {reduction!r}')

    real = labels != IGNORE
    # Whatever stands at a padded position, even NaN, must reach neither the value nor the gradient.
    logits = logits.masked_fill(~real[..., None], 0).to(torch.promote_types(logits.dtype, torch.float32))
    log_probs = logits.log_softmax(-1)
    targets = labels.masked_fill(~real, 0)[:, None].expand(-1, labels.shape[1], -1)
    uniform_costs = -log_probs.mean(-1) if label_smoothing else log_probs.new_zeros(labels.shape)
    losses = matched_costs(-log_probs.gather(2, targets), uniform_costs, real, n, margin, label_smoothing)

    if reduction == "none":
        return losses
    return losses.sum() / (ngram_token_count(real, n).clamp(min=1) if reduction == "mean" else 1)


def ngram_token_count(real: Tensor, n: int) -> Tensor:
    """The tokens in all n-grams of a batch, given which positions [batch, length] are not padding."""
    lengths = real.sum(1)
    sizes = lengths.clamp(max=n)
    return ((lengths - sizes + 1) * sizes).sum()


def matched_costs(
    costs: Tensor, uniform_costs: Tensor, real: Tensor, n: int, margin: float, label_smoothing: float
) -> Tensor:
    """The loss of each sentence [batch], after matching and truncation.

    Args:
        costs: [batch, position, token], the negative log-probability of each target token at each position.
        uniform_costs: [batch, position], the mean negative log-probability over the vocabulary.
        real: [batch, position], false on padding.
    """
    if n < 1:
        raise ValueError(f"n must be at least 1, got {n}")
    if not 0 <= margin <= 1 or not 0 <= label_smoothing <= 1:
        raise ValueError(f"margin and label_smoothing must be from 0 to 1, got {margin} and {label_smoothing}")

    # SciPy refuses NaN and rows of infinities. The stand-in for NaN is never dropped, so the loss stays NaN.
    known = np.nan_to_num(costs.detach().cpu().double().numpy(), nan=-1e9, posinf=1e9)
    ceiling = -math.log(margin) if margin else math.inf
    uses = np.zeros(costs.shape, np.float32)  # how many kept n-grams put each token at each position
    cover = np.zeros(real.shape, np.float32)  # how many n-grams lie over each position
    for row, mask in enumerate(real.cpu().numpy()):
        places = np.flatnonzero(mask)
        if not len(places):
            continue
        size = min(n, len(places))
        count = len(places) - size + 1
        tokens = known[row][places[:, None], places]
        ngrams = np.sum([tokens[k : k + count, k : k + count] for k in range(size)], axis=0)  # [start, n-gram]
        starts, chosen = linear_sum_assignment(ngrams)
        kept = ngrams[starts, chosen] <= ceiling * size
        for k in range(size):
            uses[row, places[starts[kept] + k], places[chosen[kept] + k]] += 1
            cover[row, places[k : k + count]] += 1

    weights = torch.from_numpy(uses).to(costs)
    matched = (costs.masked_fill(weights == 0, 0) * weights).sum((1, 2))
    smoothing = (uniform_costs * torch.from_numpy(cover).to(costs)).sum(1)
    return (1 - label_smoothing) * matched + label_smoothing * smoothing
