"""Where to split a linear model's rows: so that its gradients on the two sides are largest."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from automl.data.rows import Rows
from automl.models.contract import Params

_CUTS = 63  # quantiles tried for each term
_MOST_WORK = 3e8  # rows x terms x gradient entries: beyond it, the first rows choose the split
_FEWEST_ROWS = 500
_LEAST_DEVIATION = 1e-3


def best_split(
    rows: Rows, slopes: np.ndarray, params: Params, pause: Callable[[], None]
) -> tuple[int, float] | None:
    """The term and threshold, if a split leaves `min_leaf_rows` on each side.

    The rows are shuffled and their first term is 1. `slopes` (n_rows, n_outputs) are those of the loss.
    """
    n_terms = rows.x.shape[1]
    n_rows = min(len(rows), max(int(_MOST_WORK / n_terms**2 / (slopes.shape[1] + 2)), _FEWEST_ROWS))
    x, fewest = rows.x[:n_rows], max(params["min_leaf_rows"] * n_rows / len(rows), 1)
    if n_rows < 2 * fewest:
        return None
    weight = np.ones(n_rows) if rows.weight is None else rows.weight[:n_rows]
    # Along the second axis: the terms, their squares, and the gradient of each output.
    addends = np.concatenate([x[:, None], x[:, None] ** 2, slopes[:n_rows, :, None] * x[:, None]], axis=1)
    best, best_gain = None, 0.0
    for term in range(1, n_terms):
        pause()
        ordered = np.sort(x[:, term])
        cuts = np.unique(ordered[np.arange(_CUTS + 1) * n_rows // (_CUTS + 1)])
        n_left = np.searchsorted(ordered, cuts, side="right")
        allowed = np.minimum(n_left, n_rows - n_left) >= fewest
        if not allowed.any():
            continue
        cuts, n_left = cuts[allowed], n_left[allowed]
        bins = sparse.csr_array((weight, (np.searchsorted(cuts, x[:, term]), np.arange(n_rows))))
        totals = (bins @ addends.reshape(n_rows, -1)).reshape(len(cuts) + 1, -1, n_terms)
        sides = totals.cumsum(axis=0)[:-1], totals[::-1].cumsum(axis=0)[-2::-1]
        gains = np.sum([_gains(side, params["criterion"]) for side in sides], axis=0)
        if gains.max() > best_gain:
            end = n_left[gains.argmax()]
            best, best_gain = (term, float(ordered[end - 1 : end + 1].mean(dtype=np.float64))), gains.max()
    return best


def _gains(totals: np.ndarray, criterion: str) -> np.ndarray:
    """One side's squared gradient for each cut, over its weight. `totals` is (cuts, 2 + outputs, terms)."""
    weight, gradients = totals[:, :1, :1], totals[:, 2:]
    if criterion == "renormalised":  # as if the side's own terms were standardised
        mean, square = totals[:, :1, 1:] / weight, totals[:, 1:2, 1:] / weight
        deviation = np.sqrt(np.maximum(square - mean**2, _LEAST_DEVIATION**2))
        intercepts = gradients[..., :1]
        gradients = np.concatenate([intercepts, (gradients[..., 1:] - mean * intercepts) / deviation], axis=2)
    return (gradients**2).sum(axis=(1, 2)) / weight.ravel()
