"""The encoded form of a table: all that a worker knows of the user's data."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

Task = Literal["binary", "multiclass", "regression"]


@dataclass(frozen=True)
class Shape:
    """What the columns of `Rows.x` and the target are."""

    cardinalities: tuple[int, ...]  # per column: the number of categories, or 0 for a number
    n_classes: int  # 0 for regression

    @property
    def categorical(self) -> list[int]:
        return [column for column, levels in enumerate(self.cardinalities) if levels]

    @property
    def numeric(self) -> list[int]:
        return [column for column, levels in enumerate(self.cardinalities) if not levels]

    @property
    def n_outputs(self) -> int:
        """Raw scores per row: one for regression and for two classes."""
        return self.n_classes if self.n_classes > 2 else 1


@dataclass(frozen=True)
class Rows:
    """Encoded rows. A category is a code from 0; NaN is missing or unseen; nothing is infinite."""

    x: np.ndarray  # (n_rows, n_columns) float32
    y: np.ndarray  # (n_rows,) int64 class codes, or float64 values
    weight: np.ndarray | None = None  # (n_rows,) float64, positive, with mean 1 over the table
    group: np.ndarray | None = None  # (n_rows,) int64; rows of one group stay on one side of any split
    time: np.ndarray | None = None  # (n_rows,) int64 ranks; no row learns from a later one

    def __len__(self) -> int:
        return len(self.y)

    def take(self, index: np.ndarray) -> Rows:
        roles = (self.weight, self.group, self.time)
        return Rows(self.x[index], self.y[index], *(None if role is None else role[index] for role in roles))


@dataclass(frozen=True)
class Split:
    """Sorted positions of the rows that a fit learns from and of those that score it."""

    train: np.ndarray
    valid: np.ndarray
