"""One entrant of race.py: fits train.parquet, and writes its predictions for test.parquet to answer.npz."""

import sys
import time
import timeit
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

SAVED = Path("saved")


@dataclass
class Problem:
    X: pd.DataFrame
    y: pd.Series
    task: str
    seconds: float

    @property
    def is_regression(self) -> bool:
        return self.task == "regression"

    @property
    def codes(self) -> pd.Series:
        return self.y if self.is_regression else self.y.astype("category").cat.codes

    def numbers_and_categories(self, rows: pd.DataFrame) -> pd.DataFrame:
        """As a bare LightGBM takes a table: plain names, dates as numbers and text as categories."""
        columns = {}
        for place, (name, known) in enumerate(self.X.items()):
            if known.dtype.kind in "iufb":
                columns[f"c{place}"] = rows[name]
            elif known.dtype.kind == "M":
                columns[f"c{place}"] = rows[name].astype("int64")
            else:
                levels = pd.Index(known.unique())
                columns[f"c{place}"] = pd.Categorical(levels.get_indexer(rows[name]), range(len(levels)))
        return pd.DataFrame(columns, index=rows.index)


@dataclass
class Fitted:
    predict: Callable[[pd.DataFrame], np.ndarray]
    deploy: Callable[[], object] = lambda: None  # put the predictor in SAVED, and its models in memory


def fit_automl(problem: Problem) -> Fitted:
    from automl import AutoClassifier, AutoRegressor

    model = (AutoRegressor if problem.is_regression else AutoClassifier)(time=problem.seconds)
    model.fit(problem.X, problem.y)
    return Fitted(model.predict if problem.is_regression else model.predict_proba, lambda: model.save(SAVED))


def fit_autogluon(problem: Problem, **options: object) -> Fitted:
    from autogluon.tabular import TabularPredictor

    metric = "root_mean_squared_error" if problem.is_regression else "log_loss"
    model = TabularPredictor(problem.y.name, problem.task, metric, path=str(SAVED), verbosity=0)
    model.fit(problem.X.join(problem.y), time_limit=problem.seconds, **options)
    if problem.is_regression:
        return Fitted(model.predict, model.persist)
    return Fitted(lambda rows: model.predict_proba(rows).sort_index(axis="columns"), model.persist)


def fit_flaml(problem: Problem) -> Fitted:
    from flaml import AutoML

    task, metric = ("regression", "rmse") if problem.is_regression else ("classification", "log_loss")
    model = AutoML(task=task, metric=metric, time_budget=problem.seconds, seed=0, verbose=0)
    model.fit(problem.numbers_and_categories(problem.X), problem.codes)
    predict = model.predict if problem.is_regression else model.predict_proba
    return Fitted(lambda rows: predict(problem.numbers_and_categories(rows)))


def fit_tuned_lightgbm(problem: Problem) -> Fitted:
    """The script that people write themselves: TPE with median pruning, on one validation split."""
    import lightgbm
    import optuna
    from sklearn.model_selection import train_test_split

    X, y = problem.numbers_and_categories(problem.X), problem.codes
    strata = None if problem.is_regression else y
    X_fit, X_valid, y_fit, y_valid = train_test_split(X, y, test_size=0.2, random_state=0, stratify=strata)
    estimator = lightgbm.LGBMRegressor if problem.is_regression else lightgbm.LGBMClassifier
    models = {}

    def validation_loss(trial: optuna.Trial) -> float:
        def report(progress: lightgbm.callback.CallbackEnv) -> None:
            if (progress.iteration + 1) % 25 == 0:
                trial.report(progress.evaluation_result_list[0][2], progress.iteration)
                if trial.should_prune():
                    raise optuna.TrialPruned

        params = {
            "learning_rate": trial.suggest_float("rate", 0.01, 0.3, log=True),
            "num_leaves": trial.suggest_int("leaves", 4, 256, log=True),
            "min_child_samples": trial.suggest_int("leaf_rows", 2, 100, log=True),
            "subsample": trial.suggest_float("row_share", 0.5, 1),
            "colsample_bytree": trial.suggest_float("column_share", 0.4, 1),
            "reg_lambda": trial.suggest_float("l2", 1e-6, 10, log=True),
        }
        model = models[trial.number] = estimator(n_estimators=2000, subsample_freq=1, verbose=-1, **params)
        stop = lightgbm.early_stopping(50, verbose=False)
        model.fit(X_fit, y_fit, eval_set=[(X_valid, y_valid)], callbacks=[stop, report])
        return min(model.best_score_["valid_0"].values())

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=0))
    study.optimize(validation_loss, timeout=problem.seconds)
    best = models[study.best_trial.number]
    predict = best.predict if problem.is_regression else best.predict_proba
    return Fitted(lambda rows: predict(problem.numbers_and_categories(rows)))


SYSTEMS = {
    "automl": fit_automl,
    "autogluon-best": partial(fit_autogluon, presets="best_quality"),
    "autogluon-v150": partial(fit_autogluon, presets="best_quality_v150", dynamic_stacking=False),
    "flaml": fit_flaml,
    "optuna-lightgbm": fit_tuned_lightgbm,
}


def deployment_costs(fitted: Fitted, test: pd.DataFrame) -> dict[str, float]:
    """Of a predictor that is loaded and has predicted before."""
    fitted.deploy()
    one_row = [timeit.timeit(partial(fitted.predict, test[row : row + 1]), number=1) for row in range(7)]
    return {
        "row_seconds": np.median(one_row),
        "batch_seconds": timeit.timeit(partial(fitted.predict, test), number=1),
        "megabytes": sum(file.stat().st_size for file in SAVED.rglob("*") if file.is_file()) / 1e6,
    }


def main(system: str, seconds: str, target: str, task: str) -> None:
    warnings.simplefilter("ignore")
    train, test = pd.read_parquet("train.parquet"), pd.read_parquet("test.parquet")
    started = time.perf_counter()
    fitted = SYSTEMS[system](Problem(train.drop(columns=target), train[target], task, float(seconds)))
    ended = time.perf_counter()
    prediction = np.asarray(fitted.predict(test), float)
    costs = {"fit_seconds": ended - started, "first_batch_seconds": time.perf_counter() - ended}
    np.savez("answer.npz", prediction=prediction, **costs, **deployment_costs(fitted, test))


if __name__ == "__main__":
    main(*sys.argv[1:])
