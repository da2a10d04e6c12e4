"""`stg`: an MLP behind a noisy gate on each column, which learns to shut (Yamada et al., 2020)."""

from itertools import pairwise

import torch
from torch import Tensor, nn

from automl.models.contract import Params
from automl.models.networks.learner import Pace
from automl.models.networks.parts import Architecture, PerColumn


class StochasticGates(nn.Module):
    def __init__(self, n_columns: int, *, sigma: float = 0.5) -> None:
        super().__init__()
        self._sigma, self.means = sigma, nn.Parameter(torch.randn(n_columns) * 0.01)

    def forward(self) -> Tensor:
        """(columns,) from 0 to 1. Out of training, the selected columns are those above 0."""
        noise = self._sigma * torch.randn_like(self.means) if self.training else 0
        return (self.means + 0.5 + noise).clamp(0, 1)

    def open_share(self) -> Tensor:
        """As expected in training."""
        return torch.special.ndtr((self.means + 0.5) / self._sigma).mean()


class STG(Architecture):
    def build(self, params: Params) -> None:
        self.gates = StochasticGates(self.n_columns, sigma=params["gate_noise"])
        self.per_column, self.layers = PerColumn(self.features), nn.Sequential()
        widths = [self.features.width, *map(int, params["widths"].split("/"))]
        for n_in, n_out in pairwise(widths):
            self.layers.extend([nn.Linear(n_in, n_out), nn.Tanh()])
        self.layers.append(nn.Linear(widths[-1], self.shape.n_outputs))

    def penalised(self, x: Tensor) -> tuple[Tensor, Tensor]:
        scores = self.layers(self.features(x) * self.per_column(self.gates()))
        return scores, self.params["gate_penalty"] * self.gates.open_share()

    def pace(self, name: str) -> Pace:
        return Pace(self.params["gate_rate"], decay=0) if name == "gates.means" else super().pace(name)
