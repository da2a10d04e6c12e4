"""One entrant of race.py: fits train.parquet, and writes its predictions for test.parquet to answer.npz."""

import sys
import time
import warnings
from collections.abc import Callable

import numpy as np
import pandas as pd

Predict = Callable[[pd.DataFrame], np.ndarray]
AUTOGLUON_OPTIONS = {
    "autogluon-best": {"presets": "best_quality"},
    "autogluon-v150": {"presets": "best_quality_v150", "dynamic_stacking": False},
}


def fit_automl(train: pd.DataFrame, target: str, task: str, seconds: float) -> Predict:
    from automl import AutoClassifier, AutoRegressor

    X, y = train.drop(columns=target), train[target]
    if task == "regression":
        return AutoRegressor(time=seconds).fit(X, y).predict
    return AutoClassifier(time=seconds).fit(X, y).predict_proba


def fit_autogluon(train: pd.DataFrame, target: str, task: str, seconds: float, options: dict) -> Predict:
    from autogluon.tabular import TabularPredictor

    metric = "root_mean_squared_error" if task == "regression" else "log_loss"
    predictor = TabularPredictor(target, problem_type=task, eval_metric=metric, path="models", verbosity=0)
    predictor.fit(train, time_limit=seconds, **options)
    if task == "regression":
        return predictor.predict
    return lambda rows: predictor.predict_proba(rows).sort_index(axis="columns")


def main(system: str, seconds: str, target: str, task: str) -> None:
    warnings.simplefilter("ignore")
    train, test = pd.read_parquet("train.parquet"), pd.read_parquet("test.parquet")
    started = time.perf_counter()
    if system == "automl":
        predict = fit_automl(train, target, task, float(seconds))
    else:
        predict = fit_autogluon(train, target, task, float(seconds), AUTOGLUON_OPTIONS[system])
    fitted = time.perf_counter()
    prediction = np.asarray(predict(test), float)
    np.savez(
        "answer.npz",
        prediction=prediction,
        fit_seconds=fitted - started,
        predict_seconds=time.perf_counter() - fitted,
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
