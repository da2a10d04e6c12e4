"""A root or logarithm that evens out a target with a long right tail."""

from dataclasses import dataclass
from typing import Self

import numpy as np

_POWERS = (1.0, 0.5, 0.0)  # 0 stands for the logarithm
_HEADROOM = 0.1  # of the training range, above it


@dataclass(frozen=True)
class Unskew:
    power: float = 1.0
    origin: float = 0.0  # below every training value
    ceiling: float = 0.0  # of a prediction, transformed: undoing a logarithm would blow an extrapolation up

    @classmethod
    def fit(cls, y: np.ndarray, weight: np.ndarray | None) -> Self:
        """The power that leaves the least skew.

        >>> Unskew.fit(np.array([1.0, 10, 100]), None).power, Unskew.fit(np.array([1.0, 2, 3]), None).power
        (0.0, 1.0)
        """
        origin = 0.0 if y.min() > 0 else float(y.min() - (y.mean() - y.min()) / 20)
        best = min(
            (cls(power, origin) for power in _POWERS), key=lambda option: abs(_skew(option.apply(y), weight))
        )
        return cls(best.power, origin, float(best.apply(y.max() + _HEADROOM * np.ptp(y))))

    def apply(self, y: np.ndarray) -> np.ndarray:
        if self.power == 1:
            return y
        return (y - self.origin) ** self.power if self.power else np.log(y - self.origin)

    def undo(self, values: np.ndarray) -> np.ndarray:
        if self.power == 1:
            return values
        values = np.minimum(values, self.ceiling)
        return self.origin + (np.maximum(values, 0) ** (1 / self.power) if self.power else np.exp(values))


def _skew(values: np.ndarray, weight: np.ndarray | None) -> float:
    centred = (values - np.average(values, weights=weight)) / (np.ptp(values) or 1)
    return np.average(centred**3, weights=weight) / (np.average(centred**2, weights=weight) ** 1.5 or 1)
