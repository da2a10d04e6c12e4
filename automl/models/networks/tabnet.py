"""`tabnet`: decision steps that each attend to a sparse choice of columns (Arik and Pfister, 2021)."""

import math
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from automl.models.contract import Params
from automl.models.networks.network import in_batches
from automl.models.networks.parts import Architecture, PerColumn
from automl.nn import entmax
from automl.nn.norms import GhostBatchNorm


def _linear(n_in: int, n_out: int) -> nn.Linear:
    return nn.Linear(n_in, n_out, bias=False)


class _FeatureTransformer(nn.Module):
    """Gated linear units: first on weights that all steps share, then on its own."""

    def __init__(self, width: int, params: Params) -> None:
        super().__init__()
        self.own = nn.ModuleList(_linear(width, 2 * width) for _ in range(params["own_layers"]))
        n_layers = params["shared_layers"] + params["own_layers"]
        self.norms = nn.ModuleList(GhostBatchNorm(2 * width) for _ in range(n_layers))

    def forward(self, h: Tensor, shared: nn.ModuleList) -> Tensor:
        for depth, (linear, norm) in enumerate(zip([*shared, *self.own], self.norms, strict=True)):
            gated = functional.glu(norm(linear(h)))
            h = (h + gated) * math.sqrt(0.5) if depth else gated
        return h


class TabNet(Architecture):
    def build(self, params: Params) -> None:
        width, n_steps = params["width"], params["steps"]  # of the decision, and of the attention
        self.norm, self.per_column = nn.BatchNorm1d(self.features.width), PerColumn(self.features)
        n_inputs = [self.features.width] + [2 * width] * (params["shared_layers"] - 1)
        self.shared = nn.ModuleList(_linear(n_in, 4 * width) for n_in in n_inputs)
        self.transformers = nn.ModuleList(_FeatureTransformer(2 * width, params) for _ in range(n_steps + 1))
        self.attentions = nn.ModuleList(
            nn.Sequential(_linear(width, self.n_columns), GhostBatchNorm(self.n_columns))
            for _ in range(n_steps)
        )
        for name, scale in self.attentions.named_parameters():
            if name.endswith("1.weight"):  # a column that a sparse mask shuts out at once gets no gradient
                nn.init.constant_(scale, params["start_sharpness"])
        self.head = nn.Linear(width, self.shape.n_outputs)

    def steps(self, x: Tensor) -> Iterator[tuple[Tensor, Tensor]]:
        """Each step's mask (rows, columns) and decision (rows, width)."""
        h, prior = self.norm(self.features(x)), torch.ones_like(x)
        first, *others = self.transformers
        attended = first(h, self.shared).chunk(2, 1)[1]
        for attention, transformer in zip(self.attentions, others, strict=True):
            mask = entmax((prior * attention(attended)).T.contiguous(), self.params["alpha"]).T
            prior = prior * (self.params["gamma"] - mask)
            decision, attended = transformer(self.per_column(mask) * h, self.shared).chunk(2, 1)
            yield mask, decision.relu()

    def penalised(self, x: Tensor) -> tuple[Tensor, Tensor]:
        masks, decisions = (torch.stack(own) for own in zip(*self.steps(x), strict=True))
        entropy = -(masks * (masks + 1e-15).log()).sum(2).mean()
        return self.head(decisions.sum(0)), self.params["sparsity"] * entropy

    def importance(self, x: np.ndarray) -> np.ndarray:
        """(rows, the input stage's columns): the masks, weighed by the size of their steps' decisions."""

        def weighed(batch: Tensor) -> Tensor:
            return torch.stack([mask * decision.sum(1, True) for mask, decision in self.steps(batch)]).sum(0)

        return in_batches(weighed, self.inputs(x)).numpy()
