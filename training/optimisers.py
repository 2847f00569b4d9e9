"""The optimisers that a schedule can name."""

from typing import Any, Literal

import torch
from torch import Tensor, nn

Name = Literal["adamw", "muon"]

_MOMENTUM = 0.95
# A quintic that, applied five times, takes every singular value of a matrix near to 1 (Jordan et al. 2024).
_QUINTIC = (3.4445, -4.775, 2.0315)
# The root mean square of a typical AdamW update, so that one rate serves both optimisers.
_UPDATE_SIZE = 0.2


def make_optimisers(
    name: Name, network: nn.Module, learning_rate: float, weight_decay: float
) -> list[torch.optim.Optimizer]:
    parameters = list(network.parameters())
    if name == "adamw":
        return [torch.optim.AdamW(parameters, learning_rate, weight_decay=weight_decay, foreach=True)]
    inner, rest = [p for p in parameters if _is_inner(p)], [p for p in parameters if not _is_inner(p)]
    return [
        Muon(inner, {"lr": learning_rate, "weight_decay": weight_decay}),
        torch.optim.AdamW(rest, learning_rate, betas=(0.9, 0.99), weight_decay=0, foreach=True),
    ]


class Muon(torch.optim.Optimizer):
    """Nesterov momentum, orthogonalised. Unlike torch's own, it takes convolution kernels."""

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for kernel in group["params"]:
                if kernel.grad is None:
                    continue
                momentum = self.state[kernel].setdefault("momentum", torch.zeros_like(kernel))
                momentum.lerp_(kernel.grad, 1 - _MOMENTUM)
                update = orthogonalised(kernel.grad.lerp(momentum, _MOMENTUM).flatten(1))
                size = _UPDATE_SIZE * max(update.shape) ** 0.5
                kernel.mul_(1 - group["lr"] * group["weight_decay"])
                kernel.sub_(update.reshape(kernel.shape), alpha=group["lr"] * size)


def orthogonalised(matrix: Tensor) -> Tensor:
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalised(matrix.T).T
    a, b, c = _QUINTIC
    matrix = matrix / (matrix.norm() + 1e-7)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = a * matrix + (b * gram + c * gram @ gram) @ matrix
    return matrix


def _is_inner(parameter: Tensor) -> bool:
    """A convolution kernel between two hidden layers."""
    return parameter.ndim > 2 and min(parameter.shape[:2]) >= 4
