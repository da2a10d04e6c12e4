"""`tabm`: several MLPs that share almost all their weights, trained at once and averaged."""

from itertools import pairwise

import torch
from torch import Tensor, nn

from automl.models.contract import Params
from automl.models.networks.network import Network
from automl.nn import DropoutReLU, SeparateLinear, SharedLinear


class TabM(Network):
    def build(self, params: Params) -> None:
        n_members, is_mini = params["members"], params["variant"] == "mini"
        widths = [self.features.width] + [params["width"]] * params["layers"]
        self.layers = nn.Sequential()
        for n_in, n_out in pairwise(widths):
            linear = nn.Linear(n_in, n_out) if is_mini else SharedLinear(n_in, n_out, n_members)
            self.layers.extend([linear, DropoutReLU(params["dropout"])])
        self.layers.append(SeparateLinear(widths[-1], self.shape.n_outputs, n_members))

        # Members differ at first only in how they weigh each of the table's columns.
        draws = torch.randn(n_members, 1, len(self.features.widths))
        draws = draws if self.features.numbers else draws.sign()
        scales = nn.Parameter(draws.repeat_interleave(torch.tensor(self.features.widths), dim=2))
        self.in_scales = scales if is_mini else None
        if not is_mini:
            self.layers[0].in_scales = scales

    def forward(self, x: Tensor) -> Tensor:
        h = self.features(x)
        return self.layers(h if self.in_scales is None else h * self.in_scales).permute(1, 2, 0)
