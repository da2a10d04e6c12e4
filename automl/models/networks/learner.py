"""What the trainer trains: a torch module with a loss, and the examples that it learns from."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional


class Examples(NamedTuple):
    x: Tensor  # (rows, columns) float32
    y: Tensor  # (rows,) int64 classes or float32 values
    weight: Tensor | None

    def map(self, change: Callable[[Tensor], Tensor]) -> Examples:
        return Examples(change(self.x), change(self.y), None if self.weight is None else change(self.weight))

    def take(self, index: Tensor) -> Examples:
        return self.map(lambda tensor: tensor.index_select(0, index))

    def mean(self, losses: Tensor) -> Tensor:
        """The weighted mean of these rows' losses, (rows,) or (rows, members)."""
        if self.weight is not None:
            losses = losses * (self.weight if losses.dim() == 1 else self.weight[:, None])
        return losses.mean()


class Pace(NamedTuple):
    """A parameter's learning rate and weight decay, as multiples of the configured ones."""

    rate: float = 1.0
    decay: float = 1.0


def task_losses(scores: Tensor, y: Tensor, *, smoothing: float = 0.0) -> Tensor:
    """Squared error or cross-entropy: (rows, outputs, ...) to (rows, ...). Further axes hold members."""
    if scores.dim() > 2:
        y = y[:, None].expand(-1, scores.shape[2])
    if y.is_floating_point():
        return functional.mse_loss(scores.squeeze(1), y, reduction="none")
    if scores.shape[1] > 1:
        return functional.cross_entropy(scores, y, reduction="none", label_smoothing=smoothing)
    target = y * (1 - smoothing) + smoothing / 2 if smoothing else y
    return functional.binary_cross_entropy_with_logits(
        scores.squeeze(1), target.to(scores.dtype), reduction="none"
    )


class Learner(nn.Module):
    """`forward` gives scores (rows, outputs), or (rows, outputs, members) if each member has its own loss.

    Under a CUDA graph `forward` and `losses` are recorded once, so they must not read a tensor's value.
    """

    def losses(self, scores: Tensor, y: Tensor) -> Tensor:
        """(rows,) or (rows, members)."""
        return task_losses(scores, y)

    def pace(self, name: str) -> Pace:
        """How the parameter of this name trains."""
        return Pace(decay=0 if name.endswith(("bias", "scales")) else 1)

    def anneal(self, progress: float, rate: float) -> None:
        """Called before each step with the share of the schedule done, and the step's learning rate."""

    def momentum(self, progress: float) -> float:
        """AdamW's first beta for the next step. A CUDA graph keeps the value at its recording."""
        return 0.9

    def objective(self, batch: Examples, *, bfloat16: bool = False) -> Tensor:
        with torch.autocast("cpu", torch.bfloat16, enabled=bfloat16):
            scores = self(batch.x)
        return batch.mean(self.losses(scores.float(), batch.y))
