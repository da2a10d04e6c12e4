"""Ridge and logistic regression, optionally additive with splines, fitted by L-BFGS."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import sparse

from automl.data.cache import cached
from automl.data.rows import Shape
from automl.models.contract import Model, Params, State, Training
from automl.models.descent import PenalisedLoss
from automl.models.design import Design
from automl.models.links import from_scores
from automl.models.watch import Watch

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
        rows, shape, watch, knots = training.rows, training.shape, training.watch, training.params["knots"]

        def expand() -> tuple[Design, sparse.csr_array]:
            design = Design.fit(rows.x, shape, n_knots=knots)
            return design, design.matrix(rows.x)

        design, terms = cached(training.cache, "linear", expand, variant=knots, keep=1)
        loss = PenalisedLoss(terms, rows, shape, training.params["l2"], whiten=True)

        def predict(weights: np.ndarray) -> np.ndarray:
            return cls(design, weights, shape.n_classes).predict(np.asarray(training.valid_x))

        return cls(design, loss.solve_watched(watch, predict, clock.check_deadline), shape.n_classes)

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
