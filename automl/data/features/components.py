"""The principal components of the numbers, which take their place."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from automl.data.features.fold import Fold, Generator
from automl.data.features.scaling import Scaler
from automl.data.states import State, nested, part

_KEPT_VARIANCE = 0.9
_MOST_WORK = 2e9  # rows x columns squared
_FEWEST_ROWS = 1000


def n_components(variances: np.ndarray) -> int:
    """The fewest of these falling variances that hold 90% of their sum.

    >>> n_components(np.array([0.6, 0.25, 0.1, 0.05])), n_components(np.zeros(2))
    (3, 0)
    """
    return int(np.count_nonzero(np.cumsum(variances) - variances < _KEPT_VARIANCE * variances.sum()))


@dataclass(frozen=True)
class Components(Generator):
    columns: np.ndarray
    scaler: Scaler
    mean: np.ndarray  # (n_columns,) of the scaled numbers
    axes: np.ndarray  # (n_columns, n_components)

    @classmethod
    def fit(cls, fold: Fold, amount: int) -> tuple[Self, np.ndarray]:
        columns = np.array(fold.shape.numeric, np.int64)
        most = max(int(_MOST_WORK / max(len(columns), 1) ** 2), _FEWEST_ROWS)
        numbers = fold.rows.x[np.random.default_rng(fold.seed).permutation(len(fold.rows))[:most]][:, columns]
        scaler = Scaler.fit(numbers)
        scaled = scaler.transform(numbers).astype(np.float64)
        mean, deviation = scaled.mean(axis=0), np.maximum(scaled.std(axis=0), 1e-6)
        fold.tick()
        _, lengths, directions = np.linalg.svd((scaled - mean) / deviation, full_matrices=False)
        components = cls(columns, scaler, mean, directions[: n_components(lengths**2)].T / deviation[:, None])
        return components, components.transform(fold.rows.x)

    @property
    def replaced(self) -> list[int]:
        return self.columns.tolist() if self.axes.size else []

    def transform(self, x: np.ndarray) -> np.ndarray:
        return ((self.scaler.transform(x[:, self.columns]) - self.mean) @ self.axes).astype(np.float32)

    def state(self) -> State:
        arrays = {"columns": self.columns, "mean": self.mean, "axes": self.axes}
        return arrays | nested("scaler", self.scaler.state())

    @classmethod
    def restore(cls, state: State) -> Self:
        return cls(state["columns"], Scaler(**part("scaler", state)), state["mean"], state["axes"])
