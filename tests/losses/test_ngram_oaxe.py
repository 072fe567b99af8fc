import itertools
import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn.functional import cross_entropy, one_hot
from torch.testing import assert_close

from hf_nat import ngram_oaxe_loss


def brute_force(logits, labels, n, margin, smoothing):
    """Try every ordering of every sentence's n-grams. Returns the summed loss and the tokens in all n-grams."""
    total, tokens = logits.sum() * 0, 0
    for rows, target in zip(logits.log_softmax(-1), labels, strict=True):
        rows, target = rows[target != -100], target[target != -100].tolist()
        if not target:
            continue
        size = min(n, len(target))
        ngrams = [target[start : start + size] for start in range(len(target) - size + 1)]

        def costs(ordering, rows=rows):
            return [-sum(rows[at + k, token] for k, token in enumerate(ngram)) for at, ngram in enumerate(ordering)]

        best = min(itertools.permutations(ngrams), key=lambda ordering: sum(costs(ordering, rows.detach())))
        kept = [cost for cost in costs(best) if math.exp(-cost.item() / size) >= margin]
        uniform = -sum(rows[start : start + size].mean(-1).sum() for start in range(len(ngrams)))
        total = total + (1 - smoothing) * sum(kept) + smoothing * uniform
        tokens += size * len(ngrams)
    return total, tokens


@given(
    seed=st.integers(0, 10**6),
    lengths=st.lists(st.integers(0, 5), min_size=1, max_size=3),
    n=st.integers(1, 6),
    margin=st.sampled_from([0, 0.05, 0.15, 0.3]),
    smoothing=st.sampled_from([0, 0.1]),
    left_padded=st.booleans(),
)
def test_values_and_gradients_equal_a_search_over_all_orderings(seed, lengths, n, margin, smoothing, left_padded):
    generator = torch.Generator().manual_seed(seed)
    logits = torch.randn(len(lengths), 5, 6, generator=generator, dtype=torch.float64).requires_grad_()
    labels = torch.stack([torch.randperm(6, generator=generator)[:5] for _ in lengths])
    labels[torch.arange(5) >= torch.tensor(lengths)[:, None]] = -100
    labels = labels.flip(1) if left_padded else labels

    expected, tokens = brute_force(logits, labels, n, margin, smoothing)
    loss = ngram_oaxe_loss(logits, labels, n, margin, smoothing, reduction="sum")
    assert_close(loss, expected)
    assert_close(torch.autograd.grad(loss, logits), torch.autograd.grad(expected, logits))
    assert_close(ngram_oaxe_loss(logits, labels, n, margin, smoothing), expected / max(tokens, 1))
    assert_close(ngram_oaxe_loss(logits, labels, n, margin, smoothing, reduction="none").sum(), expected)


@pytest.mark.parametrize("n", [1, 2, 3])
def test_targets_with_repeated_tokens(n):
    logits = torch.randn(1, 6, 3, generator=torch.Generator().manual_seed(n), dtype=torch.float64)
    labels = torch.tensor([[0, 1, 0, 1, 1, 2]])
    assert_close(ngram_oaxe_loss(logits, labels, n, 0, reduction="sum"), brute_force(logits, labels, n, 0, 0)[0])


WORDS = ["I", "ate", "pizza", "this", "afternoon"]


def loss_of_saying(sentence, **options):
    said = torch.tensor([[WORDS.index(word) for word in sentence.split()]])
    probabilities = one_hot(said, 5) * 0.995 + 0.001
    return ngram_oaxe_loss(probabilities.log(), torch.arange(5)[None], reduction="sum", **options).item()


def test_figure_1_phrases_may_swap_but_words_inside_one_may_not():
    right, wrong = -math.log(0.996), -math.log(0.001)
    assert loss_of_saying("I ate pizza this afternoon", margin=0) == pytest.approx(8 * right, abs=1e-4)
    # Only the bigram across the seam, "pizza this", has no place, and truncation drops it.
    swapped = "this afternoon I ate pizza"
    assert loss_of_saying(swapped, margin=0) == pytest.approx(6 * right + 2 * wrong, abs=1e-4)
    assert loss_of_saying(swapped, margin=0.15) == pytest.approx(6 * right, abs=1e-4)
    scrambled = "afternoon this pizza ate I"
    assert loss_of_saying(scrambled, margin=0) == pytest.approx(4 * right + 4 * wrong, abs=1e-4)
    assert loss_of_saying(scrambled, n=1, margin=0) == pytest.approx(5 * right, abs=1e-4)


def test_a_target_shorter_than_n_is_plain_cross_entropy():
    logits, labels = torch.randn(2, 3, 7), torch.tensor([[1, 2, 3], [4, -100, -100]])
    expected = cross_entropy(logits.flatten(0, 1), labels.flatten(), label_smoothing=0.1)
    assert_close(ngram_oaxe_loss(logits, labels, n=4, margin=0, label_smoothing=0.1), expected)


@pytest.mark.parametrize("labels", [[[1, 2, 3]], [[-100] * 3]])
def test_a_batch_with_nothing_left_has_zero_loss_and_gradient(labels):
    logits = torch.zeros(1, 3, 100, requires_grad=True)
    loss = ngram_oaxe_loss(logits, torch.tensor(labels), margin=0.5)
    loss.backward()
    assert loss == 0 and not logits.grad.any()


def test_banned_tokens_and_garbage_under_padding_do_not_spoil_the_loss():
    logits = torch.tensor([[[0, -math.inf], [-math.inf, 0], [math.nan, math.nan]]], requires_grad=True)
    loss = ngram_oaxe_loss(logits, torch.tensor([[1, 0, -100]]), n=1, margin=0)
    loss.backward()
    assert loss == 0 and logits.grad.isfinite().all()


def test_diverged_logits_are_not_hidden_by_truncation():
    assert ngram_oaxe_loss(torch.full((1, 3, 4), math.nan), torch.tensor([[1, 2, 3]])).isnan()


def test_half_precision_logits_are_scored_in_fp32():
    logits, labels = torch.randn(2, 4, 9).bfloat16(), torch.randint(9, (2, 4))
    assert_close(ngram_oaxe_loss(logits, labels, margin=0), ngram_oaxe_loss(logits.float(), labels, margin=0))


@pytest.mark.parametrize("options", [{"n": 0}, {"margin": 1.5}, {"label_smoothing": -1}, {"reduction": "max"}])
def test_bad_options_are_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        ngram_oaxe_loss(torch.zeros(1, 2, 3), torch.zeros(1, 2, dtype=torch.long), **options)
