"""A piecewise-linear function for each of many columns, applied in one call."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numba
import numpy as np

_BLOCK_ROWS = 256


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
    """In place. The searches of a block's cells take each step together, so none waits for its last."""
    left_of = np.empty(_BLOCK_ROWS, np.uint64)
    for column in range(len(columns)):
        first, last = np.uint64(ends[column]), np.uint64(ends[column + 1] - 1)
        for start in range(0, columns.shape[1], _BLOCK_ROWS):
            cells, span = columns[column, start : start + _BLOCK_ROWS], last + np.uint64(1) - first
            left_of[: len(cells)] = first
            while span > 1:
                half = span >> np.uint64(1)
                for row in range(len(cells)):
                    left_of[row] += half * np.uint64(knots[left_of[row] + half] <= cells[row])
                span -= half
            for row in range(len(cells)):
                cell, left, right = cells[row], left_of[row], min(left_of[row] + np.uint64(1), last)
                is_between = (cell > knots[left]) & (knots[left] < knots[right])
                share = (cell - knots[left]) / (knots[right] - knots[left]) if is_between else 0.0
                cells[row] = values[left] + share * (values[right] - values[left]) if cell == cell else cell
