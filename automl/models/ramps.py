"""Extra axes for a kernel: each number cut into pieces, so that it may matter more in some ranges."""

from dataclasses import dataclass
from typing import Self

import numpy as np

_MOST_RAMPS = 400
_SAMPLE_ROWS = 4000


@dataclass(frozen=True)
class Ramps:
    """Each rises between two quantiles of one axis and is flat elsewhere.

    Squared distances along them grow like plain distances along the axis, so the fit can bend sharply in
    one column and stay smooth in the others, as trees do.
    """

    axis: np.ndarray  # (n_ramps,), as are the others
    start: np.ndarray
    span: np.ndarray
    height: np.ndarray

    @classmethod
    def fit(cls, points: np.ndarray, per_axis: int) -> Self:
        """An axis's ramps together vary as much as it does. One with two values gets none.

        >>> Ramps.fit(np.array([[0.0, 0], [1, 1], [3, 1]]), 2).span.tolist()
        [1.0, 2.0]
        """
        ordered = np.sort(points[:: len(points) // _SAMPLE_ROWS + 1], axis=0)
        bent = np.flatnonzero(np.count_nonzero(np.diff(ordered, axis=0), axis=0) > 1)[: _MOST_RAMPS // 2]
        ranks = np.linspace(0, len(ordered) - 1, min(per_axis, _MOST_RAMPS // max(len(bent), 1)) + 1)
        parts = [np.empty((4, 0))]
        for axis in bent:
            values = ordered[:, axis].astype(np.float64)
            edges = np.unique(values[ranks.round().astype(int)])
            starts, spans = edges[:-1], np.diff(edges)
            variance = spans @ ((values[:, None] - starts) / spans).clip(0, 1).var(axis=0)
            heights = np.sqrt(spans * values.var() / variance)
            parts.append(np.stack([np.full(len(spans), axis), starts, spans, heights]))
        axes, *others = np.hstack(parts)
        return cls(axes.astype(np.int64), *others)

    def beside(self, points: np.ndarray) -> np.ndarray:
        """(n_rows, n_axes + n_ramps), with about the same distances as the points had."""
        ramps = ((points[:, self.axis] - self.start) / self.span).clip(0, 1) * self.height
        return np.hstack([points, ramps], dtype=np.float32) * np.float32(0.5**0.5)
