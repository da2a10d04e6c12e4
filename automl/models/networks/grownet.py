"""`grownet`: gradient boosting of shallow networks, with corrective steps (Badirli et al., 2020)."""

from copy import deepcopy

import torch
from torch import Tensor, nn
from torch.nn import functional

from automl.models.contract import Params
from automl.models.networks.learner import Examples, Learner
from automl.models.networks.network import checkpoints
from automl.models.networks.parts import Architecture, train_stage
from automl.models.watch import Watch

_LEAST_CURVATURE = 1e-4
_HALVING_STAGES, _PATIENCE = 15, 4
_CHECKPOINT_SPAN = 8  # stages: the same for all trials, whatever their length
_UPDATES_A_PASS, _SMALLEST_BATCH, _LARGEST_BATCH = 64, 32, 2048
_COST_POWER = 1.7  # a corrective step runs every learner so far


def newton_targets(scores: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
    """The step that would minimise each score's loss, and that loss's curvature."""
    if y.is_floating_point():
        return y[:, None] - scores, torch.ones_like(scores)
    if scores.shape[1] == 1:
        proba, truth = scores.sigmoid(), y[:, None]
    else:
        proba, truth = scores.softmax(1), torch.zeros_like(scores).scatter_(1, y[:, None], 1)
    curvature = (proba * (1 - proba)).clamp(min=_LEAST_CURVATURE)
    return (truth - proba) / curvature, curvature


class _WeakLearner(nn.Module):
    def __init__(self, n_inputs: int, width: int, n_outputs: int, *, first: bool) -> None:
        super().__init__()
        self.body = nn.Sequential(
            nn.Identity() if first else nn.BatchNorm1d(n_inputs + width),
            nn.Linear(n_inputs if first else n_inputs + width, width),
            nn.LeakyReLU(0.1),
            nn.BatchNorm1d(width),
            nn.Linear(width, width),
        )
        self.head = nn.Linear(width, n_outputs)
        for parameter in self.head.parameters():  # so that adding a learner changes no prediction
            nn.init.zeros_(parameter)

    def forward(self, h: Tensor) -> tuple[Tensor, Tensor]:
        hidden = self.body(h)
        return self.head(hidden.relu()), hidden


class FitStep(Learner):
    """The newest learner alone, regressed on the Newton step of those before it."""

    def __init__(self, network: GrowNet) -> None:
        super().__init__()
        self.newest, self._boost = network.learners[-1], network.boost.item()
        self._before = lambda x: network.through(x, len(network.learners) - 1)

    def objective(self, batch: Examples, *, bfloat16: bool = False) -> Tensor:
        with torch.no_grad():
            scores, h = self._before(batch.x)
            targets, curvature = newton_targets(scores, batch.y)
        return batch.mean(curvature * (self._boost * self.newest(h)[0] - targets).square())


class GrowNet(Architecture):
    length = "stages"
    scheduled = False
    prior: Tensor

    def build(self, params: Params) -> None:
        self.learners, self.boost = nn.ModuleList(), nn.Parameter(torch.ones(()))
        self.register_buffer("prior", torch.zeros(self.shape.n_outputs))

    def start(self, examples: Examples) -> None:
        if n_classes := self.shape.n_classes:  # a regression target is centred already
            logs = (torch.bincount(examples.y, examples.weight, n_classes) + 0.5).log()
            self.prior.copy_(logs.diff() if n_classes == 2 else functional.log_softmax(logs, 0))

    def through(self, x: Tensor, n_learners: int) -> tuple[Tensor, Tensor]:
        """The scores of the first learners, and the input of the next."""
        h = embedded = self.features(x)
        total = x.new_zeros(len(x), 1)
        for learner in list(self.learners)[:n_learners]:
            change, hidden = learner(h)
            total, h = total + change, torch.cat([embedded, hidden], 1)
        return self.prior + self.boost * total, h

    def forward(self, x: Tensor) -> Tensor:
        return self.through(x, len(self.learners))[0]

    def learn(self, examples: Examples, valid_x: Tensor | None, watch: Watch) -> None:
        seen = len(examples.x) * self.params["epoch_share"]
        size = min(max(int(seen / _UPDATES_A_PASS), _SMALLEST_BATCH), _LARGEST_BATCH)
        params = self.params | {"batch_size": self.params["batch_size"] or size}
        watch.begin(patience=_PATIENCE, checkpoints=checkpoints(_CHECKPOINT_SPAN))
        watch.cost_power, going = _COST_POWER, True
        while going:
            rate = params["learning_rate"] / 2 ** (len(self.learners) // _HALVING_STAGES)
            self.grow()
            train_stage(
                FitStep(self), examples, params | {"learning_rate": rate}, lambda s: watch.tick(s / 3)
            )
            if len(self.learners) > 1:
                gently = params | {"learning_rate": rate / (2 if self.shape.n_classes else 3)}
                train_stage(self, examples, gently, lambda share: watch.tick((1 + 2 * share) / 3))
            going = watch.step(lambda: self.predict_inputs(valid_x))
            if watch.improved:  # all of it: later corrective steps change the earlier learners
                best = deepcopy(self.state_dict())
        self.load(best)

    def grow(self) -> None:
        sizes = self.features.width, self.params["width"], self.shape.n_outputs
        self.learners.append(_WeakLearner(*sizes, first=not self.learners).to(self.prior.device).eval())

    def load(self, weights: dict[str, Tensor]) -> None:
        del self.learners[:]
        for _ in range(sum(name.endswith("head.bias") for name in weights)):
            self.grow()
        super().load(weights)

    @classmethod
    def shorten(cls, params: Params, share: float) -> Params | None:
        """As other networks, with stages for epochs."""
        shorter = super().shorten(params | {"epochs": params["stages"]}, share)
        return shorter and shorter | {"stages": shorter["epochs"], "epochs": params["epochs"]}
