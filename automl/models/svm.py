"""A support vector machine with a Gaussian kernel, solved in the span of some landmark rows (Nyström).

On a table with no more rows than landmarks, the kernel is exact.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from automl.data.features.embedding import Embedding
from automl.data.features.fold import inner_parts
from automl.data.rows import Rows, Shape
from automl.data.states import nested, part
from automl.models.contract import Model, Params, State, Training
from automl.models.descent import PenalisedLoss
from automl.models.importance import stretched_embedding
from automl.models.kernels import calibrate, squared_distances
from automl.models.links import from_scores
from automl.models.sampling import sampled_rows

_BLOCK_ROWS = 512
_CALIBRATION_PARTS, _CALIBRATION_ITERATIONS = 4, 40
_SMALLEST_EIGENVALUE = 1e-7  # as a share of the largest


class MarginLoss(PenalisedLoss):
    """The squared hinge of each class against the rest, or the squared error beyond `epsilon`."""

    def __init__(self, terms: np.ndarray, rows: Rows, shape: Shape, params: Params) -> None:
        super().__init__(terms, rows, shape, 1 / params["c"])
        self._epsilon = params["epsilon"]
        self._sides = np.where(rows.y[:, None] == np.arange(shape.n_classes)[-shape.n_outputs :], 1, -1)

    def row_losses(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if self._n_classes:
            excess = self._sides * np.minimum(self._sides * scores - 1, 0)
        else:
            errors = scores - self._y[:, None]
            excess = errors - errors.clip(-self._epsilon, self._epsilon)
        return (excess**2).sum(axis=1), 2 * excess

    @staticmethod
    def _typical_curvature(shape: Shape) -> float:
        return 1


@dataclass(frozen=True)
class SVM(Model):
    embedding: Embedding
    landmarks: np.ndarray  # (n_landmarks, n_axes)
    coefficients: np.ndarray  # (n_landmarks, n_outputs); with the intercept they give calibrated scores
    intercept: np.ndarray  # (n_outputs,)
    n_classes: int

    length = "iterations"

    @classmethod
    def fit(cls, training: Training) -> SVM:
        rows, shape, params = sampled_rows(training), training.shape, training.params
        embedding = stretched_embedding(training, rows, bandwidth=params["bandwidth"])
        points = embedding.transform(rows.x)
        landmarks = points[: params["landmarks"]].copy()
        terms, centre, basis = _terms(points, landmarks, training)
        slope, shift = _platt(terms, rows, training) if shape.n_classes else (np.ones(1), np.zeros(1))

        def model(weights: np.ndarray) -> SVM:
            coefficients = slope * basis @ weights[1:]
            intercept = slope * weights[0] + shift - centre @ coefficients
            return cls(embedding, landmarks, coefficients, intercept, shape.n_classes)

        def predict(weights: np.ndarray) -> np.ndarray:
            return model(weights).predict(np.asarray(training.valid_x))

        return model(MarginLoss(terms, rows, shape, params).solve_watched(training.watch, predict))

    def predict(self, x: np.ndarray) -> np.ndarray:
        blocks = map(self.embedding.transform, np.split(x, range(_BLOCK_ROWS, len(x), _BLOCK_ROWS)))
        scores = np.vstack([_gaussian(block, self.landmarks) @ self.coefficients for block in blocks])
        return from_scores(scores + self.intercept, self.n_classes)

    def state(self) -> State:
        arrays = {"landmarks": self.landmarks, "coefficients": self.coefficients, "intercept": self.intercept}
        return arrays | nested("embedding", self.embedding.state())

    @classmethod
    def restore(cls, state: State, shape: Shape, params: Params) -> Self:
        embedding = Embedding.restore(part("embedding", state))
        return cls(embedding, state["landmarks"], state["coefficients"], state["intercept"], shape.n_classes)


def _gaussian(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.exp(-np.minimum(squared_distances(a, b), 60))  # any smaller would be a slow subnormal


def _terms(points: np.ndarray, landmarks: np.ndarray, training: Training) -> tuple[np.ndarray, ...]:
    """A 1, then (kernel - `centre`) @ `basis`, in which a weight's length is the kernel's norm."""
    gram = _gaussian(landmarks, landmarks)
    values, vectors = np.linalg.eigh(gram)
    kept = values > _SMALLEST_EIGENVALUE * values[-1]
    centre, basis = gram.mean(axis=0), vectors[:, kept] / np.sqrt(values[kept])
    terms = np.ones((len(points), 1 + kept.sum()), np.float32)
    for start in range(0, len(points), _BLOCK_ROWS):
        training.watch.check_deadline()
        block = slice(start, start + _BLOCK_ROWS)
        terms[block, 1:] = (_gaussian(points[block], landmarks) - centre) @ basis
    return terms, centre, basis


def _platt(terms: np.ndarray, rows: Rows, training: Training) -> tuple[np.ndarray, np.ndarray]:
    """From margins to logits, learnt on rows that a first fit did not see."""
    held = inner_parts(rows, _CALIBRATION_PARTS, training.seed) == 0
    seen = held if held.all() else ~held  # a single group cannot be split
    loss = MarginLoss(terms[seen], rows.take(seen), training.shape, training.params)
    weights = loss.solve(_CALIBRATION_ITERATIONS, lambda _: training.watch.check_deadline())
    return calibrate(terms[held] @ weights, rows.take(held))
