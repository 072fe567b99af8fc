import copy

import pytest
import torch
from torch.testing import assert_close

from hf_nat.training.muon import MuonAdamW, orthogonalise


@pytest.mark.parametrize("shape", [(2, 16, 48), (2, 48, 16)])
def test_orthogonalising_keeps_singular_vectors_and_evens_out_the_values(shape):
    matrices = torch.randn(shape, generator=torch.Generator().manual_seed(0)) * torch.tensor([[[1e-3]], [[1e3]]])
    left, _, right = torch.linalg.svd(matrices, full_matrices=False)
    core = left.mT @ orthogonalise(matrices) @ right.mT
    values = core.diagonal(dim1=1, dim2=2)
    assert_close(core, values.diag_embed(), atol=1e-3, rtol=0)
    assert values.min() > 0.4 and values.max() < 1.6


def test_updates_match_torch_adamw_exactly_and_torch_muon_in_direction():
    torch.manual_seed(0)
    ours = torch.nn.Sequential(torch.nn.Embedding(9, 16), torch.nn.Linear(16, 32, bias=False))
    start, theirs = ours[1].weight.detach().clone(), copy.deepcopy(ours)
    optimizers = [
        MuonAdamW(ours, 0.01, (0.9, 0.98), 1e-8, 0.1),
        torch.optim.AdamW(theirs[0].parameters(), 0.01, (0.9, 0.98), 1e-8, 0.1),
        torch.optim.Muon(theirs[1].parameters(), 0.01, 0.1, adjust_lr_fn="match_rms_adamw"),
    ]
    for _ in range(5):
        for first, second in zip(ours.parameters(), theirs.parameters(), strict=True):
            first.grad = torch.randn_like(first)
            second.grad = first.grad.clone()
        for optimizer in optimizers:
            optimizer.step()
    assert_close(ours[0].weight, theirs[0].weight)
    moved, expected = ((model[1].weight - start).flatten() for model in (ours, theirs))
    assert torch.cosine_similarity(moved, expected, dim=0) > 0.9 and 0.7 < moved.norm() / expected.norm() < 1.4
