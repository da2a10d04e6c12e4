"""`node` and `node_ple`: dense layers of soft oblivious trees. They differ only in their search spaces."""

from torch import Tensor

from automl.models.contract import Params
from automl.models.networks.learner import Examples, Pace
from automl.models.networks.network import Network
from automl.nn import DenseNODE

_START_ROWS = 1024


class NODE(Network):
    def build(self, params: Params) -> None:
        self.trees = DenseNODE(
            self.features.width,
            self.shape.n_outputs,
            n_layers=params["layers"],
            n_trees=max(1, params["trees"] // params["layers"]),
            depth=params["depth"],
            extra_dim=params["extra_dim"],
            max_features=params["max_layer_inputs"] or None,
            dropout=params["dropout"],
            alpha=params["alpha"],
            gate_alpha=params["gate_alpha"],
        )

    def start(self, examples: Examples) -> None:
        self.trees.start(self.features(examples.x[:_START_ROWS]), cutoff=self.params["start_cutoff"])

    def forward(self, x: Tensor) -> Tensor:
        return self.trees(self.features(x))

    def pace(self, name: str) -> Pace:
        if name.endswith("leaves"):  # each tree is a small share of the mean, so its leaves have far to go
            return Pace(rate=self.params["leaf_rate"], decay=1 / self.params["leaf_rate"])
        if name.endswith("scores"):
            return Pace(rate=self.params["selection_rate"], decay=0)
        return Pace(rate=self.params["embedding_rate"]) if name.startswith("features") else Pace(decay=0)
