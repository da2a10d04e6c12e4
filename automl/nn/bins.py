"""Bin edges of one numeric feature, for the piecewise-linear encoding."""

import numpy as np


def quantile_edges(values: np.ndarray, n_bins: int) -> np.ndarray:
    """The edges of at most `n_bins` bins with equal counts.

    >>> quantile_edges(np.array([0, 0, 0, 0, 0, 1, 2, 3, 10]), 4).tolist()
    [0.0, 2.0, 10.0]
    """
    positions = np.linspace(0, len(values) - 1, n_bins + 1)
    return np.unique(np.interp(positions, np.arange(len(values)), np.sort(values)))


def target_edges(
    values: np.ndarray,
    y: np.ndarray,
    n_bins: int,
    *,
    weight: np.ndarray | None = None,
    min_rows: int = 64,
    min_gain: float = 1e-4,
) -> np.ndarray:
    """The extremes, and the thresholds of a tree that predicts `y` (classes, if integers) from `values`."""
    from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor  # slow to import

    thresholds = []
    if n_bins > 1:
        grow = DecisionTreeRegressor if y.dtype.kind == "f" else DecisionTreeClassifier
        model = grow(
            max_leaf_nodes=n_bins, min_samples_leaf=min_rows, min_impurity_decrease=min_gain, random_state=0
        )
        tree = model.fit(values[:, None], y, sample_weight=weight).tree_
        thresholds = tree.threshold[tree.children_left >= 0]
    return np.unique([values.min(), *thresholds, values.max()])
