"""One fold's training rows, and the rule by which they learn from each other's targets."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from automl.data.rows import Rows, Shape, Split
from automl.data.states import State

Importance = Callable[[Rows, Shape], np.ndarray]  # each column's share of what predicts the target

_INNER_FOLDS = 10
_PERIODS = 16
_GROUP_FOLDS_IN_A_PERIOD = 3
_MOST_CLASSES = 32


@dataclass(frozen=True)
class Fold:
    rows: Rows
    shape: Shape
    seed: int
    measure: Importance
    tick: Callable[[], None]  # raises once the time is up

    @cached_property
    def importance(self) -> np.ndarray:
        return self.measure(self.rows, self.shape)

    def strongest(self, columns: list[int]) -> list[int]:
        """Those of the columns that matter at all, most important first."""
        return sorted((c for c in columns if self.importance[c] > 0), key=lambda c: -self.importance[c])

    @cached_property
    def n_values(self) -> list[int]:
        """Distinct values per column."""
        return [len(np.unique(column)) for column in self.rows.x.T]

    @cached_property
    def weight(self) -> np.ndarray:
        return np.ones(len(self.rows)) if self.rows.weight is None else self.rows.weight

    @cached_property
    def targets(self) -> np.ndarray:
        return target_columns(self.rows.y, self.shape.n_classes, most=_MOST_CLASSES)

    def totals(self, ids: np.ndarray, n_ids: int, source: np.ndarray) -> np.ndarray:
        """Per id, over the `source` rows: their weight, then each weighted target. (n_ids, 1 + n_targets)."""
        ids = ids[source]
        return np.column_stack([np.bincount(ids, addend[source], n_ids) for addend in self._addends])

    @cached_property
    def _addends(self) -> np.ndarray:
        return np.vstack([self.weight, self.weight * self.targets.T])

    @cached_property
    def inner_splits(self) -> list[Split]:
        return inner_splits(self.rows, self.seed, folds=_INNER_FOLDS, periods=_PERIODS)

    def cross_fitted(self, compute: Callable[[Split], np.ndarray]) -> np.ndarray:
        """Columns for all the rows, from `compute`'s columns for the `valid` rows of each inner split."""
        blocks = []
        for split in self.inner_splits:
            self.tick()
            blocks.append(compute(split))
        columns = np.empty((len(self.rows), blocks[0].shape[1]), dtype=np.float32)
        for split, block in zip(self.inner_splits, blocks, strict=True):
            columns[split.valid] = block
        return columns


class Generator(ABC):
    """A fitted source of extra numeric columns."""

    @classmethod
    @abstractmethod
    def fit(cls, fold: Fold, amount: int) -> tuple[Self, np.ndarray]:
        """The generator, and its float32 columns for the fold's own rows. There may be none."""

    @property
    def replaced(self) -> list[int]:
        """The original columns whose place its columns take."""
        return []

    @abstractmethod
    def transform(self, x: np.ndarray) -> np.ndarray:
        """The columns for new rows."""

    @abstractmethod
    def state(self) -> State: ...

    @classmethod
    @abstractmethod
    def restore(cls, state: State) -> Self: ...


def target_columns(y: np.ndarray, n_classes: int, *, most: int) -> np.ndarray:
    """(n_rows, n_targets): the value, or an indicator of each of the `most` commonest classes."""
    if n_classes <= 2:
        return y[:, None].astype(np.float32)
    commonest = np.sort(np.argsort(-np.bincount(y, minlength=n_classes), kind="stable")[:most])
    return (y[:, None] == commonest).astype(np.float32)


def inner_splits(rows: Rows, seed: int, *, folds: int, periods: int) -> list[Split]:
    """Every row is in one `valid`; its `train` holds neither it, nor its group, nor a later row."""
    if rows.time is None:
        parts = inner_parts(rows, folds, seed)
        masks = [(parts != part, parts == part) for part in np.unique(parts)]
    else:
        places = np.searchsorted(np.sort(rows.time), rows.time)  # equal times stay together
        parts = places * periods // len(rows)
        masks = [(parts < period, parts == period) for period in np.unique(parts)]
        if rows.group is not None:
            parts = inner_parts(rows, _GROUP_FOLDS_IN_A_PERIOD, seed)
            masks = [(old & (parts != p), new & (parts == p)) for old, new in masks for p in np.unique(parts)]
    return [Split(_positions(train), _positions(valid)) for train, valid in masks if valid.any()]


def inner_parts(rows: Rows, n_parts: int, seed: int) -> np.ndarray:
    """A random part for each row, which keeps groups whole."""
    units = np.arange(len(rows)) if rows.group is None else np.unique(rows.group, return_inverse=True)[1]
    return np.random.default_rng(seed).permutation(units.max() + 1)[units] % n_parts


def side_by_side(blocks: list[np.ndarray], n_rows: int) -> np.ndarray:
    return np.hstack([np.empty((n_rows, 0)), *blocks], dtype=np.float32)


def _positions(mask: np.ndarray) -> np.ndarray:
    return np.flatnonzero(mask).astype(np.int32)
