"""Encoding a few rows without the cost that the full rules have for each column.

Stored numbers pass together, and a category that the rules have read once is remembered. All else is left
to the rules, and so is every cell that they may have something to say about.
"""

from collections.abc import Hashable, Sequence
from itertools import accumulate

import numpy as np
import pandas as pd

from automl.data.cells import Conventions, Table
from automl.data.columns import BooleanColumn, CategoryColumn, Column, Encoded, NumberColumn, rescaled

FEW_ROWS = 500
_MOST_SPELLINGS = 100_000  # for all columns together
_LONGEST_SPELLING = 200
_NUMBERS = ({float}, {int})


class Shortcuts:
    def __init__(self, columns: Sequence[Column], conventions: Conventions) -> None:
        self._starts = [0, *accumulate(len(column.cardinalities) for column in columns)]
        self._numbers = {
            n: c for n, c in enumerate(columns) if isinstance(c, NumberColumn) and not c.in_percent
        }
        self._offsets = np.zeros((len(columns), 1))
        self._scales = np.ones((len(columns), 1))
        for number, column in self._numbers.items():
            self._offsets[number], self._scales[number] = column.offset, column.scale
        self._first_places = np.array(self._starts[:-1])
        self._missing_numbers = Table(pd.DataFrame(), conventions).missing_numbers
        self._codes: dict[int, dict[Hashable, float]] = {
            n: {} for n, column in enumerate(columns) if isinstance(column, CategoryColumn | BooleanColumn)
        }
        self._cased = {n for n, column in enumerate(columns) if getattr(column, "keep_case", False)}
        self._n_spellings = 0

    def encode(self, cells: list[list[object]]) -> tuple[np.ndarray, list[int]]:
        """The encoded rows from each column's cells, and the columns that are still to be `filled`."""
        gaps = [np.nan] * len(cells[0])
        rows: list[Sequence[object]] = []
        left, numbers = [], []
        for number, own in enumerate(cells):
            if number in self._numbers and set(map(type, own)) in _NUMBERS and _fits_a_float(own):
                rows.append(own)
                numbers.append(number)
            elif number in self._codes and None not in (
                codes := [*map(self._codes[number].get, map(_key, own))]
            ):
                rows.append(codes)
            else:
                rows.append(gaps)
                left.append(number)
        values = np.array(rows, np.float64)  # (n_columns, n_rows)
        is_odd = np.isinf(values)
        if len(self._missing_numbers):
            is_odd[numbers] |= np.isin(values[numbers], self._missing_numbers)
        if is_odd.any():
            left = sorted(left + np.flatnonzero(is_odd.any(axis=1)).tolist())
        x = np.empty((len(gaps), self._starts[-1]), np.float32)
        x[:, self._first_places] = rescaled(values, self._offsets, self._scales).T
        return x, left

    def fill(self, x: np.ndarray, number: int, cells: list[object], encoded: Encoded) -> None:
        """Take what the rules made of a column."""
        x[:, self._starts[number] : self._starts[number + 1]] = encoded.values
        if (codes := self._codes.get(number)) is None:
            return
        if self._n_spellings > _MOST_SPELLINGS:
            self._n_spellings = 0
            for each in self._codes.values():
                each.clear()
        lost, n_known = set(encoded.lost.tolist()), len(codes)
        for row, (key, code) in enumerate(zip(map(_key, cells), encoded.values[:, 0].tolist(), strict=True)):
            # How a boolean is capitalised depends on its column's type.
            if (
                key is not None
                and row not in lost
                and not (number in self._cased and type(cells[row]) is bool)
            ):
                codes[key] = code
        self._n_spellings += len(codes) - n_known


def _fits_a_float(cells: list) -> bool:
    return type(cells[0]) is float or max(map(abs, cells)) < 2**53


def _key(cell: object) -> Hashable:
    """None for a cell whose reading may depend on how its column is stored, such as a fraction in float32."""
    if type(cell) is str:
        return cell if len(cell) <= _LONGEST_SPELLING else None
    is_exact = type(cell) is float and (cell != cell or (cell.is_integer() and abs(cell) < 2**24))
    return (repr(cell),) if is_exact or type(cell) in (int, bool) or cell is None or cell is pd.NA else None
