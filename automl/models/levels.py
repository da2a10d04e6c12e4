"""Category codes made small and dense, for models whose cost grows with the largest code."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from automl.data.rows import Shape
from automl.models.contract import State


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
        x = x.copy()
        for column, codes in zip(self.columns, self.kept, strict=True):
            unknown = codes.max(initial=-1) + 1
            ranks = np.full(unknown + 1, np.nan, dtype=np.float32)
            ranks[codes] = np.arange(len(codes))
            x[:, column] = ranks[np.fmin(x[:, column], unknown).astype(np.int64)]  # fmin replaces NaN too
        return x

    def state(self) -> State:
        return {f"levels.{column}": codes for column, codes in zip(self.columns, self.kept, strict=True)}

    @classmethod
    def restore(cls, state: State, shape: Shape) -> Self:
        return cls(shape.categorical, [state[f"levels.{column}"] for column in shape.categorical])
