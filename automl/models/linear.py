"""Ridge and logistic regression, optionally additive with splines, fitted by L-BFGS."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import sparse

from automl.data.cache import cached
from automl.data.rows import Rows, Shape
from automl.models.contract import Model, Params, State, Training
from automl.models.design import Design
from automl.models.links import from_scores
from automl.models.watch import Watch

_CHECKPOINTS = (5, 20, 50)
_START_PARAMS = {"l2": 10.0, "knots": 0, "iterations": 60}


@dataclass(frozen=True)
class Linear(Model):
    design: Design
    weights: np.ndarray  # (n_terms, n_outputs)
    n_classes: int

    length = "iterations"

    @classmethod
    def fit(cls, training: Training) -> Self:
        return cls._fit(training, training.watch)

    @classmethod
    def _fit(cls, training: Training, clock: Watch) -> Self:
        from scipy.optimize import minimize  # slow to import, and LightGBM seldom needs it

        rows, shape, watch, knots = training.rows, training.shape, training.watch, training.params["knots"]

        def expand() -> tuple[Design, sparse.csr_array]:
            design = Design.fit(rows.x, shape, n_knots=knots)
            return design, design.matrix(rows.x)

        design, terms = cached(training.cache, "linear", expand, variant=knots, keep=1)
        loss = _Loss(terms, rows, shape, training.params["l2"])

        def predict(point: np.ndarray) -> np.ndarray:
            return cls(design, loss.weights(point), shape.n_classes).predict(np.asarray(training.valid_x))

        def report(point: np.ndarray) -> None:
            clock.check_deadline()
            if not watch.step(lambda: predict(point)):
                raise StopIteration

        watch.begin(checkpoints=_CHECKPOINTS)
        origin = np.zeros(terms.shape[1] * shape.n_outputs)
        options = {"maxiter": watch.steps, "ftol": 1e-8, "gtol": 1e-6}
        point = minimize(loss, origin, jac=True, method="L-BFGS-B", callback=report, options=options).x
        if not watch.done:  # the origin was already the optimum
            watch.step(lambda: predict(point))
        return cls(design, loss.weights(point), shape.n_classes)

    def scores(self, x: np.ndarray) -> np.ndarray:
        """Raw scores (n_rows, n_outputs)."""
        return self.design.matrix(x) @ self.weights

    def predict(self, x: np.ndarray) -> np.ndarray:
        return from_scores(self.scores(x), self.n_classes)

    def state(self) -> State:
        return {"weights": self.weights} | self.design.state()

    @classmethod
    def restore(cls, state: State, shape: Shape, params: Params) -> Self:
        return cls(Design.restore(state, shape), state["weights"], shape.n_classes)


def linear_start(training: Training) -> Linear:
    """A well-regularised fit for another model to start from. Its steps are not that model's."""
    own_watch = Watch(int(_START_PARAMS["iterations"]))
    return Linear._fit(replace(training, params=_START_PARAMS, watch=own_watch), clock=training.watch)


class _Loss:
    """The penalised mean loss and its gradient, in coordinates that even out the curvature."""

    def __init__(self, terms: sparse.csr_array, rows: Rows, shape: Shape, l2: float) -> None:
        self._terms, self._y, self._n_classes = terms, rows.y, shape.n_classes
        weight = np.ones(len(rows)) if rows.weight is None else rows.weight
        self._share = weight / weight.sum()
        self._penalty = np.full((terms.shape[1], 1), l2 / weight.sum())
        self._penalty[0] = 0  # the intercept
        curvature = (self._share @ terms.power(2))[:, None] * (
            0.25 / shape.n_outputs if shape.n_classes else 1
        )
        self._scale = 1 / np.sqrt(curvature + self._penalty + 1e-12)

    def weights(self, point: np.ndarray) -> np.ndarray:
        return point.reshape(len(self._scale), -1) * self._scale

    def __call__(self, point: np.ndarray) -> tuple[float, np.ndarray]:
        weights = self.weights(point)
        losses, slopes = self._row_losses(self._terms @ weights)
        gradient = self._terms.T @ (slopes * self._share[:, None]) + self._penalty * weights
        return self._share @ losses + (self._penalty * weights**2).sum() / 2, (gradient * self._scale).ravel()

    def _row_losses(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row's loss, and its derivative in the scores."""
        if not self._n_classes:
            errors = scores - self._y[:, None]
            return errors[:, 0] ** 2 / 2, errors
        proba, truth = from_scores(scores, self._n_classes), (np.arange(len(scores)), self._y)
        losses = -np.log(proba[truth] + 1e-300)
        proba[truth] -= 1
        return losses, proba[:, -scores.shape[1] :]
