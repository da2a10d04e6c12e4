"""The built-in scores, in numpy: they run after every boosting round, where input checks would dominate.

Each takes class codes or values `y`, a prediction, and weights or None. A score that the rows leave
undefined is NaN. Binary scores that need a positive class take it as class 1.
"""

import math
from itertools import combinations

import numpy as np

Weight = np.ndarray | None
MIN_PROBABILITY = 1e-15


def _mean(values: np.ndarray, weight: Weight) -> float:
    return float(values.mean(dtype=np.float64) if weight is None else values @ weight / weight.sum())


def probability_of_truth(y: np.ndarray, proba: np.ndarray) -> np.ndarray:
    return np.maximum(proba[np.arange(len(y)), y], MIN_PROBABILITY)


def log_loss(y: np.ndarray, proba: np.ndarray, weight: Weight) -> float:
    return -_mean(np.log(probability_of_truth(y, proba)), weight)


def roc_auc(y: np.ndarray, proba: np.ndarray, weight: Weight) -> float:
    """With more than two classes, the mean over the pairs of classes that occur."""
    weight = np.ones(len(y)) if weight is None else weight
    present = np.unique(y)
    if len(present) < 2:
        return math.nan
    totals = np.bincount(y, weight)
    beats = {}  # beats[a][b]: the chance that a row of class a outranks a row of b on the score for a
    for a in present[1:] if proba.shape[1] == 2 else present:
        rank, own = _ranks_and_weights(proba[:, a], weight * (y == a))
        above = totals[a] - np.cumsum(own) + own / 2
        beats[a] = np.bincount(y, weight * above[rank]) / np.maximum(totals[a] * totals, 1e-300)
    if proba.shape[1] == 2:
        return float(beats[1][0])
    return float(np.mean([(beats[a][b] + beats[b][a]) / 2 for a, b in combinations(present, 2)]))


def average_precision(y: np.ndarray, proba: np.ndarray, weight: Weight) -> float:
    """With more than two classes, the mean over the classes that occur, each against the rest."""
    weight = np.ones(len(y)) if weight is None else weight
    scores = []
    for label in np.intersect1d(y, [1]) if proba.shape[1] == 2 else np.unique(y):
        rank, hits = _ranks_and_weights(-proba[:, label], weight * (y == label))
        precision = np.cumsum(hits) / np.cumsum(np.bincount(rank, weight))
        scores.append(precision @ hits / hits.sum())
    return float(np.mean(scores)) if scores else math.nan


def _ranks_and_weights(score: np.ndarray, weight: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's rank among the distinct scores, and the weight at each rank."""
    rank = np.unique(score, return_inverse=True)[1]
    return rank, np.bincount(rank, weight)


def _tallies(y: np.ndarray, proba: np.ndarray, weight: Weight) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Per class: the weight predicted rightly, the true weight and the predicted weight."""
    labels, n_classes = proba.argmax(axis=1), proba.shape[1]
    weight = np.ones(len(y)) if weight is None else weight
    right = np.bincount(y, weight * (labels == y), n_classes)
    return right, np.bincount(y, weight, n_classes), np.bincount(labels, weight, n_classes)


def accuracy(y: np.ndarray, proba: np.ndarray, weight: Weight) -> float:
    return _mean(proba.argmax(axis=1) == y, weight)


def balanced_accuracy(y: np.ndarray, proba: np.ndarray, weight: Weight) -> float:
    right, true, _ = _tallies(y, proba, weight)
    return float(np.mean(right[true > 0] / true[true > 0]))


def f1(y: np.ndarray, proba: np.ndarray, weight: Weight) -> float:
    """With more than two classes, the mean over the classes that occur or are predicted."""
    right, true, predicted = _tallies(y, proba, weight)
    if proba.shape[1] == 2:
        return float(2 * right[1] / (true[1] + predicted[1])) if true[1] else math.nan
    seen = true + predicted > 0
    return float(np.mean(2 * right[seen] / (true + predicted)[seen]))


def mse(y: np.ndarray, values: np.ndarray, weight: Weight) -> float:
    return _mean(np.square(values - y), weight)


def rmse(y: np.ndarray, values: np.ndarray, weight: Weight) -> float:
    return math.sqrt(mse(y, values, weight))


def mae(y: np.ndarray, values: np.ndarray, weight: Weight) -> float:
    return _mean(np.abs(values - y), weight)


def r2(y: np.ndarray, values: np.ndarray, weight: Weight) -> float:
    if not np.ptp(y):
        return math.nan
    return 1 - mse(y, values, weight) / _mean(np.square(y - _mean(y, weight)), weight)


def rmsle(y: np.ndarray, values: np.ndarray, weight: Weight) -> float:
    """A negative prediction counts as 0."""
    return rmse(np.log1p(y), np.log1p(np.maximum(values, 0)), weight) if y.min() >= 0 else math.nan
