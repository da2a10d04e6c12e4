"""LightGBM, driven one round at a time."""

from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from automl.data.cache import cached
from automl.data.rows import Shape
from automl.data.states import nested, part
from automl.models.boosting import BoostedTrees, begin_rounds
from automl.models.contract import Params, State, Training
from automl.models.levels import Levels
from automl.models.lightgbm_text import trees_from_text
from automl.models.linear import Linear, linear_start
from automl.models.links import from_scores
from automl.models.tree_arrays import Trees

if TYPE_CHECKING:
    import lightgbm as lgb

_MOST_LEVELS = 4096  # a split stores one bit for each code up to its largest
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
_LARGEST_STEP = 4.0  # in logits, before the rate: a rare class's tiny hessians otherwise blow a leaf up


@dataclass(frozen=True)
class LightGBM(BoostedTrees):
    """LightGBM grows the trees. Their arrays predict several times faster, and without its slow import."""

    trees: Trees
    levels: Levels
    start: Linear | None  # the trees learn what this model leaves
    shape: Shape

    @classmethod
    @cache
    def warm_up(cls) -> None:
        import_module("lightgbm")
        trees_from_text("", 1).load_loops()

    @classmethod
    def fit(cls, training: Training) -> Self:
        import lightgbm as lgb

        params, watch, shape = training.params, training.watch, training.shape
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
            going = watch.step(lambda: _running_prediction(booster, shape.n_classes))
            if watch.improved:  # a round that finds no split adds no tree, so rounds are not iterations
                iterations = booster.current_iteration()
        trees = trees_from_text(booster.model_to_string(num_iteration=iterations), shape.n_outputs)
        return cls(trees, levels, start, shape)

    def predict(self, x: np.ndarray) -> np.ndarray:
        scores = self.trees.sum(self.levels.transform(x), self.shape.n_outputs)
        return from_scores(scores + self.start.scores(x) if self.start else scores, self.shape.n_classes)

    def state(self) -> State:
        start = nested("start", self.start.state()) if self.start else {}
        return self.trees.state() | self.levels.state() | start

    @classmethod
    def restore(cls, state: State, shape: Shape, params: Params) -> Self:
        if "booster" in state:  # format 1 holds LightGBM's own text
            trees = trees_from_text(state["booster"].tobytes().decode(), shape.n_outputs)
        else:
            trees = Trees.restore(state)
        start = Linear.restore(part("start", state), shape, {}) if params["linear_start"] else None
        return cls(trees, Levels.restore(state, shape), start, shape)


def _bin(training: Training, start: Linear | None) -> tuple[Levels, lgb.Dataset]:
    import lightgbm as lgb

    rows = training.rows
    levels = Levels.fit(rows.x, training.shape, most=_MOST_LEVELS)
    binned = lgb.Dataset(
        levels.transform(rows.x),
        rows.y,
        weight=rows.weight,
        init_score=_offsets(start, rows.x),
        categorical_feature=training.shape.categorical,
        # The filter would tie the bins to one `min_data_in_leaf`.
        params={"max_bin": training.params["max_bin"], "feature_pre_filter": False} | _manner(training),
    )
    return levels, binned.construct()


def _manner(training: Training) -> dict[str, Any]:
    return {"verbosity": -1, "num_threads": training.threads}


def _offsets(start: Linear | None, x: np.ndarray) -> np.ndarray | None:
    return start.scores(x).ravel(order="F") if start else None  # class by class


def _options(training: Training) -> dict[str, Any]:
    shape, n_rows = training.shape, len(training.rows)
    options = {name: training.params[name] for name in _PASSED_ON}
    options["min_data_in_leaf"] = min(options["min_data_in_leaf"], max(n_rows // 10, 1))
    return (
        options
        | _manner(training)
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

    def capture(prediction: np.ndarray, _: object) -> list[Any]:
        shown.append(prediction)
        return []

    booster.eval_valid(capture)
    return np.stack([1 - shown[0], shown[0]], axis=1) if n_classes == 2 else shown[0].copy()
