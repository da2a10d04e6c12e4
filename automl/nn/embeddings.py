"""Embeddings of table columns (Gorishniy, Rubachev and Babenko, 2022).

Each maps (rows, n_features) to (rows, n_features, width).
"""

import math
from collections.abc import Sequence
from itertools import accumulate

import numpy as np
import torch
from torch import Tensor, nn


def uniform_parameter(*shape: int, fan_in: int) -> nn.Parameter:
    """A parameter that starts as those of `nn.Linear` do."""
    return nn.Parameter(torch.empty(shape).uniform_(-(fan_in**-0.5), fan_in**-0.5))


class LinearEmbedding(nn.Module):
    """Each number times a vector, plus a vector, and optionally a ReLU."""

    def __init__(self, n_features: int, width: int = 32, *, relu: bool = True) -> None:
        super().__init__()
        self.width, self.relu = width, relu
        self.weight = uniform_parameter(n_features, width, fan_in=width)
        self.bias = uniform_parameter(n_features, width, fan_in=width)

    def forward(self, x: Tensor) -> Tensor:
        out = torch.addcmul(self.bias, x[..., None], self.weight)
        return out.relu() if self.relu else out


class PiecewiseLinearEmbedding(nn.Module):
    """The piecewise-linear encoding (PLE) of each number, times a matrix of its own.

    It is computed as a lookup in the running sums of the weights, so a row costs the same for any
    `n_bins`. With `residual`, the weights start at zero beside a linear embedding, as in TabM.
    Call `set_edges` once before training; until then the bins divide 0 to 1 evenly.
    """

    starts: Tensor
    spans: Tensor
    first_rows: Tensor
    _frozen_tables: tuple[Tensor, Tensor] | None = None

    def __init__(self, n_features: int, n_bins: int = 48, width: int = 8, *, residual: bool = False) -> None:
        super().__init__()
        self.width = width
        self.weight = uniform_parameter(n_features, n_bins, width, fan_in=n_bins)
        self.bias = uniform_parameter(n_features, 1, width, fan_in=width if residual else n_bins)
        self.slope = uniform_parameter(n_features, 1, width, fan_in=width) if residual else None
        if residual:
            nn.init.zeros_(self.weight)
        self.register_buffer("starts", torch.arange(n_bins).repeat(n_features, 1) / n_bins)
        self.register_buffer("spans", torch.full((n_features, n_bins), 1 / n_bins))
        self.register_buffer("first_rows", torch.arange(n_features)[:, None] * n_bins, persistent=False)

    def set_edges(self, edges: Sequence[np.ndarray]) -> None:
        """Take, for each feature, the edges of at most `n_bins` bins."""
        n_features, n_bins = self.starts.shape
        if len(edges) != n_features or any(not 0 < len(own) <= n_bins + 1 for own in edges):
            raise ValueError(f"Pass {n_features} arrays of 1 to {n_bins + 1} edges each.")
        self.starts.fill_(torch.finfo(self.starts.dtype).max)  # no value reaches an unused bin
        for feature, given in enumerate(edges):
            own = torch.tensor(given).to(self.starts).unique()
            spans = own.diff() if len(own) > 1 else torch.ones_like(own)
            self.starts[feature, : len(spans)], self.spans[feature, : len(spans)] = own[: len(spans)], spans

    @torch.no_grad()
    def start_as_waves(self, frequency: float) -> None:
        """Make each output a cosine of the bin's number, at about `frequency` radians a bin.

        From the usual start, a random walk, gradient descent is slow to tell neighbouring bins apart.
        """
        n_bins = self.weight.shape[1]
        frequencies = frequency * torch.randn_like(self.bias)
        angles = torch.arange(n_bins + 1).to(self.bias)[:, None] * frequencies
        waves = (angles + 2 * math.pi * torch.rand_like(self.bias)).cos()  # (features, edges, width)
        self.weight.copy_(waves.diff(dim=1))
        self.bias.copy_(waves[:, :1])

    def forward(self, x: Tensor) -> Tensor:
        bins = torch.searchsorted(self.starts, x.T.contiguous(), right=True)  # (features, rows)
        rows = bins.sub_(1).clamp_(min=0).add_(self.first_rows).T.flatten()
        starts, spans = (edge.view(-1).index_select(0, rows) for edge in (self.starts, self.spans))
        shares = (x.flatten() - starts) / spans
        tables = self._frozen_tables or self._tables()
        levels, rises = (table.index_select(0, rows) for table in tables)
        return torch.addcmul(levels, rises, shares[:, None]).view(*x.shape, self.width)

    @torch.no_grad()
    def freeze(self) -> None:
        """For weights that will neither change nor move: their running sums cost more than a few rows do."""
        self._frozen_tables = self._tables()

    def _tables(self) -> tuple[Tensor, Tensor]:
        rises: Tensor = self.weight
        levels = rises.cumsum(1) - rises + self.bias  # at the bins' starts
        if self.slope is not None:
            used = self.starts < torch.finfo(self.starts.dtype).max
            levels = torch.addcmul(levels, (self.starts * used)[..., None], self.slope)
            rises = torch.addcmul(rises, self.spans[..., None], self.slope)
        return levels.flatten(0, 1), rises.flatten(0, 1)


class PeriodicEmbedding(nn.Module):
    """Cosines and sines at trained frequencies, then a linear map for each feature (`lite`: one for all)."""

    def __init__(
        self,
        n_features: int,
        n_frequencies: int = 48,
        width: int = 24,
        *,
        sigma: float = 0.01,
        relu: bool = True,
        lite: bool = False,
    ) -> None:
        super().__init__()
        self.width, self.relu = width, relu
        frequencies = torch.empty(n_features, 1, n_frequencies)
        self.frequencies = nn.Parameter(nn.init.trunc_normal_(frequencies, a=-3, b=3) * sigma)
        n_maps, n_waves = 1 if lite else n_features, 2 * n_frequencies
        self.weight = uniform_parameter(n_maps, n_waves, width, fan_in=n_waves)
        self.bias = uniform_parameter(n_maps, 1, width, fan_in=n_waves)

    def forward(self, x: Tensor) -> Tensor:
        angles = (
            2 * math.pi * x.T[..., None]
        ).contiguous() * self.frequencies  # (features, rows, frequencies)
        out = torch.cat([angles.cos(), angles.sin()], 2) @ self.weight + self.bias
        return (out.relu() if self.relu else out).transpose(0, 1)


class CosineEmbedding(nn.Module):
    """Each number beside cosines of it at trained frequencies and phases.

    With `n_frequencies`, a linear map mixes that many cosines down to `width - 1`: RealMLP's PBLD.
    Without, the next layer reads the cosines themselves, which is the cheapest periodic embedding.
    """

    def __init__(
        self, n_features: int, width: int = 4, *, sigma: float = 0.1, n_frequencies: int = 0
    ) -> None:
        super().__init__()
        self.width = width
        n_waves = n_frequencies or width - 1
        self.frequencies = nn.Parameter(torch.randn(n_features, n_waves, 1) * sigma)
        self.phases = nn.Parameter(torch.empty(n_features, n_waves, 1).uniform_(-math.pi, math.pi))
        self.weight = self.bias = None
        if n_frequencies:
            self.weight = uniform_parameter(n_features, width - 1, n_waves, fan_in=n_waves)
            self.bias = uniform_parameter(n_features, width - 1, 1, fan_in=n_waves)

    def forward(self, x: Tensor) -> Tensor:
        columns = x.T.contiguous()[:, None]  # (features, 1, rows): long inner loops
        waves = torch.addcmul(self.phases, 2 * math.pi * columns, self.frequencies).cos()
        if self.weight is not None and self.bias is not None:
            waves = torch.baddbmm(self.bias, self.weight, waves)
        return torch.cat([columns, waves.to(x.dtype)], 1).permute(2, 0, 1)


class CategoryEmbedding(nn.Module):
    """A table for each column of integer codes, all in one parameter."""

    first_rows: Tensor

    def __init__(self, n_levels: Sequence[int], width: int = 8, *, deviation: float | None = None) -> None:
        super().__init__()
        self.width = width
        deviation = width**-0.5 if deviation is None else deviation
        self.weight = nn.Parameter(torch.randn(sum(n_levels), width) * deviation)
        self.register_buffer("first_rows", torch.tensor([0, *accumulate(n_levels)][:-1]), persistent=False)

    def forward(self, codes: Tensor) -> Tensor:
        return self.weight.index_select(0, (codes + self.first_rows).flatten()).view(*codes.shape, self.width)
