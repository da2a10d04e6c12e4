"""Training rows that lie far out in a continuous column."""

import numpy as np

from automl.data.rows import Rows, Shape

_DEVIATIONS = 3
_ORDINAL_VALUES = 20  # a column with no more is a scale or a count, whose ends are no outliers


def far_out(column: np.ndarray) -> np.ndarray:
    """
    >>> np.flatnonzero(far_out(np.r_[np.zeros(20), 100, np.nan])).tolist()
    [20]
    """
    return np.abs(column - np.nanmean(column)) > _DEVIATIONS * np.nanstd(column)


def without_outliers(rows: Rows, shape: Shape) -> Rows:
    """All the rows, if dropping would lose a class or more than half of them."""
    dropped = np.zeros(len(rows), bool)
    for column in shape.numeric:
        values = rows.x[:, column].astype(np.float64)
        if len(np.unique(values)) > _ORDINAL_VALUES:
            dropped |= far_out(values)
    loses_a_class = shape.n_classes and len(np.unique(rows.y[~dropped])) < len(np.unique(rows.y))
    return rows if loses_a_class or dropped.mean() > 0.5 else rows.take(~dropped)
