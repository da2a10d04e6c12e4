"""The last seeds of an automatic run: the blend's configs, fitted on all the training rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from automl.metrics.metric import Metric, Truth
from automl.search.budget import Budget
from automl.search.ledger import Ledger, Trial
from automl.search.selection import covering, greedy_weights, shortlist
from automl.search.strategy import Final

_SHARE = 0.16  # of the time, at most, is kept back for them
_FITS_IN_A_BLEND, _MOST_FITS = 7, 3


@dataclass
class WholeFits:
    ledger: Ledger
    budget: Budget
    rows: np.ndarray  # those on which the predictor's weights will be chosen
    truth: Truth
    metric: Metric
    _blend: list[tuple[Trial, float]] = field(default_factory=list)
    _candidates: set[tuple[str, int]] = field(default_factory=set)

    def kept_back(self, expected_blend: Sequence[tuple[Trial, float]]) -> float:
        """The core seconds that trials and bags must leave."""
        return self.budget.within_share(_SHARE, self._missing(expected_blend))

    def finals(self) -> Iterator[Final]:
        if not self.budget.whole_row_ratio:  # there will be none, so no blend needs choosing
            return
        trials = shortlist(self.ledger, self.metric)
        if self.budget.finals_are_the_bag:
            trials = [trial for trial in trials if not self.budget.missing_seeds(trial)]
        if (keys := {trial.key for trial in trials}) != self._candidates:
            self._candidates, self._blend = keys, []
            if covered := covering(self.ledger, trials, self.rows):
                trials, predictions = covered
                weights = greedy_weights(predictions, self.truth, self.metric)
                self._blend = list(zip(trials, weights.tolist(), strict=True))
        yield from self._missing(self._blend)

    def _missing(self, blend: Sequence[tuple[Trial, float]]) -> list[Final]:
        """The fit that would carry most weight comes first."""
        wanted = [
            (weight / (1 + index), Final(trial, "whole", index))
            for trial, weight in blend
            for index in range(min(round(weight * _FITS_IN_A_BLEND), _MOST_FITS))
            if index not in trial.wholes and self.budget.whole_row_ratio
        ]
        return [final for _, final in sorted(wanted, key=lambda entry: -entry[0])]
