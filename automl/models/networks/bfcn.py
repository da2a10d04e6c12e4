"""`bfcn`: a fully connected network whose exits are trained as a boosted sum."""

from torch import Tensor

from automl.models.contract import Params
from automl.models.networks.learner import Examples, task_losses
from automl.models.networks.network import Network
from automl.models.watch import Watch
from automl.nn import BoostedExits

_CALIBRATION_ROWS = 8192


class BFCN(Network):
    def build(self, params: Params) -> None:
        self.exits = BoostedExits(
            self.features.width,
            self.shape.n_outputs,
            n_exits=params["stages"],
            width=params["width"],
            reweight=params["reweight"],
            dropout=params["dropout"],
            rescale=params["rescale_gradients"],
        )

    def forward(self, x: Tensor) -> Tensor:
        return self.exits(self.features(x)).transpose(1, 2)

    def losses(self, scores: Tensor, y: Tensor) -> Tensor:
        return task_losses(scores, y).sum(1)

    def learn(self, examples: Examples, valid_x: Tensor | None, watch: Watch) -> None:
        super().learn(examples, valid_x, watch)
        if self.params["exit_ratio"] and self.shape.n_classes:  # a regression has no confidence to go by
            sample = examples.x[:: max(1, len(examples.x) // _CALIBRATION_ROWS)]
            self.exits.calibrate(self.features(sample), self.params["exit_ratio"])
            watch.best_prediction = None  # it came from the last exit

    def outputs(self, x: Tensor) -> Tensor:
        if self.exits.thresholds.isfinite().any():
            return self.link(self.exits.exit_early(self.features(x)))
        return self.link(self(x)[..., -1])
