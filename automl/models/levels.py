"""Category codes made small and dense, for models whose cost grows with the largest code."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from automl.data.rows import Shape
from automl.models.contract import State

_BLOCK_ROWS = 4096


@dataclass(frozen=True)
class Levels:
    """Each category's commonest levels, renumbered by falling frequency. The others become missing."""

    columns: list[int]
    kept: list[np.ndarray]  # per column: the original codes, commonest first

    @classmethod
    def fit(cls, x: np.ndarray, shape: Shape, *, most: int) -> Self:
        kept = []
        for column in shape.categorical:
            codes, counts = np.unique(x[~np.isnan(x[:, column]), column], return_counts=True)
            kept.append(codes[np.argsort(-counts, kind="stable")[:most]].astype(np.int32))
        return cls(shape.categorical, kept)

    def transform(self, x: np.ndarray) -> np.ndarray:
        if not self.columns:
            return x
        unknown, starts, ranks = self._table
        x = x.copy()
        for block in (x[start : start + _BLOCK_ROWS] for start in range(0, len(x), _BLOCK_ROWS)):
            codes = np.fmin(block[:, self.columns], unknown)  # fmin replaces NaN too
            block[:, self.columns] = ranks[codes.astype(np.int64) + starts]
        return x

    @cached_property
    def _table(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each column, the first code past its known ones and where its ranks start; then the ranks."""
        unknown = np.array([codes.max(initial=-1) + 1 for codes in self.kept])
        starts = np.cumsum(unknown + 1) - (unknown + 1)
        ranks = np.full((unknown + 1).sum(), np.nan, dtype=np.float32)
        for start, codes in zip(starts, self.kept, strict=True):
            ranks[start + codes] = np.arange(len(codes))
        return unknown.astype(np.float32), starts, ranks

    def state(self) -> State:
        return {f"levels.{column}": codes for column, codes in zip(self.columns, self.kept, strict=True)}

    @classmethod
    def restore(cls, state: State, shape: Shape) -> Self:
        return cls(shape.categorical, [state[f"levels.{column}"] for column in shape.categorical])
