"""Ridge regression with a kernel: smooth where trees are steps, so it blends well with them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import linalg

from automl.data.features.embedding import Embedding
from automl.data.features.fold import inner_parts
from automl.data.rows import Rows, Shape
from automl.data.states import listed, nested, part, unlisted
from automl.models.contract import Model, Params, State, Training
from automl.models.decay import decay_in_place
from automl.models.importance import stretched_embedding
from automl.models.kernel_tuning import tune
from automl.models.kernels import calibrate, squared_distances, squared_distances_to
from automl.models.links import from_scores
from automl.models.ramps import Ramps
from automl.models.sampling import sampled_rows

_BLOCK_ROWS = 512
_NEAR_CENTRES = 8
_SAMPLE_ROWS = 30_000  # of the shuffled rows: enough to tune and to calibrate
_FEWEST_ROWS = 200
_CALIBRATION_PARTS = 10
_OWN_SHARE = 0.6  # of an expert's rows; the rest overlap its neighbours, so that borders stay smooth


@dataclass(frozen=True)
class _Expert:
    """An exact fit to the rows of one region."""

    points: np.ndarray  # (n_rows, n_axes)
    coefficients: np.ndarray  # (n_rows, n_outputs)

    def predict(self, points: np.ndarray, kernel: str) -> np.ndarray:
        return np.concatenate(
            [_kernel(self._squares(block), kernel) @ self.coefficients for block in _blocks(points)]
        )

    @cached_property
    def _squares(self) -> Callable[[np.ndarray], np.ndarray]:
        return squared_distances_to(self.points)


@dataclass(frozen=True)
class KernelRidge(Model):
    """One exact fit on a small table. A larger one is cut into regions, which keeps the cost linear."""

    kernel: str
    embedding: Embedding
    ramps: Ramps | None
    projection: np.ndarray | None  # (n_axes, n_axes), if the distances were tuned
    centres: np.ndarray  # (n_experts, n_axes)
    experts: list[_Expert]
    slope: np.ndarray  # (1,): raw scores are slope x output + intercept
    intercept: np.ndarray  # (n_outputs,)
    n_classes: int
    plain_points: list[np.ndarray]  # the experts' without their ramps, which would be far larger to store

    length = "solves"

    @classmethod
    def warm_up(cls) -> None:
        decay_in_place(np.empty(0), False)

    @classmethod
    def fit(cls, training: Training) -> Self:
        params, watch, n_classes = training.params, training.watch, training.shape.n_classes
        rows = sampled_rows(training)
        embedding = stretched_embedding(training, rows, bandwidth=params["bandwidth"])
        points = plain = embedding.transform(rows.x)
        ramps, families = None, np.arange(points.shape[1])
        if params.get("ramps"):
            ramps = Ramps.fit(points, params["ramps"])
            points = ramps.beside(plain)
            families = np.r_[embedding.column, ~embedding.column[ramps.axis]]  # a column's ramps are one more
        targets = rows.y[:, None] if not n_classes else np.eye(n_classes)[rows.y, -training.shape.n_outputs :]
        mean = np.average(targets, axis=0, weights=rows.weight)
        projection, ridge = None, params["ridge"]
        if steps := params.get("tuning_steps"):
            tuned = tune(
                points[:_SAMPLE_ROWS],
                targets[:_SAMPLE_ROWS] - mean,
                params["kernel"],
                ridge,
                steps=steps,
                families=families,
                n_mixed=len(embedding.column) * params["mix_columns"],
                random=np.random.default_rng(training.seed),
                tick=watch.check_deadline,
            )
            projection, ridge = tuned.projection, tuned.ridge
            points = _placed(plain, ramps, projection) if ramps else points @ projection
        centres = _centres(points, params["expert_rows"])
        home, regions = _regions(points, centres, params["expert_rows"], watch.check_deadline)
        experts, held_out = [], np.zeros(targets.shape)
        watch.begin()
        for i, near in enumerate(regions):
            watch.tick(i / len(centres))
            expert, outputs = _solve(points[near], targets[near] - mean, rows.take(near), ridge, training)
            experts.append(expert)
            held_out[near[home[near] == i]] = outputs[home[near] == i]
        sample = np.arange(min(len(rows), _SAMPLE_ROWS))
        slope, intercept = calibrate(held_out[sample], rows.take(sample)) if n_classes else (np.ones(1), mean)
        kernel, kept = params["kernel"], [plain[near] for near in regions] if ramps else []
        model = cls(kernel, embedding, ramps, projection, centres, experts, slope, intercept, n_classes, kept)
        watch.step(lambda: model.predict(np.asarray(training.valid_x)))
        return model

    def predict(self, x: np.ndarray) -> np.ndarray:
        points = _placed(self.embedding.transform(x), self.ramps, self.projection)
        home = np.concatenate([self._to_centres(block).argmin(axis=1) for block in _blocks(points)])
        outputs = np.empty((len(x), len(self.intercept)))
        for i in set(home.tolist()):
            rows = np.flatnonzero(home == i)
            outputs[rows] = self.experts[i].predict(points[rows], self.kernel)
        return from_scores(self.slope * outputs + self.intercept, self.n_classes)

    @cached_property
    def _to_centres(self) -> Callable[[np.ndarray], np.ndarray]:
        return squared_distances_to(self.centres)

    def state(self) -> State:
        arrays = {"centres": self.centres, "slope": self.slope, "intercept": self.intercept}
        arrays |= {} if self.projection is None else {"projection": self.projection}
        arrays |= nested("ramps", vars(self.ramps)) if self.ramps else {}
        points = self.plain_points or [expert.points for expert in self.experts]
        pairs = zip(self.experts, points, strict=True)
        experts = listed([{"points": own, "coefficients": expert.coefficients} for expert, own in pairs])
        return arrays | nested("embedding", self.embedding.state()) | nested("experts", experts)

    @classmethod
    def restore(cls, state: State, shape: Shape, params: Params) -> Self:
        embedding = Embedding.restore(part("embedding", state))
        experts = [_Expert(**expert) for expert in unlisted(part("experts", state))]
        ramps, plain_points = None, []
        if params.get("ramps"):
            ramps, plain_points = Ramps(**part("ramps", state)), [expert.points for expert in experts]
            experts = [replace(e, points=_placed(e.points, ramps, state.get("projection"))) for e in experts]
        return cls(
            params["kernel"],
            embedding,
            ramps,
            state.get("projection"),
            state["centres"],
            experts,
            state["slope"],
            state["intercept"],
            shape.n_classes,
            plain_points,
        )

    @classmethod
    def shorten(cls, params: Params, share: float) -> Params | None:
        """Smaller regions: the cost per row grows a little faster than their size."""
        size = int(params["expert_rows"] * share**0.75)
        return params | {"expert_rows": size} if size >= _FEWEST_ROWS else None


def _placed(points: np.ndarray, ramps: Ramps | None, projection: np.ndarray | None) -> np.ndarray:
    points = ramps.beside(points) if ramps else points
    # In double precision, as rounding varies with the batch.
    return points if projection is None else points.astype(np.float64) @ projection


def _centres(points: np.ndarray, expert_rows: int) -> np.ndarray:
    """The means of regions made by halving along the widest direction."""
    cells = [points]
    while len(points) > expert_rows and len(cells[0]) > _OWN_SHARE * expert_rows:
        cell = cells.pop(0)
        direction = np.linalg.eigh(np.atleast_2d(np.cov(cell[:: len(cell) // 2000 + 1].T)))[1][:, -1]
        cells += np.array_split(cell[np.argsort(cell @ direction)], 2)
    return np.array([cell.mean(axis=0, dtype=np.float64) for cell in cells])


def _regions(
    points: np.ndarray, centres: np.ndarray, size: int, tick: Callable[[], None]
) -> tuple[np.ndarray, list[np.ndarray]]:
    """Each point's nearest centre, and for each centre the `size` points nearest to being its own."""
    homes, near, margins = [], [], []
    for block in _blocks(points):
        tick()
        distances = squared_distances(block, centres)
        nearest = np.argpartition(distances, min(_NEAR_CENTRES, len(centres)) - 1, axis=1)[:, :_NEAR_CENTRES]
        homes.append(distances.argmin(axis=1))
        near.append(nearest.astype(np.int32))
        margins.append(np.take_along_axis(distances, nearest, 1) - distances.min(axis=1, keepdims=True))
    centre_of, margin = np.concatenate(near), np.concatenate(margins).ravel()
    claims = np.argsort(centre_of.ravel().astype(np.uint16), kind="stable")  # numpy sorts these by radix
    by_centre = np.split(claims, np.cumsum(np.bincount(centre_of.ravel(), minlength=len(centres)))[:-1])
    closest = (own[np.argsort(margin[own], kind="stable")[:size]] // centre_of.shape[1] for own in by_centre)
    # Where centres coincide, no point may claim one. Its expert is then never asked, and any row will do.
    return np.concatenate(homes), [rows if len(rows) else np.zeros(1, int) for rows in closest]


def _blocks(points: np.ndarray) -> list[np.ndarray]:
    return [points[start : start + _BLOCK_ROWS] for start in range(0, len(points) or 1, _BLOCK_ROWS)]


def _kernel(squares: np.ndarray, kind: str) -> np.ndarray:
    """It overwrites the squared distances."""
    decay_in_place(squares.reshape(-1), kind == "matern")
    return squares


def _solve(
    points: np.ndarray, targets: np.ndarray, rows: Rows, ridge: float, training: Training
) -> tuple[_Expert, np.ndarray]:
    """The expert and, for classes, its output for each row had it not seen that row or its group."""
    system = _kernel(squared_distances(points, points), training.params["kernel"])
    system[np.diag_indices(len(points))] = 1 + ridge / (1 if rows.weight is None else rows.weight)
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
