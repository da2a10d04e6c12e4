"""Bin edges of one numeric feature, for the piecewise-linear encoding."""

import heapq

import numpy as np

_MAX_CANDIDATES = 2048


def quantile_edges(values: np.ndarray, n_bins: int) -> np.ndarray:
    """The edges of at most `n_bins` bins with equal counts.

    >>> quantile_edges(np.array([0, 0, 0, 0, 0, 1, 2, 3, 10]), 4).tolist()
    [0.0, 2.0, 10.0]
    """
    positions = np.linspace(0, len(values) - 1, n_bins + 1)
    return np.unique(np.interp(positions, np.arange(len(values)), np.sort(values)))


def impurity(y: np.ndarray) -> float:
    """The variance of values, or the Gini impurity of integer classes."""
    return float(y.var() if y.dtype.kind == "f" else 1 - np.square(np.bincount(y) / len(y)).sum())


def target_edges(
    values: np.ndarray,
    y: np.ndarray,
    n_bins: int,
    *,
    weight: np.ndarray | None = None,
    min_rows: int = 64,
    min_gain: float = 1e-4,
) -> np.ndarray:
    """The extremes, and the thresholds of a tree that predicts `y` (classes, if integers) from `values`.

    The tree is scikit-learn's best-first one, with `min_gain` as `min_impurity_decrease`. It is grown here,
    on running sums over at most 2,048 cuts, since importing scikit-learn would outlast a short fit.
    """
    cuts, rows, mass, sums = _running_sums(values.astype(np.float64), y, weight)
    splits: list[tuple[float, int, int, int]] = []

    def offer_best_split(low: int, high: int) -> None:
        first, end = np.searchsorted(rows, [rows[low] + max(min_rows, 1), rows[high] - max(min_rows, 1) + 1])
        if first < end:
            left, whole = mass[first:end] - mass[low], mass[high] - mass[low]
            excess = (
                sums[:, first:end] - sums[:, low, None] - np.outer(sums[:, high] - sums[:, low], left / whole)
            )
            gains = np.square(excess).sum(0) * whole / np.maximum(left * (whole - left), 1e-300) / mass[-1]
            if gains.max() > max(min_gain, 1e-15):
                heapq.heappush(splits, (-gains.max(), low, first + int(gains.argmax()), high))

    edges = [cuts[0], cuts[-1]]
    offer_best_split(0, len(cuts) - 1)
    while splits and len(edges) <= n_bins:
        _, low, middle, high = heapq.heappop(splits)
        edges.append(cuts[middle])
        offer_best_split(low, middle)
        offer_best_split(middle, high)
    return np.unique(edges)


def _running_sums(values: np.ndarray, y: np.ndarray, weight: np.ndarray | None) -> tuple[np.ndarray, ...]:
    """Candidate cuts, from the least value to the greatest; below each, the rows, weight and target sums."""
    distinct, position = np.unique(values, return_inverse=True)
    stride = -(-len(distinct) // _MAX_CANDIDATES)
    between = ((distinct[:-1] + distinct[1:]) / 2)[stride - 1 :: stride]
    cuts = np.concatenate([distinct[:1], between, distinct[-1:]])
    cell, size = position // stride + 1, len(cuts)
    weight = np.ones(len(y)) if weight is None else weight
    if y.dtype.kind == "f":
        sums = np.bincount(cell, weight * y, size)[None]
    else:  # Gini impurity is the squared error of one-hot classes
        sums = np.bincount(y * size + cell, weight, (y.max() + 1) * size).reshape(-1, size)
    return (
        cuts,
        np.bincount(cell, minlength=size).cumsum(),
        np.bincount(cell, weight, size).cumsum(),
        sums.cumsum(1),
    )
