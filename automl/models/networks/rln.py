"""`rln`: an MLP that learns a penalty for each weight of its first layer (Shavitt and Segal, 2018)."""

import torch
from torch import Tensor, nn

from automl.models.contract import Params
from automl.models.networks.learner import Pace
from automl.models.networks.parts import Architecture, relu_layers


def hidden_widths(n_inputs: int, n_layers: int) -> list[int]:
    """
    >>> hidden_widths(54, 4)
    [20, 7, 3]
    """
    return [round(n_inputs ** ((n_layers - layer) / n_layers)) for layer in range(1, n_layers)]


class LearntPenalty:
    """Shrinks weights after each update. A penalty falls where the update undid its last shrinking."""

    def __init__(self, weights: Tensor, *, mean: float, rate: float, norm: int) -> None:
        self._mean, self._rate, self._norm = mean, rate, norm
        self.logs = torch.full_like(weights, mean)
        self._before, self._shrunk = weights.clone(), torch.zeros_like(weights)

    def adapt(self, weights: Tensor) -> None:
        self.logs.addcmul_(weights - self._before, self._shrunk, value=-self._rate)
        self.logs += self._mean - self.logs.mean()

    def shrink(self, weights: Tensor) -> None:
        slopes = weights.sign() if self._norm == 1 else 2 * weights
        to_zero = torch.where(weights == 0, torch.inf, weights / slopes)
        self.logs = self.logs.minimum(to_zero.log())
        # The second minimum is for rounding; the cap keeps the unbounded penalty of a zero finite.
        self._shrunk = slopes * self.logs.clamp(max=0).exp().minimum(to_zero)
        self._before.copy_(weights.sub_(self._shrunk))


class RLN(Architecture):
    def build(self, params: Params) -> None:
        hidden = [
            max(params["min_width"], own) for own in hidden_widths(self.features.width, params["layers"])
        ]
        self.layers = relu_layers([self.features.width, *hidden], self.shape.n_outputs)
        self._weights = [weights for weights in self.layers.parameters() if weights.dim() == 2]
        for weights in self._weights:
            nn.init.xavier_normal_(weights)
        self._penalty: LearntPenalty | None = None

    def forward(self, x: Tensor) -> Tensor:
        return self.layers(self.features(x))

    def anneal(self, progress: float, rate: float) -> None:
        weights, params = self._weights[0].detach(), self.params
        if self._penalty is None:  # no step has been taken yet
            self._penalty = LearntPenalty(
                weights, mean=params["mean_log_penalty"], rate=params["penalty_rate"], norm=params["norm"]
            )
        else:
            self._penalty.adapt(weights)
            self._penalty.shrink(weights)

    def pace(self, name: str) -> Pace:
        return Pace(decay=0) if name == "layers.0.weight" else super().pace(name)
