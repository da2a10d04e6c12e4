"""`boostresnet`: a residual network grown one block at a time, each stage a round of boosting.

Stage t trains block t and a copy of the head on the frozen output of the blocks before it. The changes
of the score from stage to stage are the weak learners, and their sum is the last head's score.
"""

import math
from copy import deepcopy
from itertools import pairwise

import torch
from torch import Tensor, nn

from automl.models.contract import Params
from automl.models.networks.devices import seeded
from automl.models.networks.learner import Examples, Learner, Pace, task_losses
from automl.models.networks.network import Network, checkpoints, in_batches
from automl.models.networks.trainer import Trainer
from automl.models.watch import Watch
from automl.nn import ResidualBlock

_TANGENT_FROM = 10.0
_WEAK_STAGES = 2  # in a row end the growth
_FINE_TUNING_RATE = 0.1


def exponential_losses(scores: Tensor, y: Tensor) -> Tensor:
    """AdaBoost's loss for each row. Far on the wrong side it follows its tangent, and cannot overflow."""
    if scores.shape[1] == 1:
        return _tame_exp(scores[:, 0] * (1 - 2 * y))
    return _tame_exp(scores - scores.gather(1, y[:, None])).sum(1) - 1  # the true class adds exp(0)


def _tame_exp(t: Tensor) -> Tensor:
    return t.clamp(max=_TANGENT_FROM).exp() * (1 + (t - _TANGENT_FROM).relu())


def edge(loss_before: float, loss_after: float) -> float:
    """The edge over guessing of a weak learner that changes the loss so, by AdaBoost's bound."""
    return math.sqrt(1 - (loss_after / loss_before) ** 2) if 0 <= loss_after < loss_before else 0.0


def has_lost_its_edge(losses: list[float], min_edge: float) -> bool:
    edges = [edge(*pair) for pair in pairwise(losses)][-_WEAK_STAGES:]
    return len(edges) == _WEAK_STAGES and max(edges) < min_edge


class _Stage(Learner):
    """The layers that one stage trains."""

    def __init__(self, network: "BoostResNet", rate: float) -> None:
        super().__init__()
        self.layers, self._rate = nn.Sequential(network.blocks[-1], network.head), rate
        self._losses = network.losses

    def forward(self, h: Tensor) -> Tensor:
        return self.layers(h)

    def losses(self, scores: Tensor, y: Tensor) -> Tensor:
        return self._losses(scores, y)

    def pace(self, name: str) -> Pace:
        return super().pace(name)._replace(rate=self._rate)


class BoostResNet(Network):
    length = "stages"

    def build(self, params: Params) -> None:
        self.stem = nn.Linear(self.features.width, params["width"])
        self.blocks = nn.Sequential()
        self.head = nn.Linear(params["width"], self.shape.n_outputs)
        nn.init.zeros_(self.head.weight)
        nn.init.zeros_(self.head.bias)
        self._is_exponential = bool(self.shape.n_classes) and params["loss"] == "exponential"
        self._grow()

    def forward(self, x: Tensor) -> Tensor:
        return self.head(self._hidden(x))

    def losses(self, scores: Tensor, y: Tensor) -> Tensor:
        return exponential_losses(scores, y) if self._is_exponential else task_losses(scores, y)

    def link(self, scores: Tensor) -> Tensor:
        return super().link(2 * scores if self._is_exponential else scores)

    def learn(self, examples: Examples, valid_x: Tensor | None, watch: Watch) -> None:
        params, losses = self.params, []
        tuning_seed = int(torch.randint(2**31, ()))  # drawn now, so that discarded stages leave no trace
        watch.begin(patience=params["stages"], checkpoints=checkpoints(params["stages"]))
        self._train(self, examples, params, watch)  # the first stage also trains the layers below its block
        hidden = None
        while True:
            going = watch.step(lambda: self.predict_inputs(valid_x))
            if watch.improved:
                best = deepcopy(self.state_dict())
            losses += [] if watch.loss is None else [watch.loss]
            if not going or has_lost_its_edge(losses, params["min_edge"]):
                break
            hidden = (
                in_batches(self._hidden, examples.x)
                if hidden is None
                else in_batches(self.blocks[-1], hidden)
            )
            self._grow()
            self._train(_Stage(self, params["stage_rate"]), examples._replace(x=hidden), params, watch)
        self.load(best)
        if params["fine_tune"]:
            with seeded(tuning_seed, examples.x.device):
                self._train(
                    self,
                    examples,
                    params | {"learning_rate": params["learning_rate"] * _FINE_TUNING_RATE},
                    watch,
                )

    def load(self, weights: dict[str, Tensor]) -> None:
        n_blocks = len({name.split(".")[1] for name in weights if name.startswith("blocks.")})
        del self.blocks[n_blocks:]
        while len(self.blocks) < n_blocks:
            self._grow()
        super().load(weights)

    def _grow(self) -> None:
        block = ResidualBlock(self.params["width"], dropout=self.params["dropout"])
        self.blocks.append(block.to(self.head.weight.device).eval())

    def _hidden(self, x: Tensor) -> Tensor:
        return self.blocks(self.stem(self.features(x)))

    @staticmethod
    def _train(learner: Learner, examples: Examples, params: Params, watch: Watch) -> None:
        trainer, epochs = Trainer(learner, examples, params), params["epochs"]
        for epoch in range(epochs):
            trainer.epoch(lambda share, done=epoch: watch.tick((done + share) / epochs))  # type: ignore[misc]
        trainer.load(trainer.result())
