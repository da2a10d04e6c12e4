"""Intervals and sets of classes that hold the truth as often as asked, from out-of-fold errors."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from automl.errors import UserError

_MAX_ROWS = 20_000
_KEPT_SCORES = 1000
_MAX_BINS, _ROWS_PER_BIN = 12, 200


@dataclass(frozen=True)
class Conformal:
    """A row's score is its error over the usual error at that prediction, or 1 - its class's probability."""

    n_rows: int
    scores: list[float]  # evenly spaced order statistics, ending with the largest
    knots: list[float]  # predictions, ascending
    usual_errors: list[float]  # at each knot
    never_negative: bool = False

    @classmethod
    def fit(cls, prediction: np.ndarray, y: np.ndarray) -> Self:
        """`prediction` comes from models that did not learn from these rows."""
        never_negative = bool(y.min() >= 0)
        if len(y) > _MAX_ROWS:
            sample = np.random.default_rng(0).choice(len(y), _MAX_ROWS, replace=False)
            prediction, y = prediction[sample], y[sample]
        knots, usual = [], []
        if prediction.ndim == 2:
            scores = 1 - prediction[np.arange(len(y)), y].astype(np.float64)
        else:
            errors = np.abs(y - prediction)
            bins = np.array_split(np.argsort(prediction), np.clip(len(y) // _ROWS_PER_BIN, 1, _MAX_BINS))
            least = 0.01 * float(errors.mean()) or 1.0
            knots = [float(np.median(prediction[rows])) for rows in bins]
            usual = [max(float(errors[rows].mean()), least) for rows in bins]
            scores = errors / np.interp(prediction, knots, usual)
        count = min(len(y), _KEPT_SCORES)
        ranks = -(-np.arange(1, count + 1) * len(y) // count)
        return cls(len(y), np.sort(scores)[ranks - 1].tolist(), knots, usual, never_negative)

    def interval(self, values: np.ndarray, level: float) -> np.ndarray:
        """(n_rows, 2): the lower and the upper end.

        >>> Conformal.fit(np.zeros(9), np.arange(9.0) - 1).interval(np.array([10.0]), 0.8).tolist()
        [[4.0, 16.0]]
        """
        margin = self._bound(level) * np.interp(values, self.knots, self.usual_errors)
        floor = np.minimum(values, 0) if self.never_negative else -np.inf
        return np.column_stack([np.maximum(values - margin, floor), values + margin])

    def sets(self, proba: np.ndarray, level: float) -> np.ndarray:
        """(n_rows, n_classes): whether the class is in the row's set."""
        return 1 - proba <= self._bound(level)

    def _bound(self, level: float) -> float:
        if not 0 < level < 1:
            raise UserError(f"The level must lie between 0 and 1, such as 0.9; got {level}.")
        rank = math.ceil(round((self.n_rows + 1) * level, 9))
        if rank > self.n_rows:
            most = math.floor(1e5 * self.n_rows / (self.n_rows + 1)) / 1e5
            raise UserError(
                f"The predictor was checked on {self.n_rows:,} rows, too few for a level of {level}. "
                f"Ask for at most {most}."
            )
        return self.scores[math.ceil(rank * len(self.scores) / self.n_rows) - 1]
