"""The mean target and the frequency of each category, and of combinations of columns."""

from dataclasses import dataclass
from itertools import combinations
from typing import Self

import numpy as np

from automl.data.features.fold import Fold, Generator, side_by_side
from automl.data.rows import Split
from automl.data.states import State, listed, unlisted

_SMOOTHING = 5.0  # the overall mean counts as this many rows of every level
_MOST_COLUMNS = 256
_MOST_CELLS = 50_000_000
_CROSSED_COLUMNS = 10
_MOST_CROSSED_VALUES = 32  # a number with no more values than this is crossed like a category
_HASH_FACTOR = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class _Table:
    """The statistics of each combination of values in some columns."""

    columns: np.ndarray
    keys: np.ndarray  # (n_levels,) sorted
    statistics: np.ndarray  # (n_levels + 1, 1 + n_targets); the last row serves unseen levels

    @classmethod
    def fit(cls, fold: Fold, columns: tuple[int, ...]) -> tuple[Self, np.ndarray]:
        keys, ids = np.unique(_hash(_bits(fold.rows.x[:, columns])), return_inverse=True)

        def compute(split: Split) -> np.ndarray:
            totals = fold.totals(ids, len(keys), split.train)
            return _statistics(totals[ids[split.valid]], totals.sum(axis=0))

        totals = fold.totals(ids, len(keys) + 1, np.arange(len(ids)))
        return cls(np.array(columns), keys, _statistics(totals, totals.sum(axis=0))), fold.cross_fitted(
            compute
        )

    def look_up(self, bits: np.ndarray) -> np.ndarray:
        keys = _hash(bits[self.columns])
        place = self.keys.searchsorted(keys)
        return self.statistics[np.where(self.keys.take(place, mode="clip") == keys, place, -1)]


@dataclass(frozen=True)
class TargetEncoding(Generator):
    tables: list[_Table]

    @classmethod
    def fit(cls, fold: Fold, amount: int) -> tuple[Self, np.ndarray]:
        room = min(_MOST_COLUMNS, _MOST_CELLS // len(fold.rows)) // (1 + fold.targets.shape[1])
        fitted = [_Table.fit(fold, columns) for columns in cls._choose(fold, amount, room)]
        return cls([table for table, _ in fitted]), side_by_side(
            [block for _, block in fitted], len(fold.rows)
        )

    @staticmethod
    def _choose(fold: Fold, amount: int, room: int) -> list[tuple[int, ...]]:
        """Categories with the most levels first. Two levels need no encoding."""
        columns = [column for column in fold.shape.categorical if fold.n_values[column] > 2]
        return [(column,) for column in sorted(columns, key=lambda column: -fold.n_values[column])[:room]]

    @property
    def replaced(self) -> list[int]:
        return [int(table.columns[0]) for table in self.tables if len(table.columns) == 1]

    def transform(self, x: np.ndarray) -> np.ndarray:
        bits = _bits(x)
        return side_by_side([table.look_up(bits) for table in self.tables], len(x))

    def state(self) -> State:
        return listed([vars(table) for table in self.tables])

    @classmethod
    def restore(cls, state: State) -> Self:
        return cls([_Table(**table) for table in unlisted(state)])


class Crosses(TargetEncoding):
    @staticmethod
    def _choose(fold: Fold, amount: int, room: int) -> list[tuple[int, ...]]:
        """Up to `amount` pairs and triples of discrete columns, by the product of their importances.

        With several classes there are fewer, as each class takes a column.
        """
        discrete = [
            c
            for c, levels in enumerate(fold.shape.cardinalities)
            if levels or fold.n_values[c] <= _MOST_CROSSED_VALUES
        ]
        strong = fold.strongest(discrete)[:_CROSSED_COLUMNS]
        crosses: list[tuple[int, ...]] = [*combinations(strong, 2), *combinations(strong, 3)]
        return sorted(crosses, key=lambda cross: -fold.importance[list(cross)].prod())[
            : min(2 * amount // (1 + fold.targets.shape[1]), room)
        ]


def _bits(values: np.ndarray) -> np.ndarray:
    """(n_columns, n_rows), the same for equal values. Missing becomes infinity, and -0 becomes 0."""
    canonical = np.fmin(values, np.inf, dtype=np.float32)
    canonical += 0
    return canonical.view(np.uint32).T


def _hash(bits: np.ndarray) -> np.ndarray:
    """A 64-bit key per row."""
    keys = np.zeros(bits.shape[1], dtype=np.uint64)
    for column in bits:
        keys ^= column
        keys *= _HASH_FACTOR
        keys ^= keys >> 32
    return keys


def _statistics(totals: np.ndarray, overall: np.ndarray) -> np.ndarray:
    """Each level's share of the weight, then its smoothed target means."""
    if not overall[0]:  # the earliest rows have nothing to learn from
        return np.full(totals.shape, np.nan, dtype=np.float32)
    means = (totals[:, 1:] + _SMOOTHING * overall[1:] / overall[0]) / (totals[:, :1] + _SMOOTHING)
    return np.hstack([totals[:, :1] / overall[0], means], dtype=np.float32)
