"""The terms of a linear model, as one sparse matrix."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from automl.data.features.scaling import Scaler
from automl.data.rows import Shape
from automl.data.states import nested, part
from automl.models.contract import State
from automl.models.curves import Curves
from automl.models.levels import Levels

_MOST_LEVELS = 20_000
_BLOCK_CELLS = 1_000_000
_SPLINE_HEIGHT = 0.5  # lower than a standard deviation, so that the penalty prefers a line to a bend


@dataclass(frozen=True)
class Design:
    """An intercept; per number a slope, a missing flag and a linear spline; per category one term a level."""

    numeric: list[int]
    scaler: Scaler
    knots: np.ndarray  # (n_numeric, most knots), rising, padded with NaN; all NaN without a spline
    levels: Levels

    @classmethod
    def fit(cls, x: np.ndarray, shape: Shape, *, n_knots: int) -> Self:
        knots = np.full((len(shape.numeric), n_knots), np.nan, dtype=np.float32)
        for row, column in zip(knots, shape.numeric, strict=True):
            places = _place_knots(x[:, column], n_knots)
            row[: len(places)] = places
        return cls(
            shape.numeric, Scaler.fit(x[:, shape.numeric]), knots, Levels.fit(x, shape, most=_MOST_LEVELS)
        )

    def matrix(self, x: np.ndarray) -> sparse.csr_array:
        """(n_rows, n_terms); the first term is the intercept."""
        size = max(_BLOCK_CELLS // x.shape[1], 1)
        return sparse.vstack(
            [self._block(x[start : start + size]) for start in range(0, len(x), size)], "csr"
        )

    @cached_property
    def _splines(self) -> tuple[np.ndarray, Curves]:
        """The numbers that have a spline, and each one's position among its knots."""
        counts = np.count_nonzero(~np.isnan(self.knots), axis=1)
        bent = np.flatnonzero(counts)
        return bent, Curves.through(
            [self.knots[i, : counts[i]] for i in bent], [np.arange(counts[i]) for i in bent]
        )

    def _block(self, x: np.ndarray) -> sparse.csr_array:
        """Every row has the same slots, each with one term and its value. A missing number's has its flag."""
        numbers, (bent, positions) = x[:, self.numeric], self._splines
        missing = np.isnan(numbers)
        terms = [np.zeros(len(x)), 1 + 2 * np.arange(len(self.numeric)) + missing]
        values = [np.ones(len(x)), np.where(missing, 1, self.scaler.transform(numbers))]

        n_terms, position = 1 + 2 * len(self.numeric), np.nan_to_num(positions(numbers[:, bent]))
        left = np.minimum(position.astype(np.int32), np.diff(positions.ends) - 2)
        height, first = _SPLINE_HEIGHT * ~missing[:, bent], n_terms + positions.ends[:-1] + left
        terms += [first, first + 1]
        values += [height * (left + 1 - position), height * (position - left)]

        n_levels = np.array([len(kept) for kept in self.levels.kept], np.int64)
        *starts, n_terms = np.cumsum([n_terms + positions.ends[-1], *(n_levels + 1)])
        terms.append(starts + np.fmin(self.levels.transform(x)[:, self.levels.columns], n_levels))
        values.append(np.ones(terms[-1].shape))
        slots = np.column_stack(terms).astype(np.int32)
        row_starts = np.arange(len(x) + 1, dtype=np.int32) * slots.shape[1]
        block = sparse.csr_array(
            (np.column_stack(values).ravel(), slots.ravel(), row_starts), shape=(len(x), n_terms)
        )
        block.eliminate_zeros()
        return block

    def state(self) -> State:
        return {"knots": self.knots} | nested("scaler", self.scaler.state()) | self.levels.state()

    @classmethod
    def restore(cls, state: State, shape: Shape) -> Self:
        return cls(
            shape.numeric, Scaler(**part("scaler", state)), state["knots"], Levels.restore(state, shape)
        )


def _place_knots(column: np.ndarray, n_knots: int) -> np.ndarray:
    """Quantiles in which a repeated value counts for less, so that a spike does not take every knot."""
    if n_knots < 3:
        return column[:0]
    values, counts = np.unique(column[~np.isnan(column)], return_counts=True)
    if len(values) <= n_knots:
        return values if len(values) > 2 else values[:0]
    mass = np.cumsum(np.sqrt(counts))
    return np.unique(values[np.searchsorted(mass, np.linspace(mass[0], mass[-1], n_knots))])
