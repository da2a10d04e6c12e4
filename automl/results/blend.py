"""The predictor's recipe: which trials, with what weights, and how their average is finished."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from automl.data.rows import Rows
from automl.metrics.metric import Metric, Truth
from automl.results.calibration import Calibration
from automl.results.speed_limit import affordable, quick_enough, seconds_per_row, shared_out, thinned, trimmed
from automl.search.experiment import Experiment
from automl.search.ledger import Ledger, Trial
from automl.search.selection import covering, greedy_weights, held_out_predictions, shortlist

_PARTS = 5
_FEW_ROWS = 2500
_QUICK_CANDIDATES = 8
_BAG_CREDIT = 0.03  # a bag beats its out-of-fold score, which comes from one of its models at a time
_MIN_WEIGHT = 0.015  # below it a member slows prediction for nothing


@dataclass(frozen=True)
class Blend:
    members: list[tuple[Trial, float]]  # the weights sum to 1; a trial's fits share its weight
    calibration: Calibration
    rows: np.ndarray  # those with a cross-fitted prediction
    valid: np.ndarray  # predictions for them, each by weights that were fitted on other rows
    valid_decisions: np.ndarray  # the same, rescaled so that the largest entry is the predicted class

    @classmethod
    def fit(
        cls,
        trials: list[Trial],
        predictions: np.ndarray,
        rows: np.ndarray,
        table: Rows,
        metric: Metric,
        given: np.ndarray | None = None,
    ) -> Self:
        """The mean of several greedy selections, each of which predicts the rows that it left out.

        With `given` weights, only the calibration is fitted.
        """
        truth = Truth(table.y, table.weight).take(rows)
        units = (
            np.arange(len(rows))
            if table.group is None
            else np.unique(table.group[rows], return_inverse=True)[1]
        )
        places = np.random.default_rng(0).permutation(units.max() + 1)[units]
        valid, decisions = np.empty_like(predictions[0]), np.empty_like(predictions[0])
        selections = []
        for part in np.unique(places % _PARTS):
            scored = places % _PARTS == part
            # With a single row or group there is nothing else to learn from, so the best trial stands alone.
            weights = np.eye(len(trials))[np.argmin([t.loss for t in trials])] if given is None else given
            calibration = Calibration()
            if not scored.all():
                others, known = predictions[:, ~scored], truth.take(~scored)
                if given is None:
                    weights = _steady_weights(others, known, metric, places[~scored] // _PARTS % 2)
                calibration = Calibration.fit(others[weights > 0], weights[weights > 0], known, metric)
            valid[scored] = calibration.blend(predictions[:, scored], weights)
            decisions[scored] = calibration.decide(valid[scored])
            selections.append(weights)
        weights = np.mean(selections, axis=0)
        kept = np.flatnonzero(weights >= min(_MIN_WEIGHT, weights.max()))
        weights = weights[kept] / weights[kept].sum()
        members = sorted(zip([trials[i] for i in kept], weights.tolist(), strict=True), key=lambda m: -m[1])
        calibration = Calibration.fit(predictions[kept], weights, truth, metric)
        if valid.ndim == 1:
            calibration = calibration.within_walls(valid, table)
            valid = decisions = calibration.bounded(valid)
            if len(members) > 1 and table.time is None:  # a trend is expected to leave the range
                average = weights @ predictions[kept]
                calibration = replace(calibration, proven=[float(average.min()), float(average.max())])
        return cls(members, calibration, rows, valid, decisions)

    def within(self, limit: float) -> Self:
        """With no more fits than predict a row in `limit` seconds."""
        return self if math.isinf(limit) else replace(self, members=thinned(self.members, limit))

    def test_predictions(self, ledger: Ledger) -> np.ndarray:
        """What the predictor gives for the test rows: its members have each predicted them already."""
        fits = list(shared_out(self.members))
        predictions = (ledger.read_fit(trial, stage, index, "test")[0] for trial, stage, index, _ in fits)
        return self.calibration.blend(predictions, [weight for *_, weight in fits])


def choose_blend(experiment: Experiment, limit: float) -> Blend:
    """Blend the trials that have predicted the rows of all the folds, unless the better ones have not.

    `limit` is the most seconds that predicting a row may take.
    """
    ledger, metric, plan, table = (
        experiment.ledger,
        experiment.metric,
        experiment.plan,
        experiment.dataset.train,
    )
    splitter = experiment.dataset.splitter
    all_rows, search_rows = (plan.scored_rows(splitter, folds) for folds in (plan.folds, plan.search_folds))
    candidates = shortlist(ledger, metric)
    if math.isfinite(limit):  # a quick trial may be worth having although others of its model score better
        quick = quick_enough(ledger.grown() + ledger.ranked(), limit)
        listed = [trial for trial in candidates if trial in quick]
        candidates = listed + [trial for trial in quick[:_QUICK_CANDIDATES] if trial not in listed]

    def blend_on(rows: np.ndarray) -> Blend | None:
        if not (covered := covering(ledger, candidates, rows)):
            return None
        trials, predictions = covered
        blend = Blend.fit(trials, predictions, rows, table, metric)
        blend = replace(blend, members=trimmed(blend.members, len(table)))
        if seconds_per_row(blend.members) <= limit:
            return blend
        # It may keep a single fit of a trial, so it is scored on one fit a row, not on the mean of several.
        singles = (held_out_predictions(ledger, trial, rows, finals=False) for trial in trials)
        stacked = np.stack(
            [mean if one is None else one for one, mean in zip(singles, predictions, strict=True)]
        )
        places = affordable(trials, stacked, Truth(table.y, table.weight).take(rows), metric, limit)
        return Blend.fit([trials[place] for place in places], stacked[places], rows, table, metric).within(
            limit
        )

    def search_loss(blend: Blend | None) -> float:
        if blend is None:
            return math.inf
        truth = Truth(table.y, table.weight).take(search_rows)
        return metric.guide.loss(truth, blend.valid[np.searchsorted(blend.rows, search_rows)])

    bagged = blend_on(all_rows)
    if bagged and len(all_rows) == len(search_rows):
        return bagged
    unbagged = blend_on(search_rows)
    assert unbagged
    bar = search_loss(unbagged)
    return bagged if bagged and search_loss(bagged) <= bar + _BAG_CREDIT * abs(bar) else unbagged


def _steady_weights(predictions: np.ndarray, truth: Truth, metric: Metric, half: np.ndarray) -> np.ndarray:
    """On few rows one selection follows their noise, so each `half` of them makes its own."""
    halves = [half == side for side in np.unique(half)] if len(half) < _FEW_ROWS else [half >= 0]
    return np.mean(
        [greedy_weights(predictions[:, rows], truth.take(rows), metric) for rows in halves], axis=0
    )
