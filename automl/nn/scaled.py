"""The layers of RealMLP (Holzmüller, Grinsztajn and Steinwart, 2024)."""

from collections.abc import Callable

import torch
from torch import Tensor, nn


class ScaledLinear(nn.Module):
    """`h W / sqrt(in_features) + c`, whose weights stay near 1 at any width. Call `start` before training."""

    def __init__(self, in_features: int, out_features: int) -> None:
        super().__init__()
        self.gain = in_features**-0.5
        self.weight = nn.Parameter(torch.randn(in_features, out_features))
        self.bias = nn.Parameter(torch.zeros(out_features))

    def forward(self, h: Tensor) -> Tensor:
        return torch.addmm(self.bias, h, self.weight * self.gain)

    @torch.no_grad()
    def start(self, h: Tensor) -> None:
        """Give each unit deviation 1 on the rows `h`, and put its zero at a blend of five of them."""
        z = h @ self.weight * self.gain  # (rows, units)
        deviation = z.std(0, correction=0)
        deviation = torch.where(deviation > 1e-4, deviation, 1)  # a constant unit cannot be spread
        self.weight.div_(deviation)
        picked = z.gather(0, torch.randint(len(z), (5, z.shape[1]), device=z.device)) / deviation
        blend = torch.empty_like(picked).exponential_()
        self.bias.copy_(-(picked * blend).sum(0) / blend.sum(0))


class BlendedActivation(nn.Module):
    """`z + g (activation(z) - z)`, with g trained for each unit from 1."""

    def __init__(self, width: int, activation: Callable[[Tensor], Tensor]) -> None:
        super().__init__()
        self.activation = activation
        self.blend = nn.Parameter(torch.ones(width))

    def forward(self, z: Tensor) -> Tensor:
        return torch.addcmul(z, self.activation(z) - z, self.blend.to(z.dtype))
