"""Ridge regression with a kernel: smooth where trees are steps, so it blends well with them."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import linalg

from automl.data.features.embedding import Embedding
from automl.data.features.fold import inner_parts
from automl.data.rows import Rows, Shape
from automl.data.states import listed, nested, part, unlisted
from automl.models.contract import Model, Params, State, Training
from automl.models.importance import shared_importance
from automl.models.links import from_scores

_BLOCK_ROWS = 1024
_FEWEST_ROWS = 200
_IMPORTANCE_FLOOR = 0.02  # of an equal share: a column that the trees passed over still counts a little
_CALIBRATION_PARTS = 10
_OWN_SHARE = 0.6  # of an expert's rows; the rest overlap its neighbours, so that borders stay smooth


@dataclass(frozen=True)
class _Expert:
    """An exact fit to the rows of one region."""

    points: np.ndarray  # (n_rows, n_axes)
    coefficients: np.ndarray  # (n_rows, n_outputs)

    def predict(self, points: np.ndarray, kernel: str) -> np.ndarray:
        blocks = np.split(points, range(_BLOCK_ROWS, len(points), _BLOCK_ROWS))
        return np.vstack([_kernel(block, self.points, kernel) @ self.coefficients for block in blocks])


@dataclass(frozen=True)
class KernelRidge(Model):
    """One exact fit on a small table. A larger one is cut into regions, which keeps the cost linear."""

    kernel: str
    embedding: Embedding
    centres: np.ndarray  # (n_experts, n_axes)
    experts: list[_Expert]
    slope: np.ndarray  # (1,): raw scores are slope x output + intercept
    intercept: np.ndarray  # (n_outputs,)
    n_classes: int

    length = "solves"

    @classmethod
    def fit(cls, training: Training) -> Self:
        params, watch, n_classes = training.params, training.watch, training.shape.n_classes
        rows = _sample(training)
        embedding = _embedding(training, rows)
        points = embedding.transform(rows.x)
        targets = rows.y[:, None] if not n_classes else np.eye(n_classes)[rows.y, -training.shape.n_outputs :]
        mean = np.average(targets, axis=0, weights=rows.weight)
        centres = _centres(points, params["expert_rows"])
        distances = _squared_distances(points, centres)
        home, margins = distances.argmin(axis=1), distances - distances.min(axis=1, keepdims=True)
        experts, held_out = [], np.zeros(targets.shape)
        watch.begin()
        for i in range(len(centres)):
            watch.tick(i / len(centres))
            near = np.argsort(margins[:, i], kind="stable")[: params["expert_rows"]]
            expert, outputs = _solve(points[near], targets[near] - mean, rows.take(near), training)
            experts.append(expert)
            held_out[near[home[near] == i]] = outputs[home[near] == i]
        slope, intercept = _calibrate(held_out, targets, rows) if n_classes else (np.ones(1), mean)
        model = cls(params["kernel"], embedding, centres, experts, slope, intercept, n_classes)
        watch.step(lambda: model.predict(np.asarray(training.valid_x)))
        return model

    def predict(self, x: np.ndarray) -> np.ndarray:
        points = self.embedding.transform(x)
        home = _squared_distances(points, self.centres).argmin(axis=1)
        outputs = np.empty((len(x), len(self.intercept)))
        for i in np.unique(home):
            outputs[home == i] = self.experts[i].predict(points[home == i], self.kernel)
        return from_scores(self.slope * outputs + self.intercept, self.n_classes)

    def state(self) -> State:
        arrays = {"centres": self.centres, "slope": self.slope, "intercept": self.intercept}
        experts = listed([vars(expert) for expert in self.experts])
        return arrays | nested("embedding", self.embedding.state()) | nested("experts", experts)

    @classmethod
    def restore(cls, state: State, shape: Shape, params: Params) -> Self:
        embedding = Embedding.restore(part("embedding", state))
        experts = [_Expert(**expert) for expert in unlisted(part("experts", state))]
        return cls(
            params["kernel"],
            embedding,
            state["centres"],
            experts,
            state["slope"],
            state["intercept"],
            shape.n_classes,
        )

    @classmethod
    def shorten(cls, params: Params, share: float) -> Params | None:
        """Smaller regions: the cost per row grows a little faster than their size."""
        size = int(params["expert_rows"] * share**0.75)
        return params | {"expert_rows": size} if size >= _FEWEST_ROWS else None


def _sample(training: Training) -> Rows:
    order = np.random.default_rng(training.seed).permutation(len(training.rows))
    return training.rows.take(order[: training.params["max_rows"]])


def _embedding(training: Training, rows: Rows) -> Embedding:
    """Scaled so that two typical rows lie 1 / `bandwidth` apart."""
    importance = shared_importance(training)
    stretch = (importance + _IMPORTANCE_FLOOR / len(importance)) ** training.params["importance_power"]
    spread = np.sqrt(
        2 * Embedding.fit(rows.x, training.shape, stretch).transform(rows.x[:2000]).var(axis=0).sum()
    )
    return Embedding.fit(rows.x, training.shape, stretch / (max(spread, 1e-3) * training.params["bandwidth"]))


def _centres(points: np.ndarray, expert_rows: int) -> np.ndarray:
    """The means of regions made by halving along the widest direction."""
    cells = [points]
    while len(points) > expert_rows and len(cells[0]) > _OWN_SHARE * expert_rows:
        cell = cells.pop(0)
        direction = np.linalg.eigh(np.atleast_2d(np.cov(cell.T)))[1][:, -1]
        cells += np.array_split(cell[np.argsort(cell @ direction)], 2)
    return np.array([cell.mean(axis=0, dtype=np.float64) for cell in cells])


def _squared_distances(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    a, b = (
        a.astype(np.float64),
        b.astype(np.float64),
    )  # a small ridge makes large coefficients that nearly cancel
    squares = a @ (-2 * b.T)
    squares += np.einsum("ij,ij->i", a, a)[:, None]
    squares += np.einsum("ij,ij->i", b, b)
    return np.abs(squares, out=squares)  # rounding can take a zero below 0


def _kernel(a: np.ndarray, b: np.ndarray, kind: str) -> np.ndarray:
    """Laplace's exp(-d), or the smoother (1 + d) exp(-d) of Matérn."""
    distances = np.sqrt(_squared_distances(a, b))
    values = np.exp(-distances)
    if kind == "matern":
        values *= np.add(distances, 1, out=distances)
    return values


def _solve(
    points: np.ndarray, targets: np.ndarray, rows: Rows, training: Training
) -> tuple[_Expert, np.ndarray]:
    """The expert and, for classes, its output for each row had it not seen that row or its group."""
    system = _kernel(points, points, training.params["kernel"])
    system[np.diag_indices(len(points))] = 1 + training.params["ridge"] / (
        1 if rows.weight is None else rows.weight
    )
    factor = linalg.cholesky(system.T, lower=True, overwrite_a=True, check_finite=False)
    coefficients = np.ascontiguousarray(linalg.cho_solve((factor, True), targets, check_finite=False))
    held_out = targets.copy()
    if training.shape.n_classes:
        # Leaving out the rows B changes their residuals to inverse(system)[B, B]^-1 coefficients[B].
        root = linalg.lapack.strtri(factor.astype(np.float32), lower=True, overwrite_c=True)[0]
        if rows.group is None:
            held_out -= coefficients / np.einsum("ij,ij->j", root, root)[:, None]
        else:
            parts = inner_parts(rows, _CALIBRATION_PARTS, training.seed)
            for inside in parts == np.unique(parts)[:, None]:
                block = root[:, inside].astype(np.float64)
                held_out[inside] -= np.linalg.solve(block.T @ block, coefficients[inside])
    return _Expert(points, coefficients), held_out


def _calibrate(outputs: np.ndarray, targets: np.ndarray, rows: Rows) -> tuple[np.ndarray, np.ndarray]:
    """The slope and intercepts that turn held-out outputs into probabilities (Platt scaling)."""
    from scipy.optimize import minimize  # slow to import, and not needed to predict

    n_outputs = targets.shape[1]
    n_classes = max(n_outputs, 2)
    weight = (np.ones(len(rows)) if rows.weight is None else rows.weight)[:, None]
    doubt = 0.5 / len(rows)  # keeps the slope finite where the classes separate
    truth = np.eye(n_classes)[rows.y] * (1 - doubt) + doubt / n_classes

    def loss(point: np.ndarray) -> tuple[float, np.ndarray]:
        proba = from_scores(10 * point[0] * outputs + point[1:], n_classes)
        slopes = (weight * (proba - truth))[:, -n_outputs:]
        value = -(weight * truth * np.log(proba + 1e-300)).sum() + point[1:] @ point[1:] / 2
        return value, np.r_[10 * (slopes * outputs).sum(), slopes.sum(axis=0) + point[1:]]

    bounds = [(0, None)] + [(None, None)] * n_outputs  # held-out outputs of pure noise oppose their targets
    point = minimize(
        loss, np.r_[0.5, np.zeros(n_outputs)], jac=True, bounds=bounds, options={"maxiter": 40}
    ).x
    return 10 * point[:1], point[1:]
