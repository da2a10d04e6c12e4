"""What several of the published architectures have in common."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import ClassVar

import torch
from torch import Tensor, nn

from automl.data.rows import Shape
from automl.models.contract import Params
from automl.models.networks.features import Features
from automl.models.networks.inputs import InputStage
from automl.models.networks.learner import Examples, Learner
from automl.models.networks.network import Network
from automl.models.networks.trainer import Trainer
from automl.nn import DropoutReLU

AS_TOKENS: Params = {"one_hot_levels": 0, "embedding": "none"}  # every category gets a table
_MOST_PRETRAINING_ROWS = 150_000  # counting repeats


class Architecture(Network):
    """A network that may fix how its columns are embedded, and may add a penalty to the task's loss.

    A subclass gives `forward`, or `penalised` if it has a penalty.
    """

    fixed: ClassVar[Params] = {}

    def __init__(self, inputs: InputStage, shape: Shape, params: Params) -> None:
        super().__init__(inputs, shape, {"embedding": "none"} | params | self.fixed)

    def penalised(self, x: Tensor) -> tuple[Tensor, Tensor | float]:
        """The scores, and what to add to their mean loss."""
        return self(x), 0.0

    def forward(self, x: Tensor) -> Tensor:
        return self.penalised(x)[0]

    def objective(self, batch: Examples, *, bfloat16: bool = False) -> Tensor:
        with torch.autocast("cpu", torch.bfloat16, enabled=bfloat16):
            scores, penalty = self.penalised(batch.x)
        return batch.mean(self.losses(scores.float(), batch.y)) + penalty

    def numbers_and_tokens(self, x: Tensor) -> tuple[Tensor, Tensor | None]:
        """Under `AS_TOKENS`: (rows, numbers and flags), and (rows, categories, width) if there are any."""
        tables = self.features.tables
        return x[:, : self.n_numeric], tables(x[:, self.n_numeric :].long()) if tables else None

    @property
    def n_numeric(self) -> int:
        return self.inputs.layout.n_numbers + self.inputs.layout.n_flags

    @property
    def n_columns(self) -> int:
        return len(self.features.widths)


class OwnEmbeddings(Architecture):
    """A network that reads the input stage's numbers and codes itself, so the shared tables stay empty."""

    fixed = AS_TOKENS | {"category_width": 0}
    table_deviation = 0.0


class PerColumn(nn.Module):
    """Repeats a value for each column, (..., columns), over that column's outputs of `Features`."""

    column: Tensor

    def __init__(self, features: Features) -> None:
        super().__init__()
        widths = torch.tensor(features.widths)
        self.register_buffer("column", torch.repeat_interleave(widths), persistent=False)

    def forward(self, values: Tensor) -> Tensor:
        return values if values.shape[-1] == len(self.column) else values.index_select(-1, self.column)


def relu_layers(widths: Sequence[int], n_outputs: int, *, dropout: float = 0.0) -> nn.Sequential:
    """ReLU layers from `widths[0]` inputs through the other widths, and a linear output."""
    layers = nn.Sequential()
    for n_in, n_out in pairwise(widths):
        layers.extend([nn.Linear(n_in, n_out), DropoutReLU(dropout)])
    return layers.append(nn.Linear(widths[-1], n_outputs))


def train_stage(learner: Learner, examples: Examples, params: Params, tick: Callable[[float], None]) -> None:
    """A whole schedule that no validation row judges. `tick` is told the share of it that is done."""
    trainer = Trainer(learner, examples, params | {"epochs": 1, "epoch_share": _passes(params)})
    trainer.epoch(tick)
    trainer.load(trainer.result())


def pretrain(learner: Learner, examples: Examples, params: Params, pause: Callable[[], None]) -> None:
    """A stage before the network's own, and a share of its length. No pace is known yet, so it is bounded."""
    passes = min(_passes(params) * params["pretraining"], _MOST_PRETRAINING_ROWS / len(examples.x))
    train_stage(learner, examples, params | {"epochs": 1, "epoch_share": passes}, lambda share: pause())


def _passes(params: Params) -> float:
    return params["epochs"] * params["epoch_share"]
