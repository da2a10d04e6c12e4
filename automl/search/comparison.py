"""Sharing the time equally between the models of a comparison."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from automl.search.budget import Budget, seconds_spent, typical_fit_seconds
from automl.search.ledger import Ledger
from automl.search.strategy import Final, Offer

_FULL_TRIALS = 3  # that a model's share should pay for, however costly its configs


@dataclass(frozen=True)
class Comparison:
    models: Sequence[str]
    ledger: Ledger
    budget: Budget

    def offers(self, free: float) -> Iterator[Offer]:
        budget, ledger = self.budget, self.ledger
        if budget.unlimited:  # the clock must not steer such a run
            yield from (Offer(m, math.inf) for m in sorted(self.models, key=lambda m: len(ledger.of(m))))
            return
        planned_trials = min(budget.trials or _FULL_TRIALS, _FULL_TRIALS)
        fits = budget.fits_per_finalist * budget.finalists + (planned_trials - 1) * budget.plan.search_folds
        usual = min(0.8 * budget.core_seconds / len(self.models) / fits, budget.seconds / 4)
        owed = {model: self._owed(model, usual) for model in self.models}
        # The last seeds cannot be split between workers.
        free -= budget.workers * max(owed.values()) / budget.n_seeds / budget.finalists
        for model in sorted(self.models, key=lambda model: self._load(model, usual) + owed[model]):
            typical = typical_fit_seconds(ledger.of(model))
            if not ledger.counted(model):
                yield Offer(model, usual)
            elif not budget.has_stalled(ledger.counted(model)):
                spare = free - sum(owed.values())
                if_it_wins = (spare + owed[model] / budget.finalists) / budget.fits_per_finalist
                allowance = min(usual, if_it_wins, spare / budget.plan.search_folds)
                if allowance >= 0.7 * min(usual, typical or usual):
                    yield Offer(model, allowance)

    def finals(self, free: float) -> Iterator[Final]:
        settled = [m for m in self.models if all(trial.state != "running" for trial in self.ledger.of(m))]
        finalists = [
            (place, trial)
            for model in settled
            for place, trial in enumerate(self.ledger.leaders([model], self.budget.finalists))
        ]
        finalists.sort(key=lambda entry: (entry[0], entry[1].loss))
        finals = [final for _, trial in finalists for final in self.budget.missing_seeds(trial)]
        # Seeds that were asked for go round the models, so that a cut leaves them paired.
        return iter(sorted(finals, key=lambda final: final.seed) if self.budget.seeds else finals)

    def _owed(self, model: str, usual: float) -> float:
        """The time to keep back for the model's finals."""
        if best := self.ledger.leaders([model], self.budget.finalists):
            return self.budget.finals_cost(best)
        under_way = any(trial.state == "running" for trial in self.ledger.of(model))
        return usual * self.budget.n_seeds if under_way else 0.0

    def _load(self, model: str, usual: float) -> float:
        trials = self.ledger.of(model)
        under_way = sum(trial.state == "running" for trial in trials)
        return seconds_spent(trials) + under_way * (typical_fit_seconds(trials) or usual)
