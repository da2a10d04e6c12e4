"""What the kernel models share: distances, and the way from their outputs to probabilities."""

from collections.abc import Callable
from functools import partial

import numpy as np

from automl.data.rows import Rows
from automl.models.links import from_scores


def squared_distances(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return squared_distances_to(b)(a)


def squared_distances_to(points: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """For points that are asked about often, as setting them up takes far longer than a row."""
    # In double precision: a small penalty makes large coefficients that nearly cancel.
    right = np.ones((len(points), points.shape[1] + 2))
    right[:, :-2], right[:, -1] = -2 * points, np.einsum("ij,ij->i", points, points, dtype=np.float64)
    return partial(_squared_distances, right=right)


def _squared_distances(rows: np.ndarray, right: np.ndarray) -> np.ndarray:
    left = np.ones((len(rows), right.shape[1]))
    left[:, :-2], left[:, -2] = rows, np.einsum("ij,ij->i", rows, rows, dtype=np.float64)
    squares = left @ right.T
    return np.abs(squares, out=squares)  # rounding can take a zero below 0


def calibrate(outputs: np.ndarray, rows: Rows) -> tuple[np.ndarray, np.ndarray]:
    """The slope and intercepts that turn held-out outputs into probabilities (Platt scaling)."""
    from scipy.optimize import minimize  # slow to import, and not needed to predict

    n_outputs = outputs.shape[1]
    n_classes = max(n_outputs, 2)
    weight = (np.ones(len(rows)) if rows.weight is None else rows.weight)[:, None]
    doubt = 0.5 / len(rows)  # keeps the slope finite where the classes separate
    truth = np.eye(n_classes)[rows.y] * (1 - doubt) + doubt / n_classes

    def loss(point: np.ndarray) -> tuple[float, np.ndarray]:
        proba = from_scores(10 * point[0] * outputs + point[1:], n_classes)
        slopes = (weight * (proba - truth))[:, -n_outputs:]
        value = -(weight * truth * np.log(proba + 1e-300)).sum() + point[1:] @ point[1:] / 2
        return value, np.r_[10 * (slopes * outputs).sum(), slopes.sum(axis=0) + point[1:]]

    bounds = [(0, None)] + [(None, None)] * n_outputs  # held-out outputs of pure noise oppose their targets
    point = minimize(
        loss, np.r_[0.5, np.zeros(n_outputs)], jac=True, bounds=bounds, options={"maxiter": 40}
    ).x
    return 10 * point[:1], point[1:]
