"""XGBoost, driven one round at a time."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import xgboost as xgb

from automl.data.cache import cached
from automl.data.rows import Shape
from automl.models.boosting import BoostedTrees, begin_rounds
from automl.models.contract import Params, State, Training
from automl.models.levels import Levels
from automl.models.links import from_scores

_MOST_LEVELS = 255  # every level is a histogram bin of every node
_QUIET_ONE_THREAD = {"verbosity": 0, "nthread": 1}
_PASSED_ON = (
    "learning_rate",
    "max_depth",
    "min_child_weight",
    "subsample",
    "colsample_bytree",
    "colsample_bynode",
    "reg_alpha",
    "reg_lambda",
    "max_bin",
    "max_cat_to_onehot",
)


@dataclass(frozen=True)
class XGBoost(BoostedTrees):
    booster: xgb.Booster
    levels: Levels
    n_classes: int

    @classmethod
    def fit(cls, training: Training) -> Self:
        shape, watch = training.shape, training.watch
        levels, binned = cached(
            training.cache, "xgboost", lambda: _bin(training), variant=training.params["max_bin"]
        )
        matrices = [binned]
        if training.valid_x is not None:
            matrices.append(xgb.DMatrix(levels.transform(training.valid_x), **_column_options(shape)))
        # The booster keeps running predictions for these matrices, so each call adds only the new trees.
        booster = xgb.Booster(_options(training), matrices)

        def predict() -> np.ndarray:
            return from_scores(
                booster.predict(matrices[-1], output_margin=True, validate_features=False), shape.n_classes
            )

        begin_rounds(training)
        going = True
        while going:
            booster.update(binned, watch.done)
            going = watch.step(predict)
        booster = booster[: watch.best_step]
        booster.set_param(_QUIET_ONE_THREAD)
        return cls(booster, levels, shape.n_classes)

    def predict(self, x: np.ndarray) -> np.ndarray:
        scores = self.booster.inplace_predict(self.levels.transform(x), predict_type="margin")
        return from_scores(scores, self.n_classes)

    def state(self) -> State:
        return {"booster": np.frombuffer(self.booster.save_raw("ubj"), dtype=np.uint8)} | self.levels.state()

    @classmethod
    def restore(cls, state: State, shape: Shape, params: Params) -> Self:
        booster = xgb.Booster(_QUIET_ONE_THREAD, model_file=bytearray(state["booster"]))
        booster.set_param(_QUIET_ONE_THREAD)  # loading resets it
        return cls(booster, Levels.restore(state, shape), shape.n_classes)


def _column_options(shape: Shape) -> dict[str, Any]:
    kinds = ["c" if levels else "q" for levels in shape.cardinalities]
    return {"feature_types": kinds, "enable_categorical": True, "nthread": 1}


def _bin(training: Training) -> tuple[Levels, xgb.DMatrix]:
    rows, shape = training.rows, training.shape
    levels = Levels.fit(rows.x, shape, most=_MOST_LEVELS)
    binned = xgb.QuantileDMatrix(
        levels.transform(rows.x),
        rows.y,
        weight=rows.weight,
        max_bin=training.params["max_bin"],
        **_column_options(shape),
    )
    return levels, binned


def _options(training: Training) -> dict[str, Any]:
    n_classes = training.shape.n_classes
    objective: dict[str, Any] = {"objective": "binary:logistic" if n_classes else "reg:squarederror"}
    if n_classes > 2:
        objective = {"objective": "multi:softprob", "num_class": n_classes}
    options = {name: training.params[name] for name in _PASSED_ON}
    # XGBoost's random state belongs to the thread; reseeding each round keeps other fits from moving it.
    seeding = {"seed": training.seed, "seed_per_iteration": True}
    return options | objective | _QUIET_ONE_THREAD | seeding | {"nthread": training.threads}
