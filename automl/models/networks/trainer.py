"""The one training loop."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import torch
from torch import Tensor

from automl.models.contract import Params
from automl.models.networks.averaging import AVERAGES
from automl.models.networks.devices import ReplayedStep
from automl.models.networks.learner import Examples, Learner
from automl.models.networks.optimizer import Optimizer
from automl.models.networks.schedules import SCHEDULES
from automl.nn.products import has_fast_bfloat16

_SMALLEST_BATCH, _LARGEST_BATCH = 32, 1024


def batch_size(n_rows: int, epochs: float) -> int:
    """A power of two that grows with the root of the rows to be seen, so that short fits get enough steps.

    >>> batch_size(800, 40), batch_size(16_000, 20), batch_size(250_000, 30)
    (64, 256, 1024)
    """
    wanted = min(math.sqrt(n_rows * epochs) / 2, n_rows / 8)
    return min(max(2 ** round(math.log2(max(wanted, 1))), _SMALLEST_BATCH), _LARGEST_BATCH)


def _batches(n_rows: int, size: int, device: torch.device) -> Iterator[Tensor]:
    """Row numbers for ever, from one shuffle after another. Every batch is full."""
    waiting = torch.empty(0, dtype=torch.int64, device=device)
    while True:
        order = torch.cat([waiting, torch.randperm(n_rows).to(device)])
        end = len(order) // size * size
        yield from order[:end].view(-1, size)
        waiting = order[end:]


class Trainer:
    """Trains `learner` on `examples`, which share a device, under a schedule of `params["epochs"]`.

    An epoch is the share `params["epoch_share"]` of one pass over the rows.
    """

    def __init__(self, learner: Learner, examples: Examples, params: Params) -> None:
        self._learner = learner
        n_rows, device = len(examples.y), examples.x.device
        size = params["batch_size"] or batch_size(n_rows, params["epochs"] * params["epoch_share"])
        size = min(max(size, 2), n_rows)  # batch norm needs two rows
        self._batches = _batches(n_rows, size, device)
        self._epoch_steps = math.ceil(n_rows * params["epoch_share"] / size)
        self._done, self._total = 0, self._epoch_steps * params["epochs"]
        self._peak_rate, self._schedule = params["learning_rate"], SCHEDULES[params["schedule"]]
        bfloat16 = params["precision"] == "auto" and device.type == "cpu" and has_fast_bfloat16()
        self._optimizer = optimizer = Optimizer(learner, params, bfloat16=bfloat16)
        self._average = AVERAGES[params["averaging"]](self._optimizer.values)

        # Not a method: that would make a cycle, and keep a recording's memory until the collector came by.
        def learn(rows: Tensor) -> None:
            optimizer.step(learner.objective(examples.take(rows), bfloat16=bfloat16))

        self.learn = ReplayedStep(learn) if device.type == "cuda" else learn

    def epoch(self, tick: Callable[[float], None]) -> None:
        """Train for an epoch, telling `tick` after each step how much of it is done."""
        self._learner.train()
        for step in range(1, self._epoch_steps + 1):
            progress = (self._done + 0.5) / self._total
            rate = self._peak_rate * self._schedule(progress)
            self._optimizer.set_rate(rate)
            self._optimizer.beta1 = self._learner.momentum(progress)
            self._learner.anneal(progress, rate)
            self.learn(next(self._batches))
            self._done += 1
            self._average.update(self._done)
            tick(step / self._epoch_steps)
        self._learner.eval()
        if not self._optimizer.values.square().sum().isfinite():
            raise FloatingPointError("the fit diverged: its weights are not finite. Lower `learning_rate`.")

    def result(self) -> Tensor:
        """A copy of the weights that a fit ending here would keep."""
        return self._average.result()

    def load(self, weights: Tensor) -> None:
        self._optimizer.values.copy_(weights)

    @contextmanager
    def as_if_ended(self) -> Iterator[None]:
        """For a moment, the learner holds `result()`."""
        current = self._optimizer.values.clone()
        self.load(self.result())
        try:
            yield
        finally:
            self.load(current)
