"""Losses for a decoder that has more slots than the target has tokens, and writes blanks and runs in the spare ones.

In all of them `costs` [batch, slot, 1 + token] are the negative log-probabilities of the blank and then of each target
token, `slots` [batch] counts each sentence's slots, and `labels` [batch, token] are padded on the right with -100.
"""

import torch
from torch import Tensor
from torch.nn import functional

_IMPOSSIBLE = 1e9


def fits(slots: Tensor, labels: Tensor) -> Tensor:
    """Whether each target can be written in its slots. A repeated token needs a blank before it."""
    real = labels >= 0
    return real.sum(1) + ((labels[:, 1:] == labels[:, :-1]) & real[:, 1:]).sum(1) <= slots


def ctc_costs(costs: Tensor, slots: Tensor, labels: Tensor) -> Tensor:
    """CTC (Graves et al., 2006): minus the log-probability of all the ways to write each target [batch]."""
    # PyTorch's gradient holds only for a whole distribution. Every path pays the same for making this one.
    scores = (-costs).log_softmax(2)
    rest = -((-costs).logsumexp(2) * _within(slots, costs)).sum(1)
    columns = 1 + _same(labels).byte().argmax(2)  # one for each different token, so that repeats are seen
    lengths = (labels >= 0).sum(1)
    losses = functional.ctc_loss(scores.transpose(0, 1), columns, slots, lengths, reduction="none", zero_infinity=True)
    return (losses + rest) * (fits(slots, labels) & (lengths > 0))


def bigram_costs(costs: Tensor, slots: Tensor, labels: Tensor) -> Tensor:
    """One minus the F1 of the bigrams that each sentence [batch] is expected to have, wherever they stand.

    This is non-monotonic latent alignment (Shao and Feng, 2022), with the sentence's two ends as tokens. Runs are
    counted as one token only for the target's own tokens.
    """
    real, within = labels >= 0, _within(slots, costs)
    tokens = (-costs[:, :, 1:]).exp() * within[:, :, None] * real[:, None]
    # Its value at a slot is the log-probability that every slot up to there is blank.
    blanks = functional.pad(-(costs[:, :, 0] * within).cumsum(1), (1, 0))
    later = torch.ones(costs.shape[1], costs.shape[1], dtype=torch.bool, device=costs.device).triu(1)
    bridges = (blanks[:, None, :-1] - blanks[:, 1:, None]).masked_fill(~later, -torch.inf).exp()  # [from, to]
    runs = (tokens[:, :-1] * tokens[:, 1:]).sum(1)
    same = _same(labels)
    inner = (bridges.mT @ tokens[:, :, :-1] * tokens[:, :, 1:]).sum(1) - runs[:, 1:] * same.diagonal(1, 1, 2)
    first = (blanks[:, :-1].exp() * tokens[:, :, 0]).sum(1)
    ends = ((blanks[:, -1:] - blanks[:, 1:]).exp()[:, :, None] * tokens).sum(1)
    last = ends.gather(1, (real.sum(1, keepdim=True) - 1).clamp(min=0))[:, 0]

    copies = (same[:, 1:, 1:] & same[:, :-1, :-1]).sum(2)  # of each bigram in the target
    matched = first + last + ((inner / copies).clamp(max=1) * real[:, 1:]).sum(1)
    written = ((1 - (-costs[:, :, 0]).exp()) * within).sum(1) - (runs / same.sum(2)).sum(1)
    return (1 - 2 * matched / (written + real.sum(1) + 2)) * real.any(1)


@torch.no_grad()
def best_alignment(costs: Tensor, slots: Tensor, labels: Tensor) -> Tensor:
    """The column of `costs` at each slot [batch, slot], in the likeliest way to write the target."""
    # A path goes through the states blank, token 1, blank, token 2, ..., blank.
    states = torch.arange(2 * labels.shape[1] + 1, device=costs.device)
    columns = (states + 1) // 2 * (states % 2)
    leaps = torch.full((len(costs), len(states)), _IMPOSSIBLE, device=costs.device)
    leaps[:, 3::2] *= labels[:, 1:] == labels[:, :-1]
    best = torch.where(states == 0, 0, _IMPOSSIBLE).expand_as(leaps)
    moves = []
    for step, live in zip(costs[:, :, columns].unbind(1), _within(slots, costs).unbind(1), strict=True):
        before = functional.pad(best, (2, 0), value=_IMPOSSIBLE)
        least, move = torch.stack([best, before[:, 1:-1], before[:, :-2] + leaps]).min(0)
        best = torch.where(live[:, None], least + step, best)
        moves.append(move * live[:, None])
    state = 2 * (labels >= 0).sum(1, keepdim=True)
    state = torch.where(best.gather(1, (state - 1).clamp(min=0)) < best.gather(1, state), state - 1, state)
    path = []
    for move in reversed(moves):
        path.append(state)
        state = (state - move.gather(1, state)).clamp(min=0)
    return columns[torch.cat(path[::-1], 1)]


def _within(slots: Tensor, costs: Tensor) -> Tensor:
    return torch.arange(costs.shape[1], device=costs.device) < slots[:, None]


def _same(labels: Tensor) -> Tensor:
    return labels[:, :, None] == labels[:, None]
