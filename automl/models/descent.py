"""Linear weights on given terms, found by L-BFGS."""

from collections.abc import Callable

import numpy as np
from scipy import linalg, sparse

from automl.data.rows import Rows, Shape
from automl.models.links import from_scores
from automl.models.watch import Watch

_CHECKPOINTS = (5, 20, 50)
_LEAST_GAIN = 2e-6  # of the loss, in an iteration
_MOST_WHITENED_TERMS, _WHITENING_ROWS = 1200, 5000
_LEAST_CURVATURE = 2e-3  # of a term's own: rare terms may coincide in the sample alone
_MAGNIFIED = 1e4  # SciPy's tolerance is relative only for a loss above 1


class PenalisedLoss:
    """The penalised mean loss and its gradient, in coordinates that even out the curvature.

    The first term is the intercept. The penalty pulls the others to 0, or all of them to `centre`.
    With `whiten`, the coordinates also undo the correlations between the main terms.
    """

    def __init__(
        self,
        terms: sparse.csr_array | np.ndarray,
        rows: Rows,
        shape: Shape,
        l2: float,
        *,
        centre: np.ndarray | None = None,
        whiten: bool = False,
    ) -> None:
        self._terms, self._y, self._n_classes = terms, rows.y, shape.n_classes
        weight = np.ones(len(rows)) if rows.weight is None else rows.weight
        self._share = weight / weight.sum()
        self._penalty = np.full((terms.shape[1], 1), l2 / weight.sum())
        if centre is None:
            self._penalty[0] = 0
        self._centre = np.zeros((terms.shape[1], shape.n_outputs)) if centre is None else centre
        curvature = (self._share.astype(terms.dtype) @ terms**2)[:, None] * self._typical_curvature(shape)
        self._scale = 1 / np.sqrt(curvature + self._penalty + 1e-12)
        self._main, self._whitening = np.empty(0, np.int64), np.empty((0, 0))
        if whiten:
            self._main = np.argsort(-curvature[:, 0], kind="stable")[
                : min(_MOST_WHITENED_TERMS, len(rows) // 2 + 1)
            ]
            sample = terms[:: len(rows) // _WHITENING_ROWS + 1][:, self._main]
            self._whitening = _whitening(sample, (np.sqrt(curvature) * self._scale)[self._main])

    def solve(self, iterations: int, report: Callable[[np.ndarray], None] = lambda _: None) -> np.ndarray:
        """The weights (n_terms, n_outputs). `report` gets each iteration's, and may raise StopIteration."""
        from scipy.optimize import minimize  # slow to import, and LightGBM seldom needs it

        found = minimize(
            lambda point: tuple(_MAGNIFIED * part for part in self(point)),
            np.zeros(self._centre.size),
            jac=True,
            method="L-BFGS-B",
            callback=lambda point: report(self._weights(point)),
            options={"maxiter": iterations, "ftol": _LEAST_GAIN, "gtol": 1e-6 * _MAGNIFIED},
        )
        return self._weights(found.x)

    def solve_watched(
        self,
        watch: Watch,
        predict: Callable[[np.ndarray], np.ndarray],
        pause: Callable[[], None] = lambda: None,
    ) -> np.ndarray:
        """`solve`, with each iteration a step of the watch. `predict` takes the weights."""

        def report(weights: np.ndarray) -> None:
            pause()
            if not watch.step(lambda: predict(weights)):
                raise StopIteration

        watch.begin(checkpoints=_CHECKPOINTS)
        found = self.solve(watch.steps, report)
        if not watch.done:  # the start was already the optimum
            watch.step(lambda: predict(found))
        return found

    def __call__(self, point: np.ndarray) -> tuple[float, np.ndarray]:
        weights, dtype = self._weights(point), self._terms.dtype  # a wider type would copy the terms
        losses, slopes = self.row_losses(np.asarray(self._terms @ weights.astype(dtype), np.float64))
        moved = weights - self._centre
        gradient = self._terms.T @ (slopes * self._share[:, None]).astype(dtype) + self._penalty * moved
        gradient *= self._scale
        gradient[self._main] = self._whitening @ gradient[self._main]
        return self._share @ losses + (self._penalty * moved**2).sum() / 2, gradient.ravel()

    def row_losses(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row's loss, and its derivative in the scores."""
        if not self._n_classes:
            errors = scores - self._y[:, None]
            return errors[:, 0] ** 2 / 2, errors
        proba, truth = from_scores(scores, self._n_classes), (np.arange(len(scores)), self._y)
        losses = -np.log(proba[truth])
        proba[truth] -= 1
        return losses, proba[:, -scores.shape[1] :]

    def _weights(self, point: np.ndarray) -> np.ndarray:
        step = point.reshape(self._centre.shape).copy()
        step[self._main] = self._whitening.T @ step[self._main]
        return self._centre + step * self._scale

    @staticmethod
    def _typical_curvature(shape: Shape) -> float:
        return 0.25 / shape.n_outputs if shape.n_classes else 1


def _whitening(terms: sparse.csr_array | np.ndarray, unpenalised: np.ndarray) -> np.ndarray:
    """The inverse root of the terms' correlations, without which alike terms take hundreds of iterations.

    The square of `unpenalised` (n_terms, 1) is the share of each term's curvature that the rows give it.
    """
    sample = sparse.csr_array(terms, dtype=np.float32).toarray()
    sample *= unpenalised.T / np.maximum(np.linalg.norm(sample, axis=0), 1e-10)
    curvature = (sample.T @ sample).astype(np.float64)
    np.fill_diagonal(curvature, 1 + _LEAST_CURVATURE)
    return linalg.lapack.dtrtri(linalg.cholesky(curvature, lower=True), lower=True)[0]
