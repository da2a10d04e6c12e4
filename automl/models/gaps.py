"""What stands in for a missing number in a column that had none to learn from."""

import numpy as np

from automl.data.rows import Shape

_SAMPLE_ROWS = 2000


def stand_ins(x: np.ndarray, shape: Shape) -> np.ndarray:
    """Each such column's median, and NaN for the others. Trees would read the gap as an extreme value."""
    sample = x[:: len(x) // _SAMPLE_ROWS + 1]
    medians = np.partition(sample, len(sample) // 2, axis=0)[len(sample) // 2]
    return np.where(np.isnan(x.min(axis=0)) | (np.array(shape.cardinalities) > 0), np.nan, medians)


def filled(x: np.ndarray, values: np.ndarray | None) -> np.ndarray:
    """
    >>> filled(np.array([[np.nan, np.nan, 1]]), np.array([5, np.nan, 7])).tolist()
    [[5.0, nan, 1.0]]
    """
    if values is None or not (gaps := np.isnan(x) & ~np.isnan(values)).any():
        return x
    return np.where(gaps, values, x)
