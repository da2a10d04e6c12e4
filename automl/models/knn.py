"""The nearest neighbours' vote or mean, among a bounded number of reference rows."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from automl.data.features.embedding import Embedding
from automl.data.rows import Shape
from automl.data.states import nested, part
from automl.models.contract import Model, Params, State, Training
from automl.models.importance import stretched_embedding
from automl.models.sampling import sampled_rows

_MOST_CELLS = 4_000_000  # of the references: a prediction reads them all
_BLOCK_ROWS = 8192
_PRIOR_VOTES = 0.5  # for the class shares, so that no class is ruled out
_TIE_STEP = 1e-11  # of squared distance, where typical rows lie 1 apart: above rounding, below all else


@dataclass(frozen=True)
class KNN(Model):
    embedding: Embedding
    points: np.ndarray  # (n_references, n_axes)
    y: np.ndarray
    weight: np.ndarray
    params: Params
    n_classes: int

    length = "passes"

    @classmethod
    def fit(cls, training: Training) -> Self:
        rows = sampled_rows(training)
        embedding = stretched_embedding(training, rows)
        rows = sampled_rows(training, most=_MOST_CELLS // len(embedding.column))
        weight = np.ones(len(rows)) if rows.weight is None else rows.weight
        points = embedding.transform(rows.x)
        model = cls(embedding, points, rows.y, weight, training.params, training.shape.n_classes)
        training.watch.begin()
        training.watch.step(lambda: model.predict(np.asarray(training.valid_x)))
        return model

    @cached_property
    def _index(self) -> Any:
        from sklearn.neighbors import NearestNeighbors  # slow to import

        # An axis of their own settles ties by order; rounding, which varies with the batch, would otherwise.
        tie_breaker = np.sqrt(_TIE_STEP * np.arange(len(self.points)))
        count = min(self.params["k"], max(len(self.points) // 4, 1))
        return NearestNeighbors(n_neighbors=count, algorithm="brute").fit(np.c_[self.points, tie_breaker])

    def predict(self, x: np.ndarray) -> np.ndarray:
        blocks = np.split(x, range(_BLOCK_ROWS, len(x), _BLOCK_ROWS))
        return np.concatenate([self._predict_block(block) for block in blocks])

    def _predict_block(self, x: np.ndarray) -> np.ndarray:
        distances, nearest = self._index.kneighbors(np.c_[self.embedding.transform(x), np.zeros(len(x))])
        votes = self.weight[nearest]
        if self.params["weights"] == "distance":  # the offset keeps an exact repeat from taking every vote
            votes = votes / (distances + 0.1 * distances[:, -1:] + 1e-3)
        votes = votes / votes.sum(axis=1, keepdims=True)
        if not self.n_classes:
            return (votes * self.y[nearest]).sum(axis=1)
        prior = np.bincount(self.y, self.weight) / self.weight.sum()
        totals = np.tile(_PRIOR_VOTES / nearest.shape[1] * prior, (len(x), 1))
        np.add.at(totals, (np.arange(len(x))[:, None], self.y[nearest]), votes)
        return totals / totals.sum(axis=1, keepdims=True)

    def state(self) -> State:
        arrays = {"points": self.points, "y": self.y, "weight": self.weight}
        return arrays | nested("embedding", self.embedding.state())

    @classmethod
    def restore(cls, state: State, shape: Shape, params: Params) -> Self:
        embedding = Embedding.restore(part("embedding", state))
        return cls(embedding, state["points"], state["y"], state["weight"], params, shape.n_classes)
