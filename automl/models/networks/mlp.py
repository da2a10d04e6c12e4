"""`mlp`: layers of one width with ReLUs, on embedded columns."""

from itertools import pairwise

from torch import Tensor, nn

from automl.models.contract import Params
from automl.models.networks.network import Network
from automl.nn import DropoutReLU, WindowDropout

_SMOOTH = {"silu": nn.SiLU, "gelu": nn.GELU}


def _activation(name: str, dropout: float) -> list[nn.Module]:
    return [DropoutReLU(dropout)] if name == "relu" else [_SMOOTH[name](), WindowDropout(dropout)]


class MLP(Network):
    def build(self, params: Params) -> None:
        widths = [self.features.width] + [params["width"]] * params["layers"]
        self.layers = nn.Sequential()
        for n_in, n_out in pairwise(widths):
            self.layers.extend(
                [nn.Linear(n_in, n_out), *_activation(params["activation"], params["dropout"])]
            )
        self.layers.append(nn.Linear(widths[-1], self.shape.n_outputs))

    def forward(self, x: Tensor) -> Tensor:
        return self.layers(self.features(x))
