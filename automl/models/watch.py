"""Early stopping, pruning and the clock: the one place that decides whether a fit goes on."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

CHECKPOINTS = 3
_PILOT_SHARE = 0.06  # of the allowance: how long a fit runs before its pace is judged
_PACE_SLACK = 1.15
_ENDING_SHARE, _ENDING_SECONDS = 0.05, 0.4


class PrunedError(Exception):
    """The fit was behind the earlier trials at a checkpoint."""


class OutOfTimeError(Exception):
    """The deadline passed during the fit."""


class TooSlowError(Exception):
    """At its pace, only `share` of the fit would be done within its allowance."""

    def __init__(self, share: float) -> None:
        self.share = share


@dataclass(frozen=True)
class Judge:
    """Losses of predictions for the validation rows, whose labels the model never sees."""

    stopping_loss: Callable[[np.ndarray], float]
    pruning_loss: Callable[[np.ndarray], float]
    prune_above: Sequence[float] = (math.inf,) * CHECKPOINTS

    def after(self, decode: Callable[[np.ndarray], np.ndarray]) -> Judge:
        """The same judge, for predictions that must first be decoded."""
        return Judge(
            lambda prediction: self.stopping_loss(decode(prediction)),
            lambda prediction: self.pruning_loss(decode(prediction)),
            self.prune_above,
        )


class Watch:
    """A model calls `begin` once it is set up, and then `step` after each round, epoch or stage.

    Both `step` and `tick` may raise, which ends the fit.

    >>> watch = Watch(steps=3)
    >>> watch.begin()
    >>> [watch.step(lambda: np.zeros(1)) for _ in range(3)], watch.best_step
    ([True, True, False], 3)
    """

    def __init__(
        self,
        steps: int,
        judge: Judge | None = None,
        *,
        allowance: float = math.inf,
        deadline: float = math.inf,
        can_cut: Callable[[float], bool] = lambda share: False,
        ends_in_time: bool = False,
    ) -> None:
        self.steps = steps  # the most that will be run
        self.done = 0
        self.best_step = 0
        self.best_prediction: np.ndarray | None = None  # kept where a patience chose the best step
        self.loss: float | None = None  # the stopping loss of the last step scored
        self.curve: list[float] = []  # the pruning loss at each checkpoint reached
        self.cut = False  # whether the clock lowered `steps`
        self._ends_in_time = ends_in_time  # if so, it lowers them rather than let the deadline abort the fit
        self._judge = judge
        self._allowance = allowance  # seconds
        self._deadline = deadline  # on time.monotonic
        self._can_cut = can_cut
        self._best_loss = math.inf
        self._first_tick: tuple[float, float] | None = None
        self.cost_power = 1.0  # a model whose later steps cost more sets it: n steps cost n to this power

    def begin(self, *, patience: int | None = None, checkpoints: Sequence[int] = (), every: int = 1) -> None:
        """Say how this model is judged.

        With `patience`, every `every`th step is scored, and the fit stops `patience` steps (and a
        share of those already run) after the best. Without it the last step is the best.
        `checkpoints` are up to three rising steps at which trials of this model are comparable.
        """
        self._patience, self._checkpoints, self._every = patience, list(checkpoints), every
        self._begun = time.monotonic()

    @property
    def improved(self) -> bool:
        """Whether the step just reported is the one to keep so far."""
        return self.best_step == self.done

    def step(self, predict: Callable[[], np.ndarray]) -> bool:
        """Report a finished step; return whether to go on. `predict` predicts `Training.valid_x`."""
        self.done += 1
        self.tick(0)
        if self._ends_in_time and self.done < self.steps and self._is_out_of_steps():
            self.steps, self.cut = self.done, True
        last = self.done >= self.steps
        prediction = None
        if self._judge is None or self._patience is None:
            self.best_step = self.done
        elif last or self.done % self._every == 0:
            prediction = predict()
            last |= self._has_stalled(self._judge.stopping_loss(prediction), self._patience)
            if self.improved:
                self.best_prediction = prediction
        while self._judge and self._checkpoints and self._checkpoints[0] <= self.done and not last:
            prediction = predict() if prediction is None else prediction
            self._pass_checkpoint(self._judge, prediction)
        return not last

    def tick(self, share_of_step: float) -> None:
        """Look at the clock from inside a long step. Call it several times a second."""
        self.check_deadline()
        now = time.monotonic()
        work = (self.done + share_of_step) ** self.cost_power
        if self._first_tick is None:  # the first stretch holds set-up and warm-up, so it sets no pace
            self._first_tick = (now, work)
            return
        seconds, work = now - self._first_tick[0], work - self._first_tick[1]
        if seconds > _PILOT_SHARE * self._allowance and work > 0:
            self._judge_pace((self._allowance * work / seconds) ** (1 / self.cost_power) / self.steps)

    def check_deadline(self) -> None:
        """For set-up, which must end in time but says nothing of the pace."""
        if time.monotonic() > self._deadline:
            raise OutOfTimeError

    def _is_out_of_steps(self) -> bool:
        """Whether another step would leave too little time to predict and to save."""
        now = time.monotonic()
        seconds = now - self._begun
        return now + seconds * (_PACE_SLACK / self.done + _ENDING_SHARE) + _ENDING_SECONDS > self._deadline

    def _has_stalled(self, loss: float, patience: int) -> bool:
        if math.isnan(loss):
            raise FloatingPointError("the fit diverged: its validation loss is not a number")
        self.loss = loss
        if loss < self._best_loss or not self.best_step:
            self._best_loss, self.best_step = loss, self.done
        return self.done - self.best_step >= patience + self.best_step // 8

    def _pass_checkpoint(self, judge: Judge, prediction: np.ndarray) -> None:
        del self._checkpoints[0]
        self.curve.append(judge.pruning_loss(prediction))
        if self.curve[-1] > judge.prune_above[len(self.curve) - 1]:
            raise PrunedError

    def _judge_pace(self, share: float) -> None:
        self._allowance = math.inf  # the length is chosen once
        if share * _PACE_SLACK >= 1:
            return
        if int(self.steps * share) <= self.done or not self._can_cut(share):
            raise TooSlowError(share)
        # The steps so far are those of the shorter fit, so it need not start again.
        self.steps, self.cut = int(self.steps * share), True
