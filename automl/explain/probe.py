"""Rows that a predictor did not learn from, to be predicted again and again with one column changed."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from automl.data.rows import Rows
from automl.errors import UserError
from automl.results.predictor import Predictor
from automl.results.result import Result

_FEWEST_ROWS = 100
_BATCH_CELLS = 8_000_000


@dataclass(frozen=True)
class Probe:
    predictor: Predictor
    rows: Rows  # in random order
    shares: np.ndarray | None = None  # of the members in each row; None where none has learnt from any

    @classmethod
    def of_held_out(cls, result: Result) -> Self:
        if result.held_out is None:
            raise UserError(
                "There are no held-out rows to measure on: only a run's folder and a freshly fitted "
                "estimator keep some, for the blend. Give new rows, with their target."
            )
        return cls(result.predictor, result.held_out.rows, result.held_out.shares)

    @classmethod
    def of_rows(cls, predictor: Predictor, frame: pd.DataFrame, y: pd.Series) -> Self:
        rows = Rows(predictor.schema.encode(frame), predictor.target.encode(y))
        if len(rows) < 2:
            raise UserError("Importance shuffles a column among the rows, so it needs at least two.")
        return cls(predictor, rows.take(np.random.default_rng(0).permutation(len(rows))))

    @property
    def seconds_per_row(self) -> float:
        """By the costs that the fits recorded, so that the same predictor always gets the same rows."""
        costs = np.array([member.seconds_per_row for member in self.predictor.recipe.members])
        return float(costs.sum() if self.shares is None else costs @ (self.shares > 0).mean(axis=1)) + 1e-6

    def within(self, seconds: float, passes: int) -> Self:
        """As many of the rows as can be predicted `passes` times in about this long."""
        size = max(int(seconds / (passes * self.seconds_per_row)), _FEWEST_ROWS)
        first = np.arange(min(size, len(self.rows)))
        shares = None if self.shares is None else self.shares[:, first]
        return type(self)(self.predictor, self.rows.take(first), shares)

    def predict(self, changes: list[tuple[np.ndarray, np.ndarray]]) -> list[np.ndarray]:
        """One estimate of the rows for each change: some encoded columns, and their new values."""
        x, estimates = self.rows.x, []
        size = max(_BATCH_CELLS // x.size, 1)
        for first in range(0, len(changes), size):
            batch = changes[first : first + size]
            copies = np.tile(x, (len(batch), 1, 1))
            for copy, (columns, values) in zip(copies, batch, strict=True):
                copy[:, columns] = values
            shares = None if self.shares is None else np.tile(self.shares, len(batch))
            stacked = self.predictor.estimate_encoded(copies.reshape(-1, x.shape[1]), shares)
            estimates += np.split(stacked, len(batch))
        return estimates
