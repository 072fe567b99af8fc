import pytest
import torch
from torch.nn.functional import cross_entropy, linear
from torch.testing import assert_close
from torch.utils._python_dispatch import TorchDispatchMode

from hf_nat import ngram_oaxe_loss
from hf_nat.losses.ngram_oaxe import matched_costs
from hf_nat.losses.projection import Projection


@pytest.fixture
def layer():
    """Enough rows and tokens for two chunks."""
    torch.manual_seed(0)
    hidden = torch.randn(40, 9, 8, dtype=torch.float64, requires_grad=True)
    weight = torch.randn(9000, 8, dtype=torch.float64, requires_grad=True)
    labels = torch.randint(9000, (40, 9))
    labels[::2, 6:] = -100
    return hidden, weight, torch.randn(9000, dtype=torch.float64), labels


def assert_same(loss, expected, *inputs):
    assert_close(loss, expected)
    assert_close(torch.autograd.grad(3 * loss, inputs), torch.autograd.grad(3 * expected, inputs))


def test_cross_entropy_equals_torch(layer):
    hidden, weight, bias, labels = layer
    real = labels != -100
    expected = cross_entropy(linear(hidden[real], weight, bias), labels[real], label_smoothing=0.1, reduction="sum")
    assert_same(Projection(weight, bias).cross_entropy(hidden[real], labels[real], 0.1), expected, hidden, weight)


def test_ngram_oaxe_equals_the_loss_on_logits(layer):
    hidden, weight, bias, labels = layer
    real = labels != -100
    loss = Projection(weight, bias).reduce(
        hidden, real, labels, lambda rows, *costs: matched_costs(*costs, real[rows], 2, 1e-5, 0.1).sum()
    )
    assert_same(loss, ngram_oaxe_loss(linear(hidden, weight, bias), labels, 2, 1e-5, 0.1, "sum"), hidden, weight)


def test_no_tensor_is_the_size_of_the_batchs_logits():
    sizes = []

    class Watch(TorchDispatchMode):
        def __torch_dispatch__(self, function, types, args, kwargs=None):
            result = function(*args, **kwargs or {})
            sizes.append(result.numel() if isinstance(result, torch.Tensor) else 0)
            return result

    hidden, weight = torch.randn(1024, 4, requires_grad=True), torch.randn(32_000, 4, requires_grad=True)
    with Watch():
        Projection(weight, torch.zeros(32_000)).cross_entropy(hidden, torch.randint(32_000, (1024,)), 0.1).backward()
    assert max(sizes) <= 1024 * 32_000 / 4


def test_a_sample_of_the_vocabulary_gives_the_right_probability_on_average(layer):
    hidden, weight, bias, labels = (tensor.detach() for tensor in layer)
    hidden, label = hidden[0, :1] / 4, labels[0, :1]
    draws = torch.stack([Projection(weight, bias, 500).cross_entropy(hidden, label, 0) for _ in range(200)])
    exact = cross_entropy(linear(hidden, weight, bias), label)
    assert draws.std() > 0.01 and draws.exp().mean().item() == pytest.approx(exact.exp().item(), rel=0.02)


def test_bf16_autocast_stays_close_to_fp32(layer):
    hidden, weight, bias = (tensor.detach().float().requires_grad_() for tensor in layer[:3])
    gradients = []
    for enabled in (False, True):
        with torch.autocast("cpu", torch.bfloat16, enabled=enabled):
            loss = Projection(weight, bias.detach()).cross_entropy(hidden[1], layer[3][1], 0.1)
        gradients.append(torch.cat([part.flatten() for part in torch.autograd.grad(loss, (hidden, weight))]))
    assert torch.cosine_similarity(*gradients, dim=0) > 0.999


@pytest.mark.parametrize("sample", [0, 100])
def test_bf16_never_makes_a_probability_exceed_one(sample):
    torch.manual_seed(0)
    weight, labels, costs = torch.randn(500, 32), torch.randint(500, (30, 1)), []
    with torch.autocast("cpu", torch.bfloat16):
        layer = Projection(weight, torch.zeros(500), sample)
        layer.reduce(weight[labels], labels >= 0, labels, lambda _, found, __: costs.append(found) or found.sum())
    assert -1e-5 < costs[0].min() < 0.01
