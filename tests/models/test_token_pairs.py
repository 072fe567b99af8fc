import itertools

import torch
from hypothesis import given
from hypothesis import strategies as st

from hf_nat.models.token_pairs import choose_tokens, record_pairs

PAD = 6


@given(seed=st.integers(0, 10**6), length=st.integers(1, 3), padding=st.integers(0, 2))
def test_within_its_reach_the_choice_is_the_best_of_all_chains(seed, length, padding):
    generator, table = torch.Generator().manual_seed(seed), torch.zeros(2**21, dtype=torch.uint8)
    targets = torch.randint(PAD, (4, 4), generator=generator)
    record_pairs(table, targets, PAD)
    seen = {pair for row in targets.tolist() for pair in itertools.pairwise([PAD, *row, PAD])}
    options, log_probs = torch.full((1, length + padding, 3), PAD), torch.zeros(1, length + padding, 3)
    options[0, :length] = torch.stack([torch.randperm(PAD, generator=generator)[:3] for _ in range(length)])
    log_probs[0, :length] = -2 * torch.rand(length, 3, generator=generator)

    def score(chain):
        tokens = [PAD, *options[0, range(length), chain].tolist(), PAD]
        unseen = sum(pair not in seen and pair[0] != pair[1] for pair in itertools.pairwise(tokens))
        return log_probs[0, range(length), chain].sum() - unseen

    best = max(map(list, itertools.product(range(3), repeat=length)), key=score)
    assert choose_tokens(table, options, log_probs, PAD, 1.0)[0, :length, 0].tolist() == best


def test_pairs_are_noted_in_training_but_not_in_evaluation(make_model):
    model, ids = make_model(), torch.tensor([[300, 301, 302, 0]])
    model.eval()(ids, labels=ids)
    assert not model.token_pairs.any()
    model.train()(ids, labels=ids)
    assert model.token_pairs.sum() == 5  # two inside, one at each end, and padding beside padding
