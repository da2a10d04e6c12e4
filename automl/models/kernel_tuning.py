"""Learning a kernel's distances and penalty, by the marginal likelihood of a Gaussian process."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import linalg

from automl.models.kernels import squared_distances

_BATCH_ROWS = 400
_STRETCH_RATE, _DEVIATION_RATE, _RIDGE_RATE, _MIXING_RATE = 0.2, 0.15, 0.25, 0.05
# Precisions: a few rows should not move an axis far.
_STRETCH_PRIOR, _DEVIATION_PRIOR, _MIXING_PRIOR = 0.5, 1.0, 20.0
_RIDGE_RANGE = (1e-4, 30.0)
_MOST_MIXED_AXES = 96


@dataclass(frozen=True)
class Tuned:
    projection: np.ndarray  # (n_axes, n_axes)
    ridge: float


class _Adam:
    def __init__(self, value: np.ndarray, rate: float) -> None:
        self.value, self._rate, self._steps = value, rate, 0
        self._mean, self._square = np.zeros_like(value), np.zeros_like(value)

    def descend(self, slope: np.ndarray | float, pace: float) -> None:
        self._steps += 1
        self._mean += 0.3 * (slope - self._mean)
        self._square += (np.square(slope) - self._square) / self._steps
        typical = np.sqrt(self._square.sum() / max(self._square.size, 1))
        self.value -= pace * self._rate * self._mean / (np.sqrt(self._square) + 0.1 * typical + 1e-12)


def tune(
    points: np.ndarray,
    targets: np.ndarray,
    kernel: str,
    ridge: float,
    *,
    steps: int,
    families: np.ndarray,
    n_mixed: int,
    random: np.random.Generator,
    tick: Callable[[], None],
) -> Tuned:
    """Adam on batches of rows. points is (n_rows, n_axes); targets is (n_rows, n_outputs) and centred.

    The axes with one number in `families` share a stretch, from which each may deviate. The first
    `n_mixed` axes also get a share of all the others.
    """
    (n_rows, n_axes), family = points.shape, np.unique(families, return_inverse=True)[1]
    has_siblings = np.bincount(family)[family] > 1
    n_mixed *= n_mixed <= _MOST_MIXED_AXES
    stretch = _Adam(np.zeros(family.max() + 1), _STRETCH_RATE)  # logarithms, as are the next two
    deviation, penalty = _Adam(np.zeros(n_axes), _DEVIATION_RATE), _Adam(np.array(np.log(ridge)), _RIDGE_RATE)
    mixing = _Adam(np.zeros((n_axes, n_mixed)), _MIXING_RATE)
    for step in range(steps):
        tick()
        stretched = points * np.exp(stretch.value[family] + deviation.value, dtype=np.float32)
        batch = _batch(stretched, random)
        inputs, mixed = stretched[batch], stretched[batch].astype(np.float64)
        mixed[:, :n_mixed] += inputs @ mixing.value
        by_point, by_ridge = _slopes(mixed, targets[batch], kernel, float(np.exp(penalty.value)))
        by_mixing = inputs.T @ by_point[:, :n_mixed]
        by_point += by_point[:, :n_mixed] @ mixing.value.T
        by_axis = (by_point * inputs).sum(axis=0)

        prior, pace = len(batch) / n_rows, min(1, 2 * (1 - step / steps))
        apart = stretch.value - stretch.value.mean()
        stretch.descend(np.bincount(family, by_axis) + prior * _STRETCH_PRIOR * apart, pace)
        deviation.descend(has_siblings * by_axis + prior * _DEVIATION_PRIOR * deviation.value, pace)
        mixing.descend(by_mixing + prior * _MIXING_PRIOR * mixing.value, pace)
        penalty.descend(by_ridge, pace)
        np.clip(penalty.value, *np.log(_RIDGE_RANGE), out=penalty.value)
    projection = np.eye(n_axes)
    projection[:, :n_mixed] += mixing.value
    projection *= np.exp(stretch.value[family] + deviation.value)[:, None]
    return Tuned(projection.astype(np.float32), float(np.exp(penalty.value)))


def _batch(points: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Half near one row, as dense as the final fit sees them, and half from anywhere."""
    distances = np.square(points - random.choice(points)).sum(axis=1)
    distances[random.permutation(len(points))[: _BATCH_ROWS // 2]] = -1
    return np.argsort(distances, kind="stable")[:_BATCH_ROWS]


def _slopes(points: np.ndarray, targets: np.ndarray, kernel: str, ridge: float) -> tuple[np.ndarray, float]:
    """Of the negative log likelihood for each output: by the points, and by the penalty's logarithm."""
    distances = np.sqrt(squared_distances(points, points))
    decay = np.exp(-distances)
    system = decay * (1 + distances) if kernel == "matern" else decay.copy()
    system[np.diag_indices(len(points))] = 1 + ridge
    factor = linalg.cholesky(system.T, lower=True, overwrite_a=True, check_finite=False)
    lower = linalg.lapack.dpotri(factor, lower=True, overwrite_c=True)[0]
    inverse = lower + np.tril(lower, -1).T
    coefficients = inverse @ targets
    misfit = max((coefficients * targets).sum() / len(points), 1e-12)
    by_kernel = (inverse - coefficients @ coefficients.T / misfit) / 2
    by_square = -by_kernel * (decay if kernel == "matern" else decay / np.maximum(distances, 1e-4)) / 2
    by_point = 4 * (by_square.sum(axis=1, keepdims=True) * points - by_square @ points)
    return by_point, ridge * float(np.trace(by_kernel))
