"""The last step of a classifier's blend: a temperature for its probabilities, and a rule for its labels."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from automl.metrics.formulas import MIN_PROBABILITY
from automl.metrics.metric import Metric, Truth

_MAX_CELLS = 200_000
_NEWTON_STEPS = 6
_TEMPERATURE_PRIOR = 10.0  # pulls towards no change, which matters only with few rows
_MIN_ROWS_FOR_A_RULE = 50
_MIN_ROWS_FOR_ACCURACY = 10_000  # the likeliest class is already best for it, up to miscalibration


@dataclass(frozen=True)
class Calibration:
    temperature: float = 1.0
    class_weights: list[float] | None = None  # the predicted class has the largest weighted probability

    @classmethod
    def fit(cls, prediction: np.ndarray, truth: Truth, metric: Metric) -> Self:
        if metric.reads == "values":
            return cls()
        if prediction.size > _MAX_CELLS:
            size = max(_MAX_CELLS // prediction.shape[1], 1000)
            sample = np.random.default_rng(0).permutation(len(prediction))[:size]
            prediction, truth = prediction[sample], truth.take(sample)
        warmed = cls(_fit_temperature(prediction, truth))
        if not metric.guide.loss(truth, warmed.apply(prediction)) <= metric.guide.loss(truth, prediction):
            warmed = cls()
        min_rows = _MIN_ROWS_FOR_ACCURACY if metric.name == "accuracy" else _MIN_ROWS_FOR_A_RULE
        if metric.reads != "labels" or len(prediction) < min_rows:
            return warmed
        return cls(warmed.temperature, _fit_class_weights(warmed.apply(prediction), truth, metric))

    def apply(self, prediction: np.ndarray) -> np.ndarray:
        """
        >>> Calibration(temperature=0.5).apply(np.array([[0.75, 0.25]])).round(3).tolist()
        [[0.9, 0.1]]
        """
        if prediction.ndim == 1:
            return prediction
        powered = np.maximum(prediction, MIN_PROBABILITY, dtype=np.float64) ** (1 / self.temperature)
        return powered / powered.sum(axis=1, keepdims=True)

    def decide(self, prediction: np.ndarray) -> np.ndarray:
        """Scores whose largest entry in each row is the predicted class."""
        return prediction if self.class_weights is None else prediction * self.class_weights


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
