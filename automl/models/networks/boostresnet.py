"""`boostresnet`: a residual network grown one block at a time, each stage a round of boosting.

Stage t trains block t and a copy of the head on the frozen output of the blocks before it. The changes
of the score from stage to stage are the weak learners, and their sum is the last head's score.
The watch sees every epoch, so that a stage which overfits is cut back too.
"""

import math
from collections.abc import Callable, Iterator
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
_FINE_TUNING_RATE, _FINE_TUNING_EPOCHS = 0.1, 0.25  # shares of those of the growth
_MAX_CACHED = 2**26  # values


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


def stage_ends(epochs: int, stages: int) -> list[int]:
    """The last epoch of each stage. The first trains more layers, and gets two shares of the epochs.

    >>> stage_ends(32, 3), stage_ends(2, 9)
    ([16, 24, 32], [1, 2])
    """
    return sorted({max(1, epochs * (stage + 2) // (stages + 1)) for stage in range(stages)})


class _Stage(Learner):
    """The newest block and the head. They read `below(x)`, which they cannot change."""

    def __init__(self, network: BoostResNet, below: Callable[[Tensor], Tensor]) -> None:
        super().__init__()
        self.layers = nn.Sequential(network.blocks[-1], network.head)
        self._below, self._losses, self._rate = below, network.losses, network.params["stage_rate"]

    def forward(self, x: Tensor) -> Tensor:
        with torch.no_grad():
            h = self._below(x)
        return self.layers(h)

    def losses(self, scores: Tensor, y: Tensor) -> Tensor:
        return self._losses(scores, y)

    def pace(self, name: str) -> Pace:
        return super().pace(name)._replace(rate=self._rate)


class BoostResNet(Network):
    def build(self, params: Params) -> None:
        self.stem = nn.Linear(self.features.width, params["width"])
        self.blocks = nn.Sequential()
        self.head = nn.Linear(params["width"], self.shape.n_outputs)
        nn.init.zeros_(self.head.weight)
        nn.init.zeros_(self.head.bias)
        self._is_exponential = bool(self.shape.n_classes) and params["loss"] == "exponential"
        self._grow()

    def forward(self, x: Tensor) -> Tensor:
        return self.head(self.blocks(self.stem(self.features(x))))

    def losses(self, scores: Tensor, y: Tensor) -> Tensor:
        return exponential_losses(scores, y) if self._is_exponential else task_losses(scores, y)

    def link(self, scores: Tensor) -> Tensor:
        return super().link(2 * scores if self._is_exponential else scores)

    def learn(self, examples: Examples, valid_x: Tensor | None, watch: Watch) -> None:
        params, ends = self.params, stage_ends(self.params["epochs"], self.params["stages"])
        tuning_seed = int(torch.randint(2**31, ()))  # drawn now, so that discarded stages leave no trace
        self.begin(watch, [ends[stage - 1] for stage in checkpoints(len(ends))], most_looks=ends[-1])
        losses: list[float] = []
        for end, (stage, seen) in zip(ends, self._stages(examples, watch), strict=False):
            trainer, going = Trainer(stage, seen, params | {"epochs": end - watch.done}), True
            while going and watch.done < end:
                trainer.epoch(watch.tick)
                with trainer.as_if_ended():
                    going = watch.step(lambda: self.predict_inputs(valid_x))
                    if watch.improved:
                        best = deepcopy(self.state_dict())
            trainer.load(trainer.result())
            losses += [] if watch.loss is None else [watch.loss]
            if not going or has_lost_its_edge(losses, params["min_edge"]):
                break
        self.load(best)
        if params["fine_tune"]:
            with seeded(tuning_seed, examples.x.device):
                self._fine_tune(examples, math.ceil(watch.best_step * _FINE_TUNING_EPOCHS), watch)

    def _fine_tune(self, examples: Examples, epochs: int, watch: Watch) -> None:
        rate = self.params["learning_rate"] * _FINE_TUNING_RATE
        trainer = Trainer(self, examples, self.params | {"epochs": epochs, "learning_rate": rate})
        for _ in range(epochs):
            trainer.epoch(lambda share: watch.check_deadline())
        trainer.load(trainer.result())
        watch.best_prediction = None  # it came before the tuning

    def _stages(self, examples: Examples, watch: Watch) -> Iterator[tuple[Learner, Examples]]:
        """What each stage trains, and on what. Frozen blocks run once, if their output fits in memory."""
        yield self, examples  # the first stage also trains the layers below its block
        h, newly_frozen = examples.x, nn.Sequential(self.features, self.stem, self.blocks[0])
        while True:
            self._grow()
            if len(h) * self.params["width"] > _MAX_CACHED:
                yield _Stage(self, lambda x: self.blocks[:-1](self.stem(self.features(x)))), examples
                continue
            h = in_batches(newly_frozen, h, watch.check_deadline)
            yield _Stage(self, lambda h: h), examples._replace(x=h)
            newly_frozen = nn.Sequential(self.blocks[-1])

    def load(self, weights: dict[str, Tensor]) -> None:
        n_blocks = len({name.split(".")[1] for name in weights if name.startswith("blocks.")})
        del self.blocks[n_blocks:]
        while len(self.blocks) < n_blocks:
            self._grow()
        super().load(weights)

    def _grow(self) -> None:
        block = ResidualBlock(self.params["width"], dropout=self.params["dropout"])
        self.blocks.append(block.to(self.head.weight.device).eval())

    @classmethod
    def fewest_epochs(cls, params: Params) -> int:
        return max(super().fewest_epochs(params), params["stages"] + 1)
