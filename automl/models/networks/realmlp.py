"""`realmlp`: an MLP with the defaults of RealMLP-TD. Its large learning rates need its scaling and start."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from automl.models.contract import Params
from automl.models.networks.learner import Examples, Pace, task_losses
from automl.models.networks.network import Network
from automl.models.networks.schedules import flat_cosine
from automl.models.watch import Watch
from automl.nn import BlendedActivation, ScaledLinear, WindowDropout

_ACTIVATIONS = {"relu": functional.relu, "selu": functional.selu, "mish": functional.mish}
_START_ROWS = 4096
_DROPOUT_LEVELS = 16  # the rate falls in steps, since each new rate draws new masks
_REGRESSION_RATE = 5  # the published rates are 0.04 for classes and 0.2 for values


class RealMLP(Network):
    table_deviation = 1.0
    target_range: Tensor

    def build(self, params: Params) -> None:
        by_task = "selu" if self.shape.n_classes else "mish"
        activation = _ACTIVATIONS[by_task if params["activation"] == "auto" else params["activation"]]
        widths = [self.features.width] + [params["width"]] * params["layers"]
        self.input_scale = nn.Parameter(torch.ones(widths[0]), requires_grad=params["input_scale"])
        self.dropout = WindowDropout(params["dropout"])
        self.layers = nn.Sequential()
        for n_in, n_out in pairwise(widths):
            self.layers.extend(
                [ScaledLinear(n_in, n_out), BlendedActivation(n_out, activation), self.dropout]
            )
        self.layers.append(ScaledLinear(widths[-1], self.shape.n_classes or 1))
        self.register_buffer("target_range", torch.zeros(2))
        trained = [
            (name, parameter) for name, parameter in self.named_parameters() if parameter.requires_grad
        ]
        self._decaying = [(p, self._factor(name)) for name, p in trained if not _is_layer_bias(name)]

    def start(self, examples: Examples) -> None:
        h = self.features(examples.x[:_START_ROWS])
        for layer in self.layers:
            if isinstance(layer, ScaledLinear):
                layer.start(h)
            h = layer(h)

    def learn(self, examples: Examples, valid_x: Tensor | None, watch: Watch) -> None:
        self.target_range.copy_(torch.stack(examples.y.aminmax()))
        super().learn(examples, valid_x, watch)

    def forward(self, x: Tensor) -> Tensor:
        return self.layers(self.features(x) * self.input_scale)

    def outputs(self, x: Tensor) -> Tensor:
        out = super().outputs(x)
        return out if self.shape.n_classes else out.clamp(*self.target_range)

    def losses(self, scores: Tensor, y: Tensor) -> Tensor:
        return task_losses(scores, y, smoothing=self.params["label_smoothing"])

    def pace(self, name: str) -> Pace:
        return Pace(self._factor(name) * self._task_rate, decay=0)  # `anneal` does the decay

    @torch.no_grad()
    def anneal(self, progress: float, rate: float) -> None:
        strength = flat_cosine(progress)
        self.dropout.rate = self.params["dropout"] * round(strength * _DROPOUT_LEVELS) / _DROPOUT_LEVELS
        decay = self.params["weight_decay"] * strength * rate * self._task_rate
        parameters, factors = zip(*self._decaying, strict=True)
        torch._foreach_mul_(parameters, [max(0, 1 - decay * factor**2) for factor in factors])

    @property
    def _task_rate(self) -> float:
        return 1 if self.shape.n_classes else _REGRESSION_RATE

    @staticmethod
    def _factor(name: str) -> float:
        if name == "input_scale":
            return 6
        return 0.1 if name.startswith("features.numbers") or name.endswith(("bias", "blend")) else 1


def _is_layer_bias(name: str) -> bool:
    return name.startswith("layers") and name.endswith("bias")
