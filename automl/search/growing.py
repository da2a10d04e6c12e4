"""An automatic run on a table too large for its time: configs earn more rows by proving themselves on few."""

import math
from collections.abc import Iterator

from automl.data.features.generate import switched_on
from automl.models.registry import MODELS
from automl.search.budget import Budget
from automl.search.ledger import Trial
from automl.search.outlook import Outlook
from automl.search.planning import probing_seconds
from automl.search.strategy import Final, Growth, Offer

# Shares of the time by which each stage ends. The rest goes to the last and largest fits.
_PROBING_ENDS, _FINALS_END, _MIDDLE_ENDS = 0.14, 0.2, 0.38
# Where the time pays for more than this many fits on all rows, the first two stages grow in step.
_LARGE_FITS, _MOST_STRETCH = 4, 2
_LAST_FITS_SHARE = 0.85  # of the time left when one starts
_SHOWN_MODELS = 3
_GAIN_MOST_FROM_ROWS = ("lightgbm", "mlp")
_UNLIKE_FITS = 2
_BLENDED_TRIALS = 16

# What few rows hide, as shares of the loss.
_OTHER_MODEL_DOUBT = 0.1
_SHORTENED_DOUBT = 0.05  # such a config costs more than its seconds show
_COST_DOUBT = 0.02  # for each factor of e in its cost for a row, which buys as many fewer rows

_LEAST_GROWTH = 1.5
_LEAST_LENGTHENING, _LEAST_EFFORT, _MOST_EFFORT = 3, 0.4, 3
_ROUNDS_POWER = 0.75
_FEWER_ROUNDS, _FEWEST_EPOCHS = 1.5, 3  # new rows are worth more than further passes over the old
_UNSHORTENED_POWER = 0.9  # a margin, for work that grows faster than the rows and cannot be cut short


class Growing:
    def __init__(self, outlook: Outlook, budget: Budget, n_rows: int, row_seconds: float) -> None:
        """A fit could learn from `n_rows`, each of which typically costs `row_seconds`."""
        self._outlook, self._ledger, self._budget = outlook, outlook.ledger, budget
        self._n_rows, self._probed_rows = n_rows, min(budget.plan.search_rows or n_rows, n_rows)
        self._probing_seconds = probing_seconds(budget.seconds, self._probed_rows * row_seconds)
        large_fits = budget.core_seconds / (n_rows * row_seconds)
        self._stretch = min(max(large_fits / _LARGE_FITS, 1), _MOST_STRETCH)
        self._of_earlier_calls = {trial.key for trial in outlook.ledger}

    def offers(self, free: float) -> Iterator[Offer]:
        spent, has_finals = self._budget.share_spent, any(self.finals(free))
        is_probing = spent < self._stretch * _PROBING_ENDS or not self._ledger.ranked()
        if not is_probing and (spent > self._stretch * _FINALS_END or not has_finals):
            yield from self._promotions()
        if is_probing or not has_finals:
            yield from self._probes()

    def finals(self, free: float) -> Iterator[Final]:
        """There is time for few, so the seeds go round the best models, which leaves those paired."""
        leaders = self._ledger.leaders(self._outlook.models, self._budget.finalists)
        for trials in (leaders[:_SHOWN_MODELS], leaders[_SHOWN_MODELS:]):
            finals = [final for trial in trials for final in self._budget.missing_seeds(trial)]
            yield from sorted(finals, key=lambda final: final.seed)

    def _probes(self) -> Iterator[Offer]:
        """A model whose probe was too slow gets longer for the next."""
        self._outlook.update()
        for model in self._outlook.turns(folds=1):
            trials = self._ledger.of(model)
            cut_off = any(trial.state == "interrupted" and self._is_new(trial) for trial in trials)
            allowance = min(self._probing_seconds * (4 if cut_off else 1), self._budget.seconds_left / 2)
            has_time = allowance >= self._probing_seconds or not self._ledger.ranked()
            if has_time and not self._budget.has_stalled(trials):
                yield Offer(model, allowance)

    def _promotions(self) -> Iterator[Offer]:
        grown = [trial for trial in self._ledger if trial.rows and self._is_new(trial)]
        allowance = self._allowance(grown)
        most_rows = min([self._n_rows, *(self._rows_of(t) // 2 for t in grown if _lacked_memory(t))])
        for trial in self._by_merit():
            rows = min(self._rows_for(trial, allowance), most_rows)
            tries = [other for other in grown if other.first_key == trial.first_key]
            if any(self._rules_out(other, rows) for other in tries):
                continue
            spare = allowance / (trial.seconds * rows / self._rows_of(trial) or allowance)
            is_larger = rows > _LEAST_GROWTH * self._rows_of(trial) and allowance > 2 * trial.seconds
            is_longer = rows >= self._rows_of(trial) and spare > _LEAST_LENGTHENING
            if is_larger or (is_longer and sum(other.rows == rows for other in tries) < 2):
                yield Offer(trial.model, allowance, Growth(trial, rows, self._effort(trial, rows, spare)))

    def _effort(self, trial: Trial, rows: int, spare: float) -> float:
        """`spare` is how many times the allowance pays for the trial's own steps on the `rows`.

        More rows have more to teach a booster, so it needs more rounds, or else a higher rate.
        """
        if trial.is_booster:
            spare /= (rows / self._rows_of(trial)) ** _ROUNDS_POWER
        return (
            min(spare**0.5, _MOST_EFFORT)
            if spare > 1
            else max(spare, _LEAST_EFFORT if trial.is_booster else 1)
        )

    def _rules_out(self, earlier: Trial, rows: int) -> bool:
        """Whether its config must not be tried on `rows`: it is under way, or fell short on no more."""
        return earlier.state == "running" or (earlier.state != "complete" and self._rows_of(earlier) <= rows)

    def _allowance(self, grown: list[Trial]) -> float:
        """Long runs first compare the promising configs at a size between the probes' and the last fits'."""
        budget = self._budget
        middle = math.sqrt(self._probing_seconds * budget.seconds / 2)
        has_middle = 2 * middle < (_MIDDLE_ENDS - self._stretch * _FINALS_END) * budget.seconds
        if has_middle and budget.share_spent + middle / 2 / budget.seconds < _MIDDLE_ENDS:
            return middle
        is_first = not any(trial.seconds > 2 * middle for trial in grown)
        in_turn = math.ceil(_UNLIKE_FITS / budget.workers) if is_first else 1
        return _LAST_FITS_SHARE * budget.seconds_left / in_turn

    def _by_merit(self) -> list[Trial]:
        """Each config at its largest. Two models lead, as a blend gains most from unlike members."""
        finished = [
            t for t in self._ledger.ranked() + self._ledger.grown() if t.model in self._outlook.models
        ]
        largest = {t.first_key: t for t in sorted(finished, key=lambda t: (self._rows_of(t), t.number))}
        scale = abs(finished[0].loss) if finished else 0
        trials = sorted(largest.values(), key=lambda trial: trial.loss + scale * self._doubt(trial))
        best_of_model = {trial.model: trial for trial in reversed(trials)}
        firsts = [trial for trial in trials if trial is best_of_model[trial.model]][:_UNLIKE_FITS]
        return [*firsts, *(trial for trial, _ in self._outlook.blend_of(trials[:_BLENDED_TRIALS])), *trials]

    def _doubt(self, trial: Trial) -> float:
        return (
            _COST_DOUBT * math.log(trial.folds[0].seconds / self._rows_of(trial))
            + _OTHER_MODEL_DOUBT * (trial.model not in _GAIN_MOST_FROM_ROWS)
            + _SHORTENED_DOUBT * bool(trial.shortened_to and not trial.rows)
        )

    def _rows_for(self, trial: Trial, allowance: float) -> int:
        """More than its pace pays for, if its fit can be shortened. Generating features cannot be."""
        growth = allowance / trial.seconds
        if switched_on(trial.params) or trial.model not in MODELS:
            return int(self._rows_of(trial) * growth**_UNSHORTENED_POWER)
        shortening = max(
            1 if trial.shortened_to else _FEWER_ROUNDS, trial.params.get("epochs", 0) / _FEWEST_EPOCHS
        )
        return int(self._rows_of(trial) * growth * shortening)

    def _rows_of(self, trial: Trial) -> int:
        return trial.rows or self._probed_rows

    def _is_new(self, trial: Trial) -> bool:
        """What stopped a fit in an earlier call, such as a kill or a smaller machine, says nothing now."""
        return trial.key not in self._of_earlier_calls


def _lacked_memory(trial: Trial) -> bool:
    """The libraries share no exception for it, only the word."""
    return trial.state == "failed" and "memory" in trial.reason.lower()
