"""Numbers on one scale, whatever their units and outliers."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from automl.data.states import State

_SAMPLE_ROWS = 20_000
_LIMIT = 4.0


@dataclass(frozen=True)
class Scaler:
    centre: np.ndarray  # (n_columns,)
    spread: np.ndarray  # (n_columns,), infinite for a constant column, which then scales to 0

    @classmethod
    def fit(cls, x: np.ndarray) -> Self:
        ordered = np.sort(x[:: max(len(x) // _SAMPLE_ROWS, 1)], axis=0).astype(np.float64)  # NaN sorts last
        last = np.maximum((~np.isnan(ordered)).sum(axis=0) - 1, 0)
        ranks = np.round(np.outer([0.05, 0.5, 0.95], last)).astype(np.int64)
        low, centre, high = np.nan_to_num(np.take_along_axis(ordered, ranks, axis=0))
        extent = np.fmax.reduce(x, axis=0).astype(np.float64) - np.fmin.reduce(x, axis=0)
        spread = np.where(
            high > low, (high - low) / 3.3, extent / 2
        )  # 3.3: a normal column gets its deviation
        return cls(centre, np.where(spread > 0, spread, np.inf))

    def transform(self, x: np.ndarray) -> np.ndarray:
        """Near-linear around the median and bounded in the tails. A missing value becomes 0."""
        z = (x - self.centre) / self.spread
        z[~np.isfinite(z)] = 0
        return (z / np.sqrt(1 + (z / _LIMIT) ** 2)).astype(np.float32)

    def state(self) -> State:
        return dict(vars(self))
