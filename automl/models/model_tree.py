"""A shallow tree with a linear model in each leaf, split by gradients (Broelemann and Kasneci, 2019).

It grows a level at a time. Each node's model is pulled towards its parent's, so that a leaf of few rows,
or of one class, still predicts sensibly.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from automl.data.features.embedding import Embedding
from automl.data.rows import Rows, Shape
from automl.data.states import nested, part
from automl.models.contract import Model, Params, State, Training
from automl.models.descent import PenalisedLoss
from automl.models.gradient_split import best_split
from automl.models.links import from_scores
from automl.models.sampling import sampled_rows

_ITERATIONS = 50
_MOST_CELLS = 30_000_000
_BLOCK_ROWS = 16_384


@dataclass(frozen=True)
class ModelTree(Model):
    """Node n has the children 2n + 1 and 2n + 2. One that did not split sends every row left."""

    embedding: Embedding
    term: np.ndarray  # (n_inner_nodes,)
    threshold: np.ndarray  # (n_inner_nodes,); values up to it go left
    weights: np.ndarray  # (n_leaves, n_terms, n_outputs)
    n_classes: int

    length = "depth"

    @classmethod
    def fit(cls, training: Training) -> Self:
        shape, watch = training.shape, training.watch
        embedding = Embedding.fit(sampled_rows(training).x, shape, np.ones(len(shape.cardinalities)))
        rows = sampled_rows(training, most=_MOST_CELLS // len(embedding.column))
        rows = replace(rows, x=_terms(embedding, rows.x))
        root = _linear_fit(rows, training, parent=None)
        tree = best = cls(embedding, np.zeros(0, np.int64), np.zeros(0), root[None], shape.n_classes)
        watch.begin(patience=2, checkpoints=(1,))
        going = watch.steps > 0
        while going:
            tree = tree._deeper(rows, training)
            going = watch.step(lambda: tree.predict(np.asarray(training.valid_x)))  # noqa: B023
            best = tree if watch.improved else best
        return best

    def _deeper(self, rows: Rows, training: Training) -> Self:
        leaves, n_leaves = self._leaves(rows.x), len(self.weights)
        term, threshold = np.zeros(n_leaves, np.int64), np.full(n_leaves, np.inf)
        weights = self.weights.repeat(2, axis=0)
        for leaf in np.unique(leaves):
            training.watch.tick(leaf / n_leaves)
            own, parent = rows.take(leaves == leaf), self.weights[leaf]
            slopes = PenalisedLoss(own.x, own, training.shape, 0).row_losses(own.x @ parent)[1]
            if split := best_split(own, slopes, training.params, training.watch.check_deadline):
                term[leaf], threshold[leaf] = split
                right = own.x[:, term[leaf]] > threshold[leaf]
                for side in 0, 1:
                    weights[2 * leaf + side] = _linear_fit(own.take(right == side), training, parent)
        return replace(
            self, term=np.r_[self.term, term], threshold=np.r_[self.threshold, threshold], weights=weights
        )

    def _leaves(self, terms: np.ndarray) -> np.ndarray:
        nodes = np.zeros(len(terms), np.int64)
        for _ in range(len(self.term).bit_length()):
            nodes = 2 * nodes + 1 + (terms[np.arange(len(terms)), self.term[nodes]] > self.threshold[nodes])
        return nodes - len(self.term)

    def predict(self, x: np.ndarray) -> np.ndarray:
        scores = np.empty((len(x), self.weights.shape[2]))
        for start in range(0, len(x), _BLOCK_ROWS):
            terms = _terms(self.embedding, x[start : start + _BLOCK_ROWS])
            leaves = self._leaves(terms)
            for leaf in np.unique(leaves):
                scores[start + np.flatnonzero(leaves == leaf)] = terms[leaves == leaf] @ self.weights[leaf]
        return from_scores(scores, self.n_classes)

    def state(self) -> State:
        arrays = {"term": self.term, "threshold": self.threshold, "weights": self.weights}
        return arrays | nested("embedding", self.embedding.state())

    @classmethod
    def restore(cls, state: State, shape: Shape, params: Params) -> Self:
        embedding = Embedding.restore(part("embedding", state))
        return cls(embedding, state["term"], state["threshold"], state["weights"], shape.n_classes)

    @classmethod
    def shorten(cls, params: Params, share: float) -> Params | None:
        return super().shorten(params, share) or (params | {"depth": 1} if params["depth"] > 1 else None)


def _terms(embedding: Embedding, x: np.ndarray) -> np.ndarray:
    return np.column_stack([np.ones(len(x), np.float32), embedding.transform(x)])


def _linear_fit(rows: Rows, training: Training, parent: np.ndarray | None) -> np.ndarray:
    l2 = training.params["l2" if parent is None else "pull"]
    loss = PenalisedLoss(rows.x, rows, training.shape, l2, centre=parent)
    return loss.solve(_ITERATIONS, lambda _: training.watch.check_deadline())
