"""The boosted trees that DeepGBM learns from, dealt into groups."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import lightgbm as lgb
import numpy as np

from automl.data.rows import Rows, Shape
from automl.models.contract import Params

_STOPPING_EVERY = 8  # one row in so many says when to stop
_PATIENCE, _FEWEST_ROUNDS, _LEAF_ROWS = 20, 10, 40
_MOST_COLUMNS = 128


@dataclass(frozen=True)
class Teacher:
    booster: lgb.Booster
    group: np.ndarray  # (n_rounds,): a round's trees, one for each output, stay together
    n_groups: int

    @classmethod
    def fit(cls, rows: Rows, shape: Shape, params: Params, seed: int, pause: Callable[[], None]) -> Self:
        options = {
            "objective": {0: "regression", 2: "binary"}.get(shape.n_classes, "multiclass"),
            "num_class": shape.n_outputs,
            "num_leaves": params["leaves"],
            "min_data_in_leaf": int(np.clip(len(rows) // 20, 1, _LEAF_ROWS)),
            "max_delta_step": 4.0,
            "feature_fraction": 0.8,
            "bagging_fraction": 0.9 if len(rows) > _LEAF_ROWS else 1.0,
            "bagging_freq": 3,
            "early_stopping_round": _PATIENCE,
            "seed": seed,
            "force_col_wise": True,
            "num_threads": 1,
            "verbosity": -1,
        }
        stops = np.arange(len(rows)) % _STOPPING_EVERY == 0
        train, valid = (
            lgb.Dataset(own.x, own.y, weight=own.weight, categorical_feature=shape.categorical)
            for own in (rows.take(~stops), rows.take(stops))
        )
        rounds = max(params["trees"] // shape.n_outputs, min(params["trees"], _FEWEST_ROUNDS))
        booster = lgb.train(options, train, rounds, [valid], callbacks=[lambda _: pause()])
        dealt = np.random.default_rng(seed).permutation(booster.current_iteration()) % params["groups"]
        return cls(booster, dealt, params["groups"])

    def members(self) -> np.ndarray:
        """(n_groups, n_trees): whether the tree is in the group."""
        return self.group.repeat(self.booster.num_model_per_iteration()) == np.arange(self.n_groups)[:, None]

    def leaves(self, x: np.ndarray) -> np.ndarray:
        """(n_rows, n_trees)."""
        return np.reshape(np.asarray(self.booster.predict(x, pred_leaf=True, num_threads=1)), (len(x), -1))

    def targets(self, x: np.ndarray) -> np.ndarray:
        """(n_rows, n_groups, n_outputs): each group's part of the raw score."""
        parts = np.zeros((len(x), self.n_groups, self.booster.num_model_per_iteration()), np.float32)
        for first, group in enumerate(self.group):
            scores = self.booster.predict(x, first, 1, raw_score=True, num_threads=1)
            parts[:, group] += np.reshape(np.asarray(scores), (len(x), -1))
        return parts

    def columns(self) -> np.ndarray:
        """(n_groups, n_columns): whether the column is among those that gain the group most."""
        so_far = [self.booster.feature_importance("gain", end + 1) for end in range(len(self.group))]
        gains = (self.group == np.arange(self.n_groups)[:, None]) @ np.diff(so_far, axis=0, prepend=0)
        return (gains > 0) & ((-gains).argsort(axis=1).argsort(axis=1) < _MOST_COLUMNS)
