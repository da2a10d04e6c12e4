"""What a call may spend, and what the work still to do would cost."""

import math
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate
from statistics import median

from automl.search.ledger import Trial
from automl.search.plan import Plan
from automl.search.strategy import Final

DEFAULT_SEEDS = 5
_COST_MARGIN = 1.1
_MIN_GAIN = 0.001
_PATIENCE = 30  # trials without gain that end a search, if the user set no time
_LONG_PATIENCE = 150  # if the user did


@dataclass(frozen=True)
class Budget:
    plan: Plan
    workers: int
    started: float  # on time.monotonic, as is `ends`
    ends: float  # infinite without a time limit
    trials: int | None
    seeds: int | None  # None leaves it to the time how many of the default are run
    finalists: int
    time_was_given: bool
    final_row_ratio: float = 1.0  # how many times a trial's rows a final learns from
    whole_row_ratio: float = 0.0  # how many times a final's rows there are in all; 0 if too many for a fit

    @property
    def unlimited(self) -> bool:
        return math.isinf(self.ends)

    @property
    def n_seeds(self) -> int:
        return self.seeds or DEFAULT_SEEDS

    @property
    def finals_are_the_bag(self) -> bool:
        """Whether a trial has predicted the rows of all the folds only once its finals are done."""
        return self.plan.search_folds < self.plan.folds <= self.n_seeds

    @property
    def seconds(self) -> float:
        return self.ends - self.started

    @property
    def core_seconds(self) -> float:
        return self.workers * self.seconds

    @property
    def share_spent(self) -> float:
        return 1 - self.seconds_left / self.seconds

    @property
    def seconds_left(self) -> float:
        return self.ends - time.monotonic()

    def has_stalled(self, trials: Sequence[Trial]) -> bool:
        """Whether to give up on these trials' search: its later half, at the least, has gained nothing."""
        patience = _LONG_PATIENCE if self.time_was_given else _PATIENCE
        return self.trials is None and trials_without_gain(trials) >= max(patience, len(trials) / 2)

    def missing_seeds(self, trial: Trial) -> list[Final]:
        seeds = () if trial.finals_error else range(self.n_seeds)
        return [Final(trial, "seed", seed) for seed in seeds if seed not in trial.seeds]

    def cost(self, final: Final) -> float:
        row_ratio = self.whole_row_ratio if final.stage == "whole" else 1
        return self.seed_cost(final.trial) * row_ratio * final.lengthening

    def seed_cost(self, trial: Trial) -> float:
        return _COST_MARGIN * trial.fit_seconds * (1 if trial.seeds else self.final_row_ratio)

    def within_share(self, share: float, finals: Iterable[Final]) -> float:
        """The cost of as many of the first `finals` as that share of the core time pays for."""
        costs = accumulate(map(self.cost, finals), initial=0.0)
        return max(cost for cost in costs if cost <= max(share * self.core_seconds, 0))

    def finals_cost(self, trials: Iterable[Trial]) -> float:
        return sum(len(self.missing_seeds(trial)) * self.seed_cost(trial) for trial in trials)

    @property
    def fits_per_finalist(self) -> float:
        """What a trial and its finals cost together, in units of one of its folds."""
        return _COST_MARGIN * (self.plan.search_folds + self.n_seeds * self.final_row_ratio)


def typical_fit_seconds(trials: Iterable[Trial]) -> float | None:
    seconds = [trial.fit_seconds for trial in trials if trial.folds and not trial.rows]
    return median(seconds) if seconds else None


def seconds_spent(trials: Iterable[Trial]) -> float:
    return sum(trial.seconds + sum(fit.seconds for fit in trial.seeds.values()) for trial in trials)


def trials_without_gain(trials: Sequence[Trial]) -> int:
    """How many of the latest trials brought no gain worth having."""
    best, last_gain = math.inf, 0
    for count, trial in enumerate(trials, start=1):
        if trial.state == "complete" and trial.loss + _MIN_GAIN * abs(trial.loss) < best:
            best, last_gain = trial.loss, count
    return len(trials) - last_gain
