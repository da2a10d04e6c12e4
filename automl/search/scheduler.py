"""The life of a trial: which job comes next, and what its outcome means."""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import replace

from automl.search import pruning
from automl.search.budget import Budget, typical_fit_seconds
from automl.search.job import Job, Outcome
from automl.search.ledger import Ledger, Trial
from automl.search.plan import Stage
from automl.search.proposals import Proposer
from automl.search.strategy import Final, Growth, Offer, Strategy

_FAILURES_BEFORE_GIVING_UP = 3
_JobKey = tuple[str, int, Stage, int]


class Scheduler:
    def __init__(
        self,
        ledger: Ledger,
        budget: Budget,
        strategy: Strategy,
        proposers: Mapping[str, Proposer],
        *,
        exact: bool,
        on_change: Callable[[Trial], None],
    ) -> None:
        """With `exact`, configs are fitted just as given: no early stop and no shortening."""
        self._ledger, self._budget, self._strategy, self._proposers = ledger, budget, strategy, proposers
        self._exact, self._on_change = exact, on_change
        self._running: dict[_JobKey, tuple[float, float]] = {}  # when it started, and its expected seconds
        self._open_trials: list[Trial] = []
        self._used_up: set[str] = set()
        self._cut_off: dict[str, list[Trial]] = defaultdict(list)  # by the clock, in this call
        self._abandoned: set[_JobKey] = set()
        self._failed_once: set[_JobKey] = set()

    def next_job(self) -> Job | None:
        job = self._next_fold() or self._next_trial() or self._next_seed()
        if job is None:
            return None
        trial = self._ledger.of(job.model)[job.trial]
        final = Final(trial, job.stage, job.index)
        expected = self._fold_cost(trial, job.allowance) if job.stage == "fold" else self._budget.cost(final)
        self._running[_key(job)] = (time.monotonic(), expected)
        return replace(job, seconds_left=self._budget.seconds_left)

    def record(self, job: Job, outcome: Outcome) -> None:
        del self._running[_key(job)]
        trial = self._ledger.of(job.model)[job.trial]
        if job.stage != "fold":
            self._record_seed(trial, job, outcome)
        elif trial.state == "running":
            self._record_fold(trial, job, outcome)
        self._ledger.save(trial)
        if job.stage == "fold" and trial.state != "running":
            self._open_trials = [other for other in self._open_trials if other is not trial]
            self._on_change(trial)

    def interrupt_open_trials(self, reason: str) -> None:
        """Close the trials that will get no more folds, those of a killed run included."""
        for trial in self._ledger:
            if trial.state == "running":
                trial.state, trial.reason = "interrupted", reason
                self._ledger.save(trial)
                self._on_change(trial)
        self._open_trials = []

    def _next_fold(self) -> Job | None:
        for trial in self._open_trials:
            missing = [fold for fold in range(self._budget.plan.search_folds) if fold not in trial.folds]
            # The first fold settles the parameters, and a prunable trial must earn each later one.
            may_start = missing if trial.folds and not trial.is_prunable else missing[:1]
            for fold in may_start:
                if (*trial.key, "fold", fold) not in self._running:
                    return Job(*trial.key, "fold", fold, trial.params, stops_early=not self._exact)
        return None

    def _next_trial(self) -> Job | None:
        for offer in self._strategy.offers(self._free_core_seconds()):
            if trial := self._grown_trial(offer.growth) if offer.growth else self._new_trial(offer):
                self._open_trials.append(trial)
                self._on_change(trial)
                job = Job(*trial.key, "fold", 0, trial.params, rows=trial.rows)
                if self._exact:
                    return job
                # Portfolio configs are never pruned: they are the yardsticks, and bring variety to the blend.
                rivals = self._ledger.ranked(trial.model) if trial.is_prunable else []
                limits = pruning.checkpoint_limits(rivals)
                return replace(job, stops_early=True, allowance=offer.allowance, prune_above=limits)
        return None

    def _new_trial(self, offer: Offer) -> Trial | None:
        model = offer.model
        if not self._may_search(model):
            return None
        skip = {trial.portfolio_entry for trial in self._cut_off[model] if trial.portfolio_entry is not None}
        trials = [trial for trial in self._ledger.of(model) if not trial.rows]
        if proposal := self._proposers[model].propose(trials, offer.allowance, skip):
            return self._ledger.add(model, **vars(proposal))
        self._used_up.add(model)
        return None

    def _grown_trial(self, growth: Growth) -> Trial:
        model, number = growth.proven.first_key
        ratio = growth.rows / (self._budget.plan.search_rows or growth.rows)
        params = self._proposers[model].grown(self._ledger.of(model)[number], ratio, growth.effort)
        return self._ledger.add(model, params, rows=growth.rows, origin=number)

    def _next_seed(self) -> Job | None:
        for final in self._strategy.finals(self._free_core_seconds()):
            key = (*final.trial.key, final.stage, final.seed)
            is_new = key not in self._running and key not in self._abandoned
            if is_new and 0.8 * self._budget.cost(final) < self._budget.seconds_left:
                return Job(*key, final.params)
        return None

    def _may_search(self, model: str) -> bool:
        trials = self._ledger.counted(model)
        latest = trials[-_FAILURES_BEFORE_GIVING_UP:]
        keeps_failing = sum(trial.state == "failed" for trial in latest) == _FAILURES_BEFORE_GIVING_UP
        if keeps_failing and self._budget.trials is None and not self._ledger.ranked(model):
            return False
        has_quota = len(trials) < (self._budget.trials or math.inf)
        return has_quota and model not in self._used_up and len(self._cut_off[model]) < 2

    def _fold_cost(self, trial: Trial, allowance: float) -> float:
        if trial.folds:
            return trial.fit_seconds
        typical = None if trial.rows else typical_fit_seconds(self._ledger.of(trial.model))
        return min(allowance, typical or allowance) if allowance < math.inf else typical or 0.0

    def _free_core_seconds(self) -> float:
        """The workers' time until the end, less what the open trials still need."""
        now, folds = time.monotonic(), self._budget.plan.search_folds
        already_done = sum(min(now - started, expected) for started, expected in self._running.values())
        needed = sum(
            (folds - len(trial.folds))
            * (trial.fit_seconds if trial.folds else self._running.get((*trial.key, "fold", 0), (0, 0))[1])
            for trial in self._open_trials
        )
        return self._budget.workers * self._budget.seconds_left + already_done - needed

    def _record_fold(self, trial: Trial, job: Job, outcome: Outcome) -> None:
        trial.seconds += outcome.seconds
        if job.index == 0:
            trial.curve = outcome.curve
        if outcome.status != "done":
            trial.state, trial.reason = outcome.status, outcome.reason
            if outcome.status == "interrupted":
                self._cut_off[trial.model].append(trial)
            return
        if outcome.params != trial.params:
            changed = {name for name, value in outcome.params.items() if value != trial.params.get(name)}
            stopped_before_the_cut = all(
                outcome.length.get(n, math.inf) < 0.8 * outcome.params[n] for n in changed
            )
            trial.params, trial.shortened_to = (
                outcome.params,
                None if stopped_before_the_cut else job.allowance,
            )
        self._ledger.add_fit(trial, job, outcome)
        if len(trial.folds) == self._budget.plan.search_folds:
            trial.state = "complete"
        elif trial.is_prunable and pruning.is_behind_after_fold(trial, self._ledger.ranked(trial.model)):
            trial.state, trial.reason = "pruned", f"behind the best trials after fold {len(trial.folds)}"

    def _record_seed(self, trial: Trial, job: Job, outcome: Outcome) -> None:
        if outcome.status == "done":
            self._ledger.add_fit(trial, job, outcome)
        elif outcome.status == "interrupted" or job.stage == "whole":  # its bag serves without it
            self._abandoned.add(_key(job))
        elif _key(job) in self._failed_once:
            trial.finals_error = outcome.reason
        else:  # a lost worker need not be the config's fault, so the seed gets one more try
            self._failed_once.add(_key(job))


def _key(job: Job) -> _JobKey:
    return job.model, job.trial, job.stage, job.index
