"""Rows as points, placed so that the columns that matter set the distances."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from automl.data.features.scaling import Scaler
from automl.data.rows import Shape
from automl.data.states import State, nested, part

_MOST_LEVELS = 24
_MOST_AXES = 512


@dataclass(frozen=True)
class Embedding:
    """Each axis is one scaled number, or the indicator of one level of a category."""

    column: np.ndarray  # (n_axes,)
    level: np.ndarray  # (n_axes,) the category's code; NaN for a number
    stretch: np.ndarray  # (n_axes,)
    scaler: Scaler  # of the axes that are numbers

    @classmethod
    def fit(cls, x: np.ndarray, shape: Shape, stretch: np.ndarray) -> Self:
        """`stretch` weighs each column; 0 leaves it out."""
        axes: list[tuple[int, float]] = []
        for i in np.argsort(-stretch, kind="stable")[: np.count_nonzero(stretch)]:
            levels = [np.nan]
            if shape.cardinalities[i]:
                codes, counts = np.unique(np.nan_to_num(x[:, i], nan=-1), return_counts=True)
                levels = codes[np.argsort(-counts, kind="stable")[:_MOST_LEVELS]].tolist()
            axes += [(int(i), level) for level in levels]
        places, level = np.array(axes[:_MOST_AXES], dtype=np.float32).reshape(-1, 2).T.copy()
        column = places.astype(np.int64)
        return cls(
            column, level, stretch[column].astype(np.float32), Scaler.fit(x[:, column[np.isnan(level)]])
        )

    def transform(self, x: np.ndarray) -> np.ndarray:
        """(n_rows, n_axes) float32."""
        numbers = np.isnan(self.level)
        points = np.empty((len(x), len(numbers)), dtype=np.float32)
        points[:, numbers] = self.scaler.transform(x[:, self.column[numbers]])
        if not numbers.all():  # fmax gives a missing category the code -1
            points[:, ~numbers] = np.fmax(x[:, self.column[~numbers]], -1) == self.level[~numbers]
        return points * self.stretch

    def state(self) -> State:
        arrays = {"column": self.column, "level": self.level, "stretch": self.stretch}
        return arrays | nested("scaler", self.scaler.state())

    @classmethod
    def restore(cls, state: State) -> Self:
        return cls(state["column"], state["level"], state["stretch"], Scaler(**part("scaler", state)))
