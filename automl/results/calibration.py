"""How a blend averages its members and corrects the result, and a classifier's rule for its labels."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Self

import numpy as np

from automl.data.rows import Rows
from automl.metrics.formulas import MIN_PROBABILITY
from automl.metrics.metric import Metric, Truth

_MAX_CELLS = 80_000
_POWERS = (1.0, 0.3)
_SLOPE_PRIOR = 300  # rows' worth of belief in a slope of 1
_WALL_SHARE, _FEWEST_AT_A_WALL = 0.005, 5
_BEND_SHARE = 0.01  # of the proven range: about this far beyond it, the scale turns logarithmic
_NEWTON_STEPS = 6
_TEMPERATURE_PRIOR = 10.0  # pulls towards no change, which matters only with few rows
_MIN_ROWS_FOR_A_RULE = 50
_MIN_ROWS_FOR_ACCURACY = 10_000  # the likeliest class is already best for it, up to miscalibration


@dataclass(frozen=True)
class Calibration:
    temperature: float = 1.0
    class_weights: list[float] | None = None  # the predicted class has the largest weighted probability
    # Probabilities are averaged to this power. Below 1, a member that rules a class out is heard more.
    power: float = 1.0
    slope: float = 1.0  # of a regression: an average of shrunken models is too timid
    intercept: float = 0.0
    floor: float | None = None
    ceiling: float | None = None
    # The lowest and highest held-out prediction. Nothing shows which member to believe beyond them, so
    # there the average is taken on a logarithmic scale, which favours the cautious ones.
    proven: list[float] | None = None

    @classmethod
    def fit(cls, predictions: np.ndarray, weights: np.ndarray, truth: Truth, metric: Metric) -> Self:
        """For the blend, with these weights, of the members' held-out `predictions`."""
        if predictions[0].size > _MAX_CELLS:
            size = max(_MAX_CELLS // predictions[0, 0].size, 1000)
            sample = np.random.default_rng(0).permutation(len(truth.y))[:size]
            predictions, truth = predictions[:, sample], truth.take(sample)
        options = [cls()]
        if metric.reads != "values":
            for power in _POWERS if np.count_nonzero(weights) > 1 else _POWERS[:1]:
                plain = cls(power=power).blend(predictions, weights)
                options.append(cls(_fit_temperature(plain, truth), power=power))
        elif metric.guide.name == "mse":
            slope, intercept = _fit_line(cls().blend(predictions, weights), truth)
            options.append(cls(slope=slope, intercept=intercept))
        best = min(options, key=lambda option: metric.guide.loss(truth, option.blend(predictions, weights)))
        min_rows = _MIN_ROWS_FOR_ACCURACY if metric.name == "accuracy" else _MIN_ROWS_FOR_A_RULE
        if metric.reads != "labels" or len(truth.y) < min_rows:
            return best
        return replace(
            best, class_weights=_fit_class_weights(best.blend(predictions, weights), truth, metric)
        )

    def within_walls(self, held_out: np.ndarray, table: Rows) -> Self:
        """A wall, as 0 is for a count: an end of the target where rows pile up and predictions overshoot.

        Under a time order any other end than 0 may be one that a trend has yet to pass.
        """
        low, high = float(table.y.min()), float(table.y.max())

        def wall(end: float, beyond: np.ndarray) -> float | None:
            signs = (table.y == end, beyond > _WALL_SHARE * (high - low))
            is_wall = all(rows.sum() >= max(_WALL_SHARE * len(rows), _FEWEST_AT_A_WALL) for rows in signs)
            return end if is_wall and (table.time is None or end == 0) else None

        return replace(self, floor=wall(low, low - held_out), ceiling=wall(high, held_out - high))

    def blend(self, predictions: Iterable[np.ndarray], weights: Iterable[float]) -> np.ndarray:
        """
        >>> Calibration(temperature=0.5).blend([np.array([[0.75, 0.25]])], [1]).round(3).tolist()
        [[0.9, 0.1]]
        """
        pairs = zip(predictions, weights, strict=True)
        return self.finish(reduce(np.add, (self.term(each) * weight for each, weight in pairs if weight)))

    def term(self, prediction: np.ndarray) -> np.ndarray:
        """What is averaged of a member's prediction."""
        if self.proven:
            return _bent_beyond(*self.proven, values=prediction.astype(np.float64), bend=np.arcsinh)
        return prediction.astype(np.float64) ** self.power

    def finish(self, average: np.ndarray) -> np.ndarray:
        if self.proven:
            average = _bent_beyond(*self.proven, values=average, bend=np.sinh)
        if average.ndim == 1:
            return self.bounded(self.slope * average + self.intercept)
        powered = np.maximum(average, MIN_PROBABILITY**self.power) ** (1 / self.power / self.temperature)
        return powered / powered.sum(axis=1, keepdims=True)

    def bounded(self, values: np.ndarray) -> np.ndarray:
        return values.clip(-np.inf if self.floor is None else self.floor, self.ceiling)

    def decide(self, prediction: np.ndarray) -> np.ndarray:
        """Scores whose largest entry in each row is the predicted class."""
        return prediction if self.class_weights is None else prediction * self.class_weights


def _bent_beyond(low: float, high: float, *, values: np.ndarray, bend: np.ufunc) -> np.ndarray:
    inside, unit = values.clip(low, high), _BEND_SHARE * (high - low)
    return inside + unit * bend((values - inside) / unit) if unit else values


def _fit_line(values: np.ndarray, truth: Truth) -> tuple[float, float]:
    mean = partial(np.average, weights=truth.weight)
    centred, errors, trust = (
        values - mean(values),
        truth.y - values,
        len(values) / (len(values) + _SLOPE_PRIOR),
    )
    # Values that vary by rounding alone say nothing of a slope.
    change = trust * mean(centred * errors) / (mean(centred**2) + 1e-3 * mean(errors**2) or 1)
    return float(1 + change), float(trust * mean(errors) - change * mean(values))


def _fit_temperature(proba: np.ndarray, truth: Truth) -> float:
    """Newton's method on the log loss, which is convex in the inverse temperature."""
    logs = np.log(np.maximum(proba.T, MIN_PROBABILITY, dtype=np.float64, order="C"))  # (n_classes, n_rows)
    of_truth = logs[truth.y, np.arange(len(truth.y))]
    weight = np.ones(len(truth.y)) if truth.weight is None else truth.weight
    inverse = 1.0
    for _ in range(_NEWTON_STEPS):
        scaled = np.exp(inverse * logs)
        scaled /= scaled.sum(axis=0)
        mean = (scaled * logs).sum(axis=0)
        slope = weight @ (mean - of_truth) + _TEMPERATURE_PRIOR * (inverse - 1)
        curvature = weight @ ((scaled * logs**2).sum(axis=0) - mean**2) + _TEMPERATURE_PRIOR
        inverse = float(np.clip(inverse - slope / curvature, max(inverse / 2, 0.2), 5))
    return 1 / inverse


def _fit_class_weights(proba: np.ndarray, truth: Truth, metric: Metric) -> list[float]:
    """Try thresholds for two classes, or powers of the class shares for more; ties go to the mildest."""
    if proba.shape[1] == 2:
        thresholds = 1 / (1 + np.exp(-np.array(sorted(np.linspace(-5, 5, 51), key=abs))))
        options = np.column_stack([thresholds, 1 - thresholds])
    else:
        shares = np.bincount(truth.y, truth.weight, proba.shape[1]) + 1
        options = (shares / shares.sum()) ** -np.linspace(0, 1.2, 13)[:, None]
    losses = np.nan_to_num([metric.loss(truth, proba * weights) for weights in options], nan=np.inf)
    return options[np.argmin(losses)].tolist()
