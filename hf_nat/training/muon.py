"""Muon for the layers' matrices and AdamW for the rest, as one optimiser.

`torch.optim.Muon` always orthogonalises in bf16, which a CPU without those instructions emulates far too slowly.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw

from .precision import computes_in_bf16

_MOMENTUM = 0.95
# Quintic Newton-Schulz steps from "The Polar Express" (Amsel et al., 2025), which start steep and so need only four.
_STEPS = (
    (8.2051, -22.9019, 16.4607),
    (4.0669, -2.8612, 0.5184),
    (3.9096, -2.8234, 0.5250),
    (3.2856, -2.4153, 0.4853),
)


def orthogonalise(matrices: Tensor) -> Tensor:
    """Keep the singular vectors of `matrices` [count, rows, columns], and bring their singular values near one."""
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalise(matrices.mT).mT
    result = matrices / (matrices.norm(dim=(1, 2), keepdim=True) * 1.02 + 1e-7)
    for linear, cubic, quintic in _STEPS:
        gram = result @ result.mT
        result = torch.baddbmm(result, torch.baddbmm(gram, gram, gram, beta=cubic, alpha=quintic), result, beta=linear)
    return result


class MuonAdamW(torch.optim.Optimizer):
    """Muon's updates are scaled to the size of AdamW's, so one learning rate serves both."""

    def __init__(self, model: nn.Module, lr: float, betas: tuple[float, float], eps: float, weight_decay: float):
        embeddings = {id(module.weight) for module in model.modules() if isinstance(module, nn.Embedding)}
        trained = [parameter for parameter in model.parameters() if parameter.requires_grad]
        matrices = {id(p) for p in trained if p.ndim == 2 and min(p.shape) > 2 and id(p) not in embeddings}
        groups: list[dict[str, Any]] = [
            {"params": [p for p in trained if id(p) in matrices], "muon": True},
            {"params": [p for p in trained if id(p) not in matrices and p.ndim > 1]},
            {"params": [p for p in trained if p.ndim <= 1], "weight_decay": 0.0},
        ]
        defaults = {"lr": lr, "betas": betas, "eps": eps, "weight_decay": weight_decay, "muon": False}
        super().__init__([group for group in groups if group["params"]], defaults)

    @torch.no_grad()
    def step(self, closure: Callable[[], float] | None = None) -> None:  # type: ignore[override]
        if closure is not None:
            raise ValueError("MuonAdamW takes no closure")
        for group in self.param_groups:
            parameters = [parameter for parameter in group["params"] if parameter.grad is not None]
            if parameters:
                (self._muon if group["muon"] else self._adamw)(parameters, group)

    def _state(self, parameters: list[Any], name: str, start: Callable[[Tensor], Tensor]) -> list[Tensor]:
        for parameter in parameters:
            if name not in self.state[parameter]:
                self.state[parameter][name] = start(parameter)
        return [self.state[parameter][name] for parameter in parameters]

    def _muon(self, parameters: list[Any], group: dict[str, Any]) -> None:
        dtype = torch.bfloat16 if computes_in_bf16(parameters[0].device) else torch.float32
        for shape in {parameter.shape for parameter in parameters}:
            alike = [parameter for parameter in parameters if parameter.shape == shape]
            directions = [
                parameter.grad.lerp(momentum.lerp_(parameter.grad, 1 - _MOMENTUM), _MOMENTUM)
                for parameter, momentum in zip(alike, self._state(alike, "momentum", torch.zeros_like), strict=True)
            ]
            for parameter, update in zip(alike, orthogonalise(torch.stack(directions).to(dtype)), strict=True):
                parameter.mul_(1 - group["lr"] * group["weight_decay"])
                parameter.add_(update, alpha=-group["lr"] * 0.2 * max(shape) ** 0.5)

    def _adamw(self, parameters: list[Any], group: dict[str, Any]) -> None:
        adamw(
            parameters,
            [parameter.grad for parameter in parameters],
            self._state(parameters, "exp_avg", torch.zeros_like),
            self._state(parameters, "exp_avg_sq", torch.zeros_like),
            [],
            self._state(parameters, "step", lambda parameter: torch.zeros(())),
            amsgrad=False,
            beta1=group["betas"][0],
            beta2=group["betas"][1],
            lr=group["lr"],
            weight_decay=group["weight_decay"],
            eps=group["eps"],
            maximize=False,
            fused=parameters[0].is_cpu or None,  # elsewhere the fused kernel wants its step counts on the device
        )
