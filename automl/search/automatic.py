"""Spending the time where the blend gains most."""

import time
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from automl.metrics.metric import Metric, Truth
from automl.models.registry import OPENING
from automl.search.budget import Budget, seconds_spent, trials_without_gain, typical_fit_seconds
from automl.search.comparison import leaders
from automl.search.ledger import Ledger, Trial
from automl.search.selection import affordable_blend, held_out_predictions, shortlist

_EXPLORING_SHARE = 0.3  # of the time: spent on new trials even when the bags could use it all
_BAGS_FIRST_SHARE = 0.65  # of the time left: once the bags need that much, trials wait for them
_NEAR_THE_BEST = 0.03
_LEADERBOARD_SHARE = 0.15  # kept back for finals that only the leaderboard needs
_CURIOSITY = 0.03  # the blend weight that a model is credited with anyway
_FRESH_TRIALS = 8  # without gain, after which a model is half as promising
_OVERHEAD = 0.02  # seconds that proposing and recording a trial take
_FITS_IN_A_RUN = 18  # at the least, when configs are bagged


class Automatic:
    def __init__(
        self,
        models: Sequence[str],
        ledger: Ledger,
        budget: Budget,
        rows: np.ndarray,
        truth: Truth,
        metric: Metric,
    ) -> None:
        """`rows` are those that score the search's trials, and `truth` is their target."""
        self._ledger, self._budget = ledger, budget
        self._rows, self._truth, self._metric = rows, truth, metric
        self._models = models
        self._predictions: dict[tuple[str, int], np.ndarray] = {}
        self._blend: list[tuple[Trial, float]] = []
        self._runners_up: list[Trial] = []
        self._blend_stays_until = 0.0

    def offers(self, free: float) -> Iterator[tuple[str, float]]:
        budget, ledger = self._budget, self._ledger
        if not budget.time_was_given and budget.has_stalled(sorted(ledger, key=lambda trial: trial.started)):
            return
        self._update_blend(free, urgent=False)
        allowance = self._allowance(free)
        for model in self._by_promise():
            trials = ledger.of(model)
            needed = typical_fit_seconds(trials) or 2 * (typical_fit_seconds(ledger) or 0)
            if allowance > 0.7 * min(self._usual_allowance, needed) and not budget.has_stalled(trials):
                yield model, allowance

    def finals(self, free: float) -> Iterator[tuple[Trial, int]]:
        self._update_blend(free, urgent=self._finals_are_the_bag)
        bags, leading = self._bags, self._leaders()
        for trial in [*leading, *bags] if self._budget.seeds else [*bags, *leading]:
            yield from ((trial, seed) for seed in self._budget.missing_seeds(trial))

    @property
    def _finals_are_the_bag(self) -> bool:
        plan = self._budget.plan
        return plan.search_folds < plan.folds <= self._budget.n_seeds

    @property
    def _usual_allowance(self) -> float:
        budget = self._budget
        if budget.seeds:
            return budget.core_seconds / budget.fits_per_finalist / 4
        if self._finals_are_the_bag:
            return budget.core_seconds / _FITS_IN_A_RUN
        if budget.plan.search_folds == 1:
            return 0.6 * (budget.ends - budget.started)
        return budget.core_seconds / budget.plan.search_folds / 8

    def _allowance(self, free: float) -> float:
        """Seconds for one fit of a new trial, after what is kept back for the finals."""
        budget, usual = self._budget, self._usual_allowance
        if not any(trial.state in ("running", "complete") for trial in self._ledger):
            return min(usual, max(budget.seconds_left / 6, 1))  # a quick first result, whatever follows
        is_exploring = time.monotonic() - budget.started < _EXPLORING_SHARE * (budget.ends - budget.started)
        if not is_exploring and budget.finals_cost(self._bags) > _BAGS_FIRST_SHARE * free:
            return 0.0
        leading = [trial for trial in self._leaders() if trial not in self._bags[:1]]
        # A good newcomer may take the place of any bag but the best.
        spare = free - budget.finals_cost(self._bags[:1]) - self._kept_for_leaderboard(leading)
        needs_finals = self._finals_are_the_bag or budget.seeds
        return min(usual, spare / (budget.fits_per_finalist if needs_finals else budget.plan.search_folds))

    def _kept_for_leaderboard(self, leading: list[Trial]) -> float:
        budget = self._budget
        if budget.seeds:
            return budget.finals_cost(leading)
        if self._finals_are_the_bag:  # the bags give the best models their rows
            return 0.0
        costs = np.cumsum(
            [0, *(budget.seed_cost(trial) for trial in leading for _ in budget.missing_seeds(trial))]
        )
        return float(costs[costs <= _LEADERBOARD_SHARE * budget.core_seconds][-1])

    def _leaders(self) -> list[Trial]:
        best = [
            trial for model in self._models for trial in leaders(self._ledger, model, self._budget.finalists)
        ]
        return sorted(best, key=lambda trial: trial.loss)

    @property
    def _bags(self) -> list[Trial]:
        """The trials that need finals to join the blend, the most valuable first. A half-done bag stays."""
        if not self._finals_are_the_bag:
            return []
        wanted = [trial for trial, _ in self._blend]
        half_done = [t for t in self._ledger if 2 * len(t.seeds) >= self._budget.n_seeds and t not in wanted]
        return [*wanted[:1], *half_done, *wanted[1:], *(t for t in self._runners_up if t not in half_done)]

    def _by_promise(self) -> list[str]:
        """The rest of the opening, and then the models by their weight in the blend per second spent."""
        seen: Counter[str] = Counter()
        opening = []
        for model in [*OPENING, *(model for model in self._models if model not in OPENING)]:
            seen[model] += 1
            if seen[model] > len(self._ledger.counted(model)):
                opening.append(model)

        # Or a model with very cheap fits would get hundreds of trials, and win by luck on the search's rows.
        overhead = _OVERHEAD + 0.3 * (typical_fit_seconds(self._ledger) or 0)

        def promise(model: str) -> float:
            trials = self._ledger.of(model)
            weight = sum(weight for trial, weight in self._blend if trial.model == model)
            under_way = sum(trial.state == "running" for trial in trials)
            ahead = (1 + under_way) * (typical_fit_seconds(trials) or 1) * self._budget.plan.search_folds
            fatigue = 1 + (trials_without_gain(trials) / _FRESH_TRIALS) ** 2
            return (
                (weight + _CURIOSITY)
                / (seconds_spent(trials) + ahead + overhead * (1 + len(trials)))
                / fatigue
            )

        return list(dict.fromkeys(opening + sorted(self._models, key=promise, reverse=True)))

    def _update_blend(self, free: float, *, urgent: bool) -> None:
        """Choose the blend to aim for. Idle workers wait for this, so it is done sparingly."""
        started, trials = time.monotonic(), shortlist(self._ledger, self._metric)
        if not trials or (started < self._blend_stays_until and not urgent):
            return
        known = self._predictions
        self._predictions = {
            trial.key: known[trial.key] if trial.key in known else self._read_predictions(trial)
            for trial in trials
        }
        costs = np.array([self._budget.finals_cost([t]) if self._finals_are_the_bag else 0 for t in trials])
        predictions = np.stack(list(self._predictions.values()))
        weights = affordable_blend(predictions, self._truth, self._metric, costs, max(free, 0))
        self._blend = [(trials[index], weight) for index, weight in weights.items()]
        self._runners_up = self._choose_runners_up(free - costs[list(weights)].sum())
        self._blend_stays_until = started + 20 * (time.monotonic() - started)

    def _choose_runners_up(self, free: float) -> list[Trial]:
        """One fold is a noisy judge, so portfolio configs near the best get bags too, the cheapest first."""
        ranked, wanted = self._ledger.ranked(), [trial for trial, _ in self._blend]
        bar = ranked[0].loss + _NEAR_THE_BEST * abs(ranked[0].loss)
        near = [t for t in ranked if t.loss <= bar and t.portfolio_entry is not None and t not in wanted]
        near.sort(key=lambda trial: trial.fit_seconds)
        costs = np.cumsum([self._budget.finals_cost([trial]) for trial in near])
        return near[: np.count_nonzero(costs <= free / 2)]

    def _read_predictions(self, trial: Trial) -> np.ndarray:
        predictions = held_out_predictions(self._ledger, trial, self._rows, finals=False)
        assert predictions is not None, "a complete trial has predicted all the search's rows"
        return predictions
