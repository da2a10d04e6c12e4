"""LightGBM, driven one round at a time."""

from dataclasses import dataclass
from typing import Any, Self

import lightgbm as lgb
import numpy as np

from automl.data.cache import cached
from automl.data.rows import Shape
from automl.data.states import nested, part
from automl.models.boosting import BoostedTrees, begin_rounds
from automl.models.contract import Params, State, Training
from automl.models.levels import Levels
from automl.models.linear import Linear, linear_start
from automl.models.links import from_scores

_MOST_LEVELS = 4096  # a split stores one bit for each code up to its largest
_QUIET_ONE_THREAD: dict[str, Any] = {"verbosity": -1, "num_threads": 1}
_PASSED_ON = (
    "learning_rate",
    "num_leaves",
    "min_data_in_leaf",
    "min_sum_hessian_in_leaf",
    "feature_fraction",
    "bagging_fraction",
    "extra_trees",
    "lambda_l1",
    "lambda_l2",
    "cat_smooth",
    "cat_l2",
    "min_data_per_group",
    "max_cat_to_onehot",
)
_CACHED_TREES = 50
_VISITS_WORTH_A_CALL = 20_000
_LARGEST_STEP = 4.0  # in logits, before the rate: a rare class's tiny hessians otherwise blow a leaf up


@dataclass(frozen=True)
class LightGBM(BoostedTrees):
    booster: lgb.Booster
    iterations: int  # the booster may hold more: those grown after the best
    levels: Levels
    start: Linear | None  # the trees learn what this model leaves
    n_classes: int

    @classmethod
    def fit(cls, training: Training) -> Self:
        params, watch, n_classes = training.params, training.watch, training.shape.n_classes
        start = (
            cached(training.cache, "linear start", lambda: linear_start(training))
            if params["linear_start"]
            else None
        )
        levels, binned = cached(
            training.cache,
            "lightgbm",
            lambda: _bin(training, start),
            variant=(params["max_bin"], start is None),
        )
        booster = lgb.Booster(_options(training), binned)
        if (x := training.valid_x) is not None:
            offsets = _offsets(start, x)
            valid = lgb.Dataset(
                levels.transform(x), reference=binned, init_score=offsets, params=binned.params
            )
            booster.add_valid(valid, "valid")
        begin_rounds(training)
        going, iterations = True, 0
        while going:
            booster.update()
            going = watch.step(lambda: _running_prediction(booster, n_classes))
            if watch.improved:  # a round that finds no split adds no tree, so rounds are not iterations
                iterations = booster.current_iteration()
        return cls(booster.free_dataset(), iterations, levels, start, n_classes)

    def predict(self, x: np.ndarray) -> np.ndarray:
        scores = (
            self.start.scores(x) if self.start else np.zeros((len(x), self.booster.num_model_per_iteration()))
        )
        x = self.levels.transform(x)
        # LightGBM walks each row through every tree; a few trees at a time stay in the processor's cache.
        trees = max(_CACHED_TREES, x.shape[1], _VISITS_WORTH_A_CALL // len(x))
        stride = max(trees // scores.shape[1], 1)
        for first in range(0, self.iterations, stride):
            count = min(stride, self.iterations - first)
            added = self.booster.predict(x, first, count, raw_score=True, **_QUIET_ONE_THREAD)
            scores += np.reshape(np.asarray(added), scores.shape)
        return from_scores(scores, self.n_classes)

    def state(self) -> State:
        text = self.booster.model_to_string(num_iteration=self.iterations)
        start = nested("start", self.start.state()) if self.start else {}
        return {"booster": np.frombuffer(text.encode(), dtype=np.uint8)} | self.levels.state() | start

    @classmethod
    def restore(cls, state: State, shape: Shape, params: Params) -> Self:
        booster = lgb.Booster(model_str=state["booster"].tobytes().decode())
        start = Linear.restore(part("start", state), shape, {}) if params["linear_start"] else None
        return cls(booster, booster.current_iteration(), Levels.restore(state, shape), start, shape.n_classes)


def _bin(training: Training, start: Linear | None) -> tuple[Levels, lgb.Dataset]:
    rows = training.rows
    levels = Levels.fit(rows.x, training.shape, most=_MOST_LEVELS)
    binned = lgb.Dataset(
        levels.transform(rows.x),
        rows.y,
        weight=rows.weight,
        init_score=_offsets(start, rows.x),
        categorical_feature=training.shape.categorical,
        # The filter would tie the bins to one `min_data_in_leaf`.
        params={"max_bin": training.params["max_bin"], "feature_pre_filter": False} | _QUIET_ONE_THREAD,
    )
    return levels, binned.construct()


def _offsets(start: Linear | None, x: np.ndarray) -> np.ndarray | None:
    return start.scores(x).ravel(order="F") if start else None  # class by class


def _options(training: Training) -> dict[str, Any]:
    shape, n_rows = training.shape, len(training.rows)
    options = {name: training.params[name] for name in _PASSED_ON}
    options["min_data_in_leaf"] = min(options["min_data_in_leaf"], max(n_rows // 10, 1))
    return (
        options
        | _QUIET_ONE_THREAD
        | {
            "objective": {0: "regression", 2: "binary"}.get(shape.n_classes, "multiclass"),
            "num_class": shape.n_outputs,
            "max_delta_step": _LARGEST_STEP if shape.n_classes > 2 else 0,
            "metric": "None",
            "bagging_freq": 1,
            "seed": training.seed,
            "force_col_wise": True,  # left to itself, LightGBM chooses by timing both ways
        }
    )


def _running_prediction(booster: lgb.Booster, n_classes: int) -> np.ndarray:
    """The validation predictions that LightGBM keeps up to date, which only a metric is shown."""
    shown = []

    def capture(prediction: np.ndarray, _: lgb.Dataset) -> list[Any]:
        shown.append(prediction)
        return []

    booster.eval_valid(capture)
    return np.stack([1 - shown[0], shown[0]], axis=1) if n_classes == 2 else shown[0].copy()
