"""What an automatic run expects of its models: the blend to aim for, and whose turn is next."""

import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from automl.metrics.metric import Metric, Truth
from automl.search.budget import seconds_spent, trials_without_gain, typical_fit_seconds
from automl.search.ledger import Ledger, Trial
from automl.search.selection import affordable_blend, held_out_predictions, shortlist

_CURIOSITY = 0.03  # the blend weight that a model is credited with anyway
_FRESH_TRIALS = 8  # without gain, after which a model is half as promising
_OVERHEAD = 0.02  # seconds that proposing and recording a trial take
_REST = 20  # times as long as choosing the blend took: idle workers wait for that


@dataclass
class Outlook:
    opening: Sequence[str]  # a model for each of the first trials; every model is among them
    ledger: Ledger
    rows: np.ndarray  # those that score the search's trials
    truth: Truth
    metric: Metric
    blend: list[tuple[Trial, float]] = field(default_factory=list)  # the most valuable first
    _predictions: dict[tuple[str, int], np.ndarray] = field(default_factory=dict)
    _fresh_until: float = 0.0

    @property
    def models(self) -> list[str]:
        return list(dict.fromkeys(self.opening))

    def update(self, cost: Callable[[Trial], float] = lambda trial: 0, free: float = 0) -> None:
        """Choose the blend whose members' `cost` the `free` seconds pay for, unless that was just done."""
        if (started := time.monotonic()) >= self._fresh_until:
            trials = shortlist(self.ledger, self.metric)
            self._predictions = {trial.key: self._read(trial) for trial in trials}
            self.blend = self.blend_of(trials, cost, free)
            self._fresh_until = started + _REST * (time.monotonic() - started)

    def blend_of(
        self, trials: list[Trial], cost: Callable[[Trial], float] = lambda trial: 0, free: float = 0
    ) -> list[tuple[Trial, float]]:
        if not trials:
            return []
        predictions, costs = np.stack(list(map(self._read, trials))), np.array(list(map(cost, trials)))
        weights = affordable_blend(predictions, self.truth, self.metric, costs, max(free, 0))
        return [(trials[index], weight) for index, weight in weights.items()]

    def turns(self, folds: int, *, may_open: bool = True) -> list[str]:
        """The rest of the opening, and then the models by their weight in the blend per second spent."""
        seen: Counter[str] = Counter()
        had = {model: len(self.ledger.counted(model)) for model in self.models}
        opening = []
        for model in self.opening if may_open else ():
            seen[model] += 1
            if seen[model] > had[model]:
                opening.append(model)

        # Or a model with very cheap fits would get hundreds of trials, and win by luck on the search's rows.
        overhead = _OVERHEAD + 0.3 * (typical_fit_seconds(self.ledger) or 0)

        def promise(model: str) -> float:
            trials = self.ledger.of(model)
            weight = sum(weight for trial, weight in self.blend if trial.model == model)
            under_way = sum(trial.state == "running" for trial in trials)
            ahead = (1 + under_way) * (typical_fit_seconds(trials) or 1) * folds
            fatigue = 1 + (trials_without_gain(trials) / _FRESH_TRIALS) ** 2
            seconds = seconds_spent(trials) + ahead + overhead * (1 + len(trials))
            return (weight + _CURIOSITY) / seconds / fatigue

        return list(dict.fromkeys(opening + sorted(self.models, key=promise, reverse=True)))

    def _read(self, trial: Trial) -> np.ndarray:
        if trial.key not in self._predictions:
            predictions = held_out_predictions(self.ledger, trial, self.rows, finals=False)
            assert predictions is not None, "a complete trial has predicted all the search's rows"
            self._predictions[trial.key] = predictions
        return self._predictions[trial.key]
