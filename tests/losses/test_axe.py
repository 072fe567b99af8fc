import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close

from hf_nat.losses.axe import aligned_costs


def every_alignment(costs, blanks, length, position=0, token=0):
    """The cost of each sequence of the paper's three moves."""
    if position == token == length:
        yield costs.sum() * 0
    moves = []
    if position < length and token < length:
        moves.append((costs[position, token], 1, 1))
    if position < length:
        moves.append((blanks[position], 1, 0))
    if token < length:
        moves.append((1.5 * costs[max(0, position - 1), token], 0, 1))
    for cost, ahead, done in moves:
        yield from (cost + rest for rest in every_alignment(costs, blanks, length, position + ahead, token + done))


@given(st.lists(st.integers(0, 3), min_size=1, max_size=3), st.integers(0, 99))
def test_it_is_the_cheapest_of_all_alignments_in_value_and_gradient(lengths, seed):
    torch.manual_seed(seed)
    costs = torch.rand(len(lengths), 4, 5, dtype=torch.float64, requires_grad=True)
    tokens, blanks = costs[:, :, 1:] ** 4, costs[:, :, 0] ** 4
    found = aligned_costs(tokens, blanks, torch.tensor(lengths), 1.5)
    expected = torch.stack([min(every_alignment(*row)) for row in zip(tokens, blanks, lengths, strict=True)])
    assert_close(found, expected)
    assert_close(*(torch.autograd.grad(loss.sum(), costs, retain_graph=True) for loss in (found, expected)))
