"""Making a blend quick: always by its lightest fits, and under a limit by the costs that they recorded."""

from collections.abc import Iterator, Sequence

import numpy as np

from automl.metrics.metric import Metric, Truth
from automl.search.ledger import Fit, Trial
from automl.search.plan import Stage
from automl.search.selection import greedy_weights

Members = list[tuple[Trial, float]]
MS_PER_1000_ROWS = 1e6  # times seconds per row
_WORTH = {"fold": 1, "seed": 1, "whole": 3}  # of a fit, in its trial's average
# The worth of all a blend's fits: lighter ones barely move the average. Fits to few rows differ more.
_BLEND_WORTH, _SMALL_BLEND_WORTH, _FEW_ROWS = 24, 40, 2500
_SLOW = 2.5  # times the quickest member's cost: beside fits on all rows, such a bag is not worth its time


def shared_out(members: Sequence[tuple[Trial, float]]) -> Iterator[tuple[Trial, Stage, int, float]]:
    """Each fit of the members, with its share of its trial's weight."""
    for trial, weight in members:
        total = sum(_WORTH[stage] for stage, *_ in trial.fits())
        yield from ((trial, stage, index, weight * _WORTH[stage] / total) for stage, index, _ in trial.fits())


def trimmed(members: Members, n_rows: int) -> Members:
    """A member keeps as many of its fits as its weight deserves."""
    is_small = n_rows < _FEW_ROWS
    worth, quickest = _SMALL_BLEND_WORTH if is_small else _BLEND_WORTH, min(_least(t) for t, _ in members)

    def deserved(trial: Trial, weight: float) -> Trial:
        fits = _in_order_of_keeping(trial)
        if trial.wholes and not is_small and _least(trial) > _SLOW * quickest:
            fits = fits[: 1 + len(trial.wholes)]
        ahead = np.cumsum([0, *(_WORTH[stage] for stage, *_ in fits)])
        return _with_only(trial, fits[: np.count_nonzero(ahead < weight * worth)])

    return [(deserved(trial, weight), weight) for trial, weight in members]


def seconds_per_row(members: Members) -> float:
    return sum(fit.seconds_per_row for trial, _ in members for *_, fit in trial.fits())


def quick_enough(trials: Sequence[Trial], limit: float) -> list[Trial]:
    """The trials of which one fit keeps to the limit, or else the quickest."""
    return [trial for trial in trials if _least(trial) <= limit] or [min(trials, key=_least)]


def affordable(
    trials: Sequence[Trial], predictions: np.ndarray, truth: Truth, metric: Metric, limit: float
) -> list[int]:
    """Places of trials that blend well and together keep to the limit, at one fit each."""
    costs = np.array([_least(trial) for trial in trials])
    if costs.sum() <= limit:
        return list(range(len(trials)))

    def without(places: list[int], place: int) -> list[int]:
        return [other for other in places if other != place]

    def loss(places: list[int]) -> float:
        average = np.tensordot(weights[places] / weights[places].sum(), predictions[places], axes=1)
        return metric.guide.loss(truth, average)

    weights = greedy_weights(predictions, truth, metric)
    places = np.flatnonzero(weights).tolist()
    while costs[places].sum() > limit and len(places) > 1:
        harm = [(loss(without(places, place)) - loss(places)) / costs[place] for place in places]
        places = without(places, places[np.argmin(harm)])
    return places


def thinned(members: Members, limit: float) -> Members:
    """The members with as many of their fits as the limit allows, and at least one each."""
    queues = [_in_order_of_keeping(trial) for trial, _ in members]
    counts = [len(queue) for queue in queues]

    def harm_per_second(place: int) -> float:
        count, weight = counts[place], members[place][1]  # a bag of n fits has 1/n of their variance
        return weight**2 / (count * (count - 1)) / (queues[place][count - 1][2].seconds_per_row or 1e-12)

    def kept() -> Members:
        return [
            (_with_only(trial, queue[:count]), weight)
            for (trial, weight), queue, count in zip(members, queues, counts, strict=True)
        ]

    while seconds_per_row(kept()) > limit and max(counts) > 1:
        counts[min((place for place, count in enumerate(counts) if count > 1), key=harm_per_second)] -= 1
    return kept()


def _in_order_of_keeping(trial: Trial) -> list[tuple[Stage, int, Fit]]:
    """The latest fits, which learnt from most rows. The first fold leads: all searched trials have it."""
    fits = list(trial.fits())
    return fits[:1] + fits[:0:-1] if trial.folds else fits[::-1]


def _least(trial: Trial) -> float:
    return _in_order_of_keeping(trial)[0][2].seconds_per_row


def _with_only(trial: Trial, fits: Sequence[tuple[Stage, int, Fit]]) -> Trial:
    kept = trial.model_copy(update={"folds": {}, "seeds": {}, "wholes": {}})
    for stage, index, fit in fits:
        kept.by_stage[stage][index] = fit
    return kept
