"""Learning a kernel's distances and penalty, by the marginal likelihood of a Gaussian process."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import linalg

from automl.models.kernels import squared_distances

_BATCH_ROWS = 400
_RATES = (0.2, 0.25, 0.05)  # of the stretches' logarithms, the penalty's logarithm and the mixing
_STRETCH_PRIOR, _MIXING_PRIOR = 0.5, 20.0  # precisions: a few rows should not move an axis far
_RIDGE_RANGE = (1e-4, 30.0)
_MOST_MIXED_AXES = 96


@dataclass(frozen=True)
class Tuned:
    projection: np.ndarray  # (n_axes, n_axes)
    ridge: float


def tune(
    points: np.ndarray,
    targets: np.ndarray,
    kernel: str,
    ridge: float,
    *,
    steps: int,
    mixes: bool,
    random: np.random.Generator,
    tick: Callable[[], None],
) -> Tuned:
    """Adam on batches of rows. Each axis gets a stretch, and with `mixes` a share of the other axes.

    points is (n_rows, n_axes); targets is (n_rows, n_outputs) and centred.
    """
    n_rows, n_axes = points.shape
    n_mixed = n_axes if mixes and n_axes <= _MOST_MIXED_AXES else 0
    log_stretch, log_ridge, mixing = np.zeros(n_axes), np.array(np.log(ridge)), np.zeros((n_mixed, n_mixed))
    values = [log_stretch, log_ridge, mixing][: 3 if n_mixed else 2]
    rates = _RATES[: len(values)]
    means, squares = ([np.zeros_like(value) for value in values] for _ in range(2))
    for step in range(1, steps + 1):
        tick()
        stretched = points * np.exp(log_stretch, dtype=np.float32)
        batch = _batch(stretched, random)
        inputs, prior = stretched[batch], len(batch) / n_rows
        mixed = inputs + inputs @ mixing if n_mixed else inputs
        by_point, by_ridge = _slopes(mixed, targets[batch], kernel, float(np.exp(log_ridge)))
        by_input = by_point + by_point @ mixing.T if n_mixed else by_point
        by_stretch = (by_input * inputs).sum(axis=0) + prior * _STRETCH_PRIOR * (
            log_stretch - log_stretch.mean()
        )
        slopes = [by_stretch, by_ridge]
        if n_mixed:
            slopes.append(inputs.T @ by_point + prior * _MIXING_PRIOR * mixing)
        pace = min(1, 2 * (1 - (step - 1) / steps))
        for value, slope, mean, square, rate in zip(values, slopes, means, squares, rates, strict=True):
            mean += 0.3 * (slope - mean)
            square += (np.square(slope) - square) / step
            value -= pace * rate * mean / (np.sqrt(square) + 0.1 * np.sqrt(square.mean()) + 1e-12)
        np.clip(log_ridge, *np.log(_RIDGE_RANGE), out=log_ridge)
    projection = np.exp(log_stretch)[:, None] * (np.eye(n_axes) + (mixing if n_mixed else 0))
    return Tuned(projection.astype(np.float32), float(np.exp(log_ridge)))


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
