"""The target as a model sees it, and the way back."""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from automl.data.features.unskew import Unskew
from automl.data.rows import Rows

_UNCHANGED = Unskew()


@dataclass(frozen=True)
class TargetScale:
    """Maps the target to what a model learns: standardised values, or codes of the classes in the fold."""

    n_classes: int
    present: list[int]
    absent_probability: float = 0.0
    log: bool = False
    center: float = 0.0
    spread: float = 0.0
    unskew: Unskew = _UNCHANGED

    @classmethod
    def fit(cls, rows: Rows, n_classes: int, *, log: bool, unskew: bool = False) -> Self:
        if n_classes:
            return cls(
                n_classes, np.unique(rows.y).tolist(), absent_probability=0.1 / (len(rows) + n_classes)
            )
        y = np.log1p(rows.y) if log else rows.y
        evening = Unskew.fit(y, rows.weight) if unskew and np.ptp(y) and not log else _UNCHANGED
        y = evening.apply(y)
        center = np.average(y, weights=rows.weight)
        spread = math.sqrt(np.average((y - center) ** 2, weights=rows.weight)) if np.ptp(y) else 0.0
        return cls(0, [], log=log, center=float(center), spread=spread, unskew=evening)

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> Self:
        return replace(cls(**saved), unskew=Unskew(**saved["unskew"]))

    @property
    def varies(self) -> bool:
        return len(self.present) > 1 or self.spread > 0

    def encode(self, y: np.ndarray) -> np.ndarray:
        if self.n_classes:
            return np.searchsorted(self.present, y)
        return (self.unskew.apply(np.log1p(y) if self.log else y) - self.center) / self.spread

    def decode(self, prediction: np.ndarray) -> np.ndarray:
        if not self.n_classes:
            values = self.unskew.undo(np.asarray(prediction, np.float64) * self.spread + self.center)
            return np.expm1(values) if self.log else values
        if len(self.present) == self.n_classes:
            return prediction
        proba = np.full((len(prediction), self.n_classes), self.absent_probability)
        proba[:, self.present] = prediction * (
            1 - self.absent_probability * (self.n_classes - len(self.present))
        )
        return proba
