"""CatBoost, which runs its own loop and so reports to the watch through a callback."""

import tempfile
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import catboost as cb
import numpy as np
import pandas as pd

from automl.data.cache import cached
from automl.data.rows import Shape
from automl.models.boosting import BoostedTrees, begin_rounds
from automl.models.contract import Params, State, Training
from automl.models.links import from_scores

_PASSED_ON = (
    "learning_rate",
    "depth",
    "l2_leaf_reg",
    "random_strength",
    "subsample",
    "rsm",
    "border_count",
    "one_hot_max_size",
    "max_ctr_complexity",
    "leaf_estimation_iterations",
)


@dataclass(frozen=True)
class CatBoost(BoostedTrees):
    booster: cb.CatBoost
    trees: int  # the booster may hold more; `shrink` fails on a model with many trees that never split
    shape: Shape

    @classmethod
    def fit(cls, training: Training) -> Self:
        shape, valid_x = training.shape, training.valid_x
        pool = cached(training.cache, "catboost", lambda: _training_pool(training))
        reporter = _Reporter(training)
        booster = cb.CatBoost(
            _options(training) | ({} if valid_x is None else {"eval_metric": reporter.metric})
        )
        # CatBoost insists on validation labels, and on their varying; these are never scored.
        valid = None if valid_x is None else _pool(valid_x, shape, label=np.arange(len(valid_x)) % 2)
        begin_rounds(training)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Can't optimi?ze method")  # it tries to compile our metric
            booster.fit(pool, eval_set=valid, callbacks=[reporter])
        if reporter.error:
            raise reporter.error
        return cls(booster, min(training.watch.best_step, booster.tree_count_), shape)

    def predict(self, x: np.ndarray) -> np.ndarray:
        scores = self.booster.predict(
            _pool(x, self.shape), prediction_type="RawFormulaVal", ntree_end=self.trees, thread_count=1
        )
        return from_scores(scores, self.shape.n_classes)

    def state(self) -> State:
        with tempfile.TemporaryDirectory() as folder:  # CatBoost has no public way to save to memory
            path = Path(folder) / "model.cbm"
            self.booster.save_model(str(path))
            return {"booster": np.fromfile(path, dtype=np.uint8), "trees": np.array(self.trees)}

    @classmethod
    def restore(cls, state: State, shape: Shape, params: Params) -> Self:
        return cls(cb.CatBoost().load_model(blob=state["booster"].tobytes()), int(state["trees"]), shape)


class _ScoreTap:
    """A metric that only copies out the running validation scores."""

    def __init__(self, n_rows: int) -> None:
        self._n_rows = n_rows
        self.scores = np.empty(0)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self  # CatBoost copies its parameters

    def evaluate(self, approxes: Any, target: Any, weight: Any) -> tuple[float, float]:
        if len(target) == self._n_rows:  # each round shows the training rows first
            self.scores = np.array(approxes).T
        return 0.0, 1.0

    def is_max_optimal(self) -> bool:
        return False

    def get_final_error(self, error: float, weight: float) -> float:
        return error


class _Reporter:
    def __init__(self, training: Training) -> None:
        self.metric = _ScoreTap(0 if training.valid_x is None else len(training.valid_x))
        self.error: Exception | None = None  # raised inside CatBoost, it would lose its type
        self._training = training

    def after_iteration(self, info: Any) -> bool:
        try:
            return self._training.watch.step(
                lambda: from_scores(self.metric.scores, self._training.shape.n_classes)
            )
        except Exception as error:
            self.error = error
            return False


def _pool(x: np.ndarray, shape: Shape, **targets: Any) -> cb.Pool:
    if not shape.categorical:
        return cb.Pool(x, thread_count=1, **targets)
    columns = {
        column: np.nan_to_num(x[:, column], nan=-1).astype(np.int32) if levels else x[:, column]
        for column, levels in enumerate(shape.cardinalities)
    }
    return cb.Pool(pd.DataFrame(columns), cat_features=shape.categorical, thread_count=1, **targets)


def _training_pool(training: Training) -> cb.Pool:
    rows, x = training.rows, training.rows.x
    if ((x == x[0]) | (np.isnan(x) & np.isnan(x[0]))).all():  # CatBoost refuses rows that are all alike
        x = x.copy()
        x[0] = np.where(np.isnan(x[0]), 0, np.nan)
    # Not quantised for reuse: `Pool.quantize` takes every core.
    return _pool(x, training.shape, label=rows.y, weight=rows.weight)


def _options(training: Training) -> dict[str, Any]:
    return {name: training.params[name] for name in _PASSED_ON} | {
        "loss_function": {0: "RMSE", 2: "Logloss"}.get(training.shape.n_classes, "MultiClass"),
        "iterations": training.watch.steps,
        "boost_from_average": training.shape.n_classes <= 2,
        "boosting_type": "Plain",
        "bootstrap_type": "Bernoulli",
        "counter_calc_method": "SkipTest",  # by default, validation rows are counted too
        "use_best_model": False,
        "random_seed": training.seed,
        "thread_count": training.threads,
        "logging_level": "Silent",
        "allow_writing_files": False,
    }
