"""`nam`: a sum of one small network for each column (Agarwal et al., 2021)."""

from itertools import pairwise

import torch
from torch import Tensor, nn

from automl.models.contract import Params
from automl.models.networks.learner import Pace
from automl.models.networks.parts import OwnEmbeddings
from automl.nn import CategoryEmbedding, DropoutReLU, SeparateLinear, WindowDropout

_NARROWEST = 8


class ExU(nn.Module):
    """Steep ramps from 0 to 1, which can learn jumps: (columns, rows, 1) to (columns, rows, units)."""

    def __init__(self, n_columns: int, n_units: int) -> None:
        super().__init__()
        log_slopes, centres = nn.init.trunc_normal_(torch.empty(2, n_columns, 1, n_units))
        self.log_scales, self.bias = nn.Parameter(4 + log_slopes / 2), nn.Parameter(centres.clone())

    def forward(self, x: Tensor) -> Tensor:
        return ((x - self.bias) * self.log_scales.exp()).clamp(0, 1)


class NAM(OwnEmbeddings):
    """A flag's or a category's network is a table, since any function of so few values is one."""

    def build(self, params: Params) -> None:
        layout, n_outputs = self.inputs.layout, self.shape.n_outputs
        n_numbers, dropout = layout.n_numbers, params["dropout"]
        width = min(params["width"], max(_NARROWEST, params["max_inputs"] // max(n_numbers, 1)))
        self.shapes = nn.Sequential()
        if params["units"] == "exu":
            widths = [4 * width]
            self.shapes.extend([ExU(n_numbers, widths[0]), WindowDropout(dropout)])
        else:
            widths = [1, width, width, width // 2]
            for n_in, n_out in pairwise(widths):
                self.shapes.extend([SeparateLinear(n_in, n_out, n_numbers), DropoutReLU(dropout)])
        self.shapes.append(SeparateLinear(widths[-1], n_outputs, n_numbers))
        n_levels = [2] * layout.n_flags + list(layout.n_levels)
        self.tables = CategoryEmbedding(n_levels, n_outputs, deviation=0) if n_levels else None
        self.column_dropout = WindowDropout(params["column_dropout"])
        self.bias = nn.Parameter(torch.zeros(n_outputs))

    def terms(self, x: Tensor) -> Tensor:
        """Each column's part of the score, (rows, columns, outputs)."""
        n_numbers = self.inputs.layout.n_numbers
        terms = [self.shapes(x[:, :n_numbers].T[..., None].contiguous()).transpose(0, 1)] if n_numbers else []
        return torch.cat(terms + ([self.tables(x[:, n_numbers:].long())] if self.tables else []), 1)

    def penalised(self, x: Tensor) -> tuple[Tensor, Tensor]:
        terms = self.terms(x)
        kept = self.column_dropout(torch.ones_like(x))[..., None]
        return self.bias + (terms * kept).sum(1), self.params["term_penalty"] * terms.square().mean()

    def pace(self, name: str) -> Pace:
        return Pace(self.params["embedding_rate"]) if name.startswith("tables") else super().pace(name)
