"""An automatic run on a table too large for its time: configs earn more rows by proving themselves on few."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from automl.data.features.generate import switched_on
from automl.models.registry import AUTOMATIC
from automl.search.budget import Budget
from automl.search.ledger import Trial
from automl.search.outlook import Outlook
from automl.search.planning import probing_seconds
from automl.search.strategy import Growth, Offer

# Shares of the time by which each stage ends. The rest goes to the last and largest fits.
_PROBING_ENDS, _FINALS_END, _MIDDLE_ENDS = 0.14, 0.2, 0.38
_LAST_FITS_SHARE = 0.85  # of the time left when one starts
_FEWEST_LAST_FITS = 2  # trees and a network
_SIMPLE_MODEL_DOUBT = 0.1  # few rows flatter all but the first automatic models: boosted trees and a network
_SHORTENED_DOUBT = 0.05  # such a config costs more than its seconds show
_SHOWN_MODELS = 3
_FEWEST_EPOCHS = 3
_LEAST_GROWTH = 1.5
_COST_POWER = 0.02  # a config that costs twice as much gets half the rows, so it must be this much better


@dataclass(frozen=True)
class Growing:
    outlook: Outlook
    budget: Budget
    n_rows: int  # that a fit could learn from

    def offers(self, free: float) -> Iterator[Offer]:
        budget = self.budget
        if budget.share_spent < _PROBING_ENDS or not self.outlook.ledger.ranked():
            self.outlook.update()
            yield from (Offer(model, self._probing) for model in self.outlook.turns(folds=1))
        elif budget.share_spent > _FINALS_END or not any(self.finals(free)):
            yield from self._promotions()

    def finals(self, free: float) -> Iterator[tuple[Trial, int]]:
        """There is time for few, so the seeds go round the best models, which leaves those paired."""
        leaders = self.outlook.ledger.leaders(self.outlook.models, self.budget.finalists)
        for trials in (leaders[:_SHOWN_MODELS], leaders[_SHOWN_MODELS:]):
            seeds = [(trial, seed) for trial in trials for seed in self.budget.missing_seeds(trial)]
            yield from sorted(seeds, key=lambda job: job[1])

    @property
    def _probing(self) -> float:
        return probing_seconds(self.budget.seconds)

    def _promotions(self) -> Iterator[Offer]:
        """Long runs first compare the promising configs at a size between the probes' and the last fits'."""
        budget, grown = self.budget, [trial for trial in self.outlook.ledger if trial.rows]
        middle = math.sqrt(self._probing * budget.seconds / 2)
        has_middle = 2 * middle < (_MIDDLE_ENDS - _FINALS_END) * budget.seconds
        if has_middle and budget.share_spent + middle / 2 / budget.seconds < _MIDDLE_ENDS:
            allowance = middle
        else:
            is_first = not any(trial.seconds > 2 * middle for trial in grown)
            in_turn = math.ceil(_FEWEST_LAST_FITS / budget.workers) if is_first else 1
            allowance = _LAST_FITS_SHARE * budget.seconds_left / in_turn
        lost = [t.rows for t in grown if t.rows and t.state == "failed"]  # most likely for lack of memory
        most_rows = min([self.n_rows, *(rows // 2 for rows in lost)])
        for trial in self._by_merit():
            rows = min(self._rows_for(trial, allowance), most_rows)
            others = [other for other in grown if other.first_key == trial.first_key]
            is_taken = any(other.state == "running" or other.rows == rows for other in others)
            is_larger = rows > _LEAST_GROWTH * self._rows_of(trial) and allowance > 2 * trial.seconds
            if is_larger and not is_taken:
                spare = allowance / (trial.seconds * rows / self._rows_of(trial))  # once it has every row
                yield Offer(trial.model, allowance, Growth(trial, rows, min(max(spare, 1), 9) ** 0.5))

    def _by_merit(self) -> list[Trial]:
        """Each config at its largest. Two models lead, as a blend gains most from unlike members."""
        ledger = self.outlook.ledger
        largest = {t.first_key: t for t in sorted(ledger.ranked() + ledger.grown(), key=self._rows_of)}
        trials = sorted(largest.values(), key=self._price)
        best_of_model = {trial.model: trial for trial in reversed(trials)}
        firsts = sorted(best_of_model.values(), key=self._price)[:_FEWEST_LAST_FITS]
        return [*firsts, *(trial for trial, _ in self.outlook.blend_of(trials[:16])), *trials]

    def _price(self, trial: Trial) -> float:
        """Its loss, and what few rows hide: its cost for each row, and whether its model gains from more."""
        doubt = _COST_POWER * math.log(trial.fit_seconds / self._rows_of(trial))
        doubt += 0 if trial.model in AUTOMATIC[:_FEWEST_LAST_FITS] else _SIMPLE_MODEL_DOUBT
        doubt += _SHORTENED_DOUBT if trial.shortened_to and not trial.rows else 0
        return trial.loss + doubt * abs(self.outlook.ledger.ranked()[0].loss)

    def _rows_of(self, trial: Trial) -> int:
        return trial.rows or min(self.budget.plan.search_rows or self.n_rows, self.n_rows)

    def _rows_for(self, trial: Trial, allowance: float) -> int:
        """More than its pace pays for, since new rows are worth more than further passes over the old.

        A fit can then be shortened, but the generating of features cannot.
        """
        growth = allowance / trial.folds[0].seconds
        if switched_on(trial.params):
            return int(self._rows_of(trial) * growth**0.9)
        shortening = max(1 if trial.shortened_to else 1.5, trial.params.get("epochs", 0) / _FEWEST_EPOCHS)
        return int(self._rows_of(trial) * growth * shortening)
