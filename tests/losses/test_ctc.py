"""Against every path through the slots, counted one by one. Token 0 is the blank."""

from collections import Counter
from itertools import groupby, pairwise, product

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close

from hf_nat.losses.ctc import best_alignment, bigram_costs, ctc_costs, fits

SLOTS, TOKENS = 5, 4
CASES = st.lists(
    st.tuples(st.integers(1, SLOTS), st.lists(st.integers(1, TOKENS - 1), min_size=1, max_size=4)),
    min_size=1,
    max_size=2,
)


def batch(cases, seed):
    logits = 2 * torch.randn(len(cases), SLOTS, TOKENS, dtype=torch.float64, generator=torch.manual_seed(seed))
    labels = torch.tensor([target + [-100] * (4 - len(target)) for _, target in cases])
    log_probs = logits.requires_grad_().log_softmax(2)
    columns = torch.nn.functional.pad(labels.clamp(min=0), (1, 0))[:, None].expand(-1, SLOTS, -1)
    return logits, log_probs, (-log_probs.gather(2, columns), torch.tensor([slots for slots, _ in cases]), labels)


def every_path(log_probs, slots):
    paths = torch.tensor(list(product(range(TOKENS), repeat=slots)))
    return paths.tolist(), log_probs[torch.arange(slots), paths].sum(1).exp()


def written(path):
    return [token for token, _ in groupby(path) if token]


@given(CASES, st.integers(0, 99))
def test_ctc_sums_the_paths_that_write_the_target(cases, seed):
    logits, log_probs, inputs = batch(cases, seed)
    expected = []
    for rows, (slots, target), possible in zip(log_probs, cases, fits(*inputs[1:]), strict=True):
        paths, chances = every_path(rows, slots)
        right = torch.tensor([written(path) == target for path in paths])
        assert possible == right.any()
        expected.append(-chances[right].sum().log() if possible else 0 * rows.sum())
    losses = ctc_costs(*inputs), torch.stack(expected)
    assert_close(*losses)
    assert_close(*(torch.autograd.grad(loss.sum(), logits, retain_graph=True) for loss in losses))


@given(CASES, st.integers(0, 99))
def test_the_best_alignment_is_the_likeliest_of_those_paths(cases, seed):
    _, log_probs, inputs = batch(cases, seed)
    for rows, (slots, target), columns in zip(log_probs, cases, best_alignment(*inputs), strict=True):
        paths, chances = every_path(rows, slots)
        right = [
            (chance, path) for chance, path in zip(chances.tolist(), paths, strict=True) if written(path) == target
        ]
        assert not right or [[0, *target][column] for column in columns[:slots]] == max(right)[1]


@given(CASES, st.integers(0, 99))
def test_bigram_costs_use_the_mean_counts_over_all_paths(cases, seed):
    _, log_probs, inputs = batch(cases, seed)
    for rows, (slots, target), found in zip(log_probs, cases, bigram_costs(*inputs), strict=True):
        counts, length = Counter(), 0.0
        for path, chance in zip(*every_path(rows.detach(), slots), strict=True):
            for bigram in pairwise(["start", *written(path), "end"]):
                counts[bigram] += float(chance)
            runs = ((token, len(list(run))) for token, run in groupby(path) if token)
            length += float(chance) * sum(1 if token in target else size for token, size in runs)
        wanted = Counter(pairwise(["start", *target, "end"]))
        matched = sum(min(count, counts[bigram]) for bigram, count in wanted.items())
        assert found.item() == pytest.approx(1 - 2 * matched / (length + len(target) + 2))


@pytest.mark.parametrize("loss", [ctc_costs, bigram_costs])
def test_a_source_with_no_target_costs_nothing(loss):
    logits, _, inputs = batch([(3, []), (5, [1, 2])], 0)
    value = loss(*inputs)
    (gradient,) = torch.autograd.grad(value.sum(), logits)
    assert value[0] == 0 and not gradient[0].any() and gradient[1].any()
