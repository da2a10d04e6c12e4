"""The targets of the nearest training rows: in the whole table, and in planes of its strongest numbers."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any, Self

import numpy as np

from automl.data.features.embedding import Embedding
from automl.data.features.fold import Fold, Generator, side_by_side
from automl.data.states import State, listed, nested, part, unlisted

_COUNTS = (2, 6, 20)
_COUNTS_FOR_MANY_CLASSES = (8,)  # each count costs a column a class
_MANY_CLASSES = 4
_PLANE_COLUMNS = 3
_CONTINUOUS_VALUES = 50
_IMPORTANCE_POWER = 0.35
# A k-d tree slows as dimensions grow; few axes and an approximate search keep it far from quadratic.
_MOST_AXES = 16
_SLACK_PER_AXIS = 0.15
_BLOCK_ROWS = 4096


@dataclass(frozen=True)
class _Reference:
    """The points among which neighbours are sought."""

    points: np.ndarray  # (n_points, n_axes), distinct: repeated rows would make the search quadratic
    totals: np.ndarray  # (n_points, 1 + n_targets) float32, as `Fold.totals`

    @cached_property
    def _tree(self) -> Any:
        from scipy.spatial import KDTree  # slow to import

        return KDTree(self.points, balanced_tree=False, leafsize=24)

    def statistics(self, queries: np.ndarray, tick: Callable[[], None] = lambda: None) -> np.ndarray:
        """Per count of neighbours: the log of their summed closeness, and their target means by closeness."""
        counts = _COUNTS if self.totals.shape[1] - 1 <= _MANY_CLASSES else _COUNTS_FOR_MANY_CLASSES
        columns = np.full((len(queries), len(counts), self.totals.shape[1]), np.nan, dtype=np.float32)
        ranks = np.arange(min(counts[-1], len(self.points))) + 1
        is_counted = np.greater_equal.outer(counts, ranks)
        slack = _SLACK_PER_AXIS * max(self.points.shape[1] - 2, 0)
        for start in range(0, len(queries) if len(ranks) else 0, _BLOCK_ROWS):  # the earliest rows have none
            tick()
            block = slice(start, start + _BLOCK_ROWS)
            distances, nearest = self._tree.query(queries[block], ranks, eps=slack)
            # The offset keeps an exact repeat from taking all the weight.
            closeness = 1 / (distances + 0.05 * distances[:, -1:] + 1e-6)
            sums = closeness[:, None] * is_counted @ self.totals[nearest]  # (rows, counts, totals)
            columns[block] = sums / sums[..., :1]
            columns[block, :, 0] = np.log(sums[..., 0])
        return columns.reshape(len(queries), -1)


@dataclass(frozen=True)
class _Space:
    embedding: Embedding
    projection: np.ndarray  # (the embedding's axes, n_axes)
    reference: _Reference

    @classmethod
    def fit(cls, fold: Fold, stretch: np.ndarray) -> tuple[Self, np.ndarray]:
        embedding = Embedding.fit(fold.rows.x, fold.shape, stretch)
        embedded = embedding.transform(fold.rows.x)
        projection = _principal_axes(embedded)
        located = _project(embedded, projection)
        as_bytes = located.view(f"V{located.strides[0]}").ravel()
        _, first, ids = np.unique(as_bytes, return_index=True, return_inverse=True)
        points = located[first]

        def reference(source: np.ndarray) -> _Reference:
            totals = fold.totals(ids, len(points), source)
            seen = totals[:, 0] > 1e-20  # a smaller weight would vanish in single precision
            return _Reference(points[seen], totals[seen].astype(np.float32))

        columns = fold.cross_fitted(
            lambda split: reference(split.train).statistics(located[split.valid], fold.tick)
        )
        return cls(embedding, projection, reference(np.arange(len(ids)))), columns

    def look_up(self, x: np.ndarray) -> np.ndarray:
        return self.reference.statistics(_project(self.embedding.transform(x), self.projection))

    def state(self) -> State:
        arrays = {
            "projection": self.projection,
            "points": self.reference.points,
            "totals": self.reference.totals,
        }
        return arrays | nested("embedding", self.embedding.state())

    @classmethod
    def restore(cls, state: State) -> Self:
        embedding = Embedding.restore(part("embedding", state))
        return cls(embedding, state["projection"], _Reference(state["points"], state["totals"]))


@dataclass(frozen=True)
class Neighbours(Generator):
    spaces: list[_Space]

    @classmethod
    def fit(cls, fold: Fold, amount: int) -> tuple[Self, np.ndarray]:
        stretches = [fold.importance**_IMPORTANCE_POWER] if fold.importance.any() else []
        if fold.shape.n_classes <= 2:
            continuous = [c for c in fold.shape.numeric if fold.n_values[c] >= _CONTINUOUS_VALUES]
            planes = combinations(fold.strongest(continuous)[:_PLANE_COLUMNS], 2)
            stretches += [np.isin(np.arange(len(fold.importance)), plane) * 1.0 for plane in planes]
        fitted = [_Space.fit(fold, stretch) for stretch in stretches]
        return cls([space for space, _ in fitted]), side_by_side(
            [block for _, block in fitted], len(fold.rows)
        )

    def transform(self, x: np.ndarray) -> np.ndarray:
        return side_by_side([space.look_up(x) for space in self.spaces], len(x))

    def state(self) -> State:
        return listed([space.state() for space in self.spaces])

    @classmethod
    def restore(cls, state: State) -> Self:
        return cls([_Space.restore(space) for space in unlisted(state)])


def _principal_axes(points: np.ndarray) -> np.ndarray:
    if points.shape[1] <= _MOST_AXES:
        return np.eye(points.shape[1])
    centred = points - points.mean(axis=0)
    return np.linalg.eigh((centred.T @ centred).astype(np.float64))[1][:, -_MOST_AXES:].copy()


def _project(embedded: np.ndarray, projection: np.ndarray) -> np.ndarray:
    """In double precision, so that rounding, which varies with the batch, does not reorder neighbours."""
    return np.ascontiguousarray(embedded @ projection, dtype=np.float32)
