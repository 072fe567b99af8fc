"""AXE (Ghazvininejad et al., 2020): cross-entropy under the best alignment that keeps the target's order."""

import torch
from torch import Tensor

SKIP_PENALTY = 2.0


def aligned_costs(costs: Tensor, blank_costs: Tensor, lengths: Tensor, skip_penalty: float = SKIP_PENALTY) -> Tensor:
    """The loss of each sentence [batch], which has `lengths` positions and as many tokens, padded on the right.

    A position writes the next token or a blank. A token left over is charged to the position before it,
    `skip_penalty` times.

    Args:
        costs: [batch, position, token], the negative log-probability of each target token at each position.
        blank_costs: [batch, position], that of the blank.
    """
    # `best[:, j]` is the least cost of the tokens so far in the first j positions.
    best = blanks = torch.nn.functional.pad(blank_costs.cumsum(1), (1, 0))
    table = [best]
    for token in costs.unbind(2):
        skipped = best + skip_penalty * torch.cat([token[:, :1], token], 1)
        placed = torch.cat([skipped[:, :1], torch.minimum(skipped[:, 1:], best[:, :-1] + token)], 1)
        table.append(best := blanks + (placed - blanks).cummin(1).values)
    return torch.stack(table, 1)[torch.arange(len(costs)), lengths, lengths]
