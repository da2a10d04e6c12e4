"""Averages of a weight vector over the steps. Training goes on from the vector itself."""

from collections import deque

import torch
from torch import Tensor


class Latest:
    """No average at all."""

    def __init__(self, values: Tensor) -> None:
        self._values = values

    def update(self, step: int) -> None:
        """Called after each step, counted from 1."""

    def result(self) -> Tensor:
        return self._values.clone()


class MovingAverage(Latest):
    """Over about the last tenth of the steps so far: a fit cut short is as settled as an annealed one."""

    _EVERY, _RECENCY = 4, 9

    def __init__(self, values: Tensor) -> None:
        super().__init__(values)
        self._average, self._count = values.clone(), 0

    def update(self, step: int) -> None:
        if step % self._EVERY == 0:
            self._count += 1
            self._average.lerp_(self._values, self._share())

    def result(self) -> Tensor:
        return self._average.lerp(self._values, self._share())

    def _share(self) -> float:
        return min(1, self._RECENCY / (self._count + self._RECENCY - 1))


class CheckpointAverage(Latest):
    """NODE's: the mean of five checkpoints, 100 steps apart. The newest is always the present."""

    _EVERY, _KEPT = 100, 5

    def __init__(self, values: Tensor) -> None:
        super().__init__(values)
        self._stored: deque[Tensor] = deque(maxlen=self._KEPT)
        self._is_current = False

    def update(self, step: int) -> None:
        self._is_current = step % self._EVERY == 0
        if self._is_current:
            self._stored.append(self._values.clone())

    def result(self) -> Tensor:
        checkpoints = [*self._stored] if self._is_current else [*self._stored, self._values]
        return torch.stack(checkpoints[-self._KEPT :]).mean(0)


AVERAGES: dict[str, type[Latest]] = {
    "none": Latest,
    "moving": MovingAverage,
    "checkpoints": CheckpointAverage,
}
