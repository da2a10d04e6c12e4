"""Layers for several networks that are trained as one (TabM; Gorishniy, Kotelnikov and Babenko, 2024).

Activations are (members, rows, features).
"""

import torch
from torch import Tensor, nn

from automl.nn.embeddings import uniform_parameter
from automl.nn.products import product_dtype


class SharedLinear(nn.Module):
    """Member j is a linear layer with weights diag(r_j) W diag(s_j) and a bias of its own.

    The input may also be (rows, in_features), the same for every member.
    """

    def __init__(self, in_features: int, out_features: int, n_members: int) -> None:
        super().__init__()
        self.weight = uniform_parameter(in_features, out_features, fan_in=in_features)
        self.in_scales = nn.Parameter(torch.ones(n_members, 1, in_features))
        self.out_scales = nn.Parameter(torch.ones(n_members, 1, out_features))
        bias = uniform_parameter(out_features, fan_in=in_features)
        self.bias = nn.Parameter(bias.detach().repeat(n_members, 1, 1))

    def forward(self, h: Tensor) -> Tensor:
        dtype = product_dtype(h)  # scaling in float32 would widen every activation again
        n_in, n_out = self.weight.shape
        if h.shape[-2] * (n_in + n_out) > 3 * n_in * n_out:  # then the weights are cheaper to scale
            weights = self.in_scales.mT * self.weight * self.out_scales  # (members, in, out)
            return torch.baddbmm(self.bias, h.to(dtype).expand(len(weights), -1, -1), weights)
        product = (h.to(dtype) * self.in_scales.to(dtype)) @ self.weight
        return torch.addcmul(self.bias.to(dtype), product, self.out_scales.to(dtype))


class SeparateLinear(nn.Module):
    """One independent linear layer for each member."""

    def __init__(self, in_features: int, out_features: int, n_members: int) -> None:
        super().__init__()
        self.weight = uniform_parameter(n_members, in_features, out_features, fan_in=in_features)
        self.bias = uniform_parameter(n_members, 1, out_features, fan_in=in_features)

    def forward(self, h: Tensor) -> Tensor:
        return torch.baddbmm(self.bias, h, self.weight)
