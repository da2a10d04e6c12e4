"""A piecewise-linear function for each of many columns, applied in one call."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numba
import numpy as np


@dataclass(frozen=True)
class Curves:
    ends: np.ndarray  # (n_columns + 1,), into the two arrays below
    knots: np.ndarray  # rising within a column
    values: np.ndarray

    @classmethod
    def through(cls, knots: Sequence[np.ndarray], values: Sequence[np.ndarray]) -> Self:
        joined = (np.concatenate([np.empty(0), *parts]) for parts in (knots, values))
        return cls(np.cumsum([0, *map(len, knots)]), *joined)

    def __call__(self, x: np.ndarray) -> np.ndarray:
        """As `np.interp` on each column of (n_rows, n_columns): level beyond the knots, and NaN for NaN.

        >>> Curves.through([np.array([0, 2])], [np.array([10, 20])])(np.array([[-1], [1], [5]])).tolist()
        [[10.0], [15.0], [20.0]]
        """
        columns = np.array(x.T, np.float64, order="C")
        _interpolate(columns, self.ends, self.knots, self.values)
        return columns.T


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _interpolate(columns: np.ndarray, ends: np.ndarray, knots: np.ndarray, values: np.ndarray) -> None:
    """In place. The search takes the same steps for every cell, so it never mispredicts a branch."""
    for column in range(len(columns)):
        first, count = np.uint64(ends[column]), np.uint64(ends[column + 1] - ends[column])
        last = first + count - np.uint64(1)
        for row in range(columns.shape[1]):
            cell, left, span = columns[column, row], first, count
            while span > 1:
                half = span >> np.uint64(1)
                left += half * np.uint64(knots[left + half] <= cell)
                span -= half
            right = min(left + np.uint64(1), last)
            share = (
                (cell - knots[left]) / (knots[right] - knots[left])
                if cell > knots[left] < knots[right]
                else 0.0
            )
            columns[column, row] = (
                values[left] + share * (values[right] - values[left]) if cell == cell else cell
            )
