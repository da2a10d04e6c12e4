"""`mlp`: layers of one width, on embedded columns."""

from itertools import pairwise

from torch import Tensor, nn

from automl.models.contract import Params
from automl.models.networks.network import Network
from automl.nn import DropoutReLU, WindowDropout

_SMOOTH = {"silu": nn.SiLU, "gelu": nn.GELU}


class MLP(Network):
    def build(self, params: Params) -> None:
        widths = [self.features.width] + [params["width"]] * params["layers"]
        self.layers = nn.Sequential()
        for n_in, n_out in pairwise(widths):
            self.layers.append(nn.Linear(n_in, n_out, bias=not params["batch_norm"]))
            if params["batch_norm"]:
                self.layers.append(nn.BatchNorm1d(n_out))
            if params["activation"] == "relu":
                self.layers.append(DropoutReLU(params["dropout"]))
            else:
                self.layers.extend([_SMOOTH[params["activation"]](), WindowDropout(params["dropout"])])
        self.layers.append(nn.Linear(widths[-1], self.shape.n_outputs))

    def forward(self, x: Tensor) -> Tensor:
        return self.layers(self.features(x))
