import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from hf_nat.data.batching import TokenBudgetSampler


@given(st.lists(st.tuples(st.integers(1, 30), st.integers(1, 30)), min_size=1), st.integers(1, 200), st.integers(0, 5))
def test_each_pair_comes_once_within_the_budget(lengths, budget, epoch):
    lengths = np.array(lengths)
    sampler = TokenBudgetSampler(lengths, budget, seed=0)
    promised = len(sampler)
    sampler.set_epoch(epoch)
    batches = list(sampler)
    assert len(batches) == promised
    assert sorted(index for batch in batches for index in batch) == list(range(len(lengths)))
    assert all(len(batch) == 1 or lengths[batch].max() * len(batch) <= budget for batch in batches)


def test_epochs_differ_but_repeat_and_waste_little():
    lengths = np.random.default_rng(0).poisson(15, (20_000, 2)) + 1
    sampler = TokenBudgetSampler(lengths, 1000, seed=0)
    first = list(sampler)
    assert list(sampler) == first
    sampler.set_epoch(1)
    assert {frozenset(batch) for batch in sampler} != {frozenset(batch) for batch in first}
    assert sum(lengths[batch].max(0).sum() * len(batch) for batch in first) < 1.1 * lengths.sum()
