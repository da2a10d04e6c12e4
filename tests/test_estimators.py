import pickle
import threading

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.metrics import f1_score, mean_absolute_error, roc_auc_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from automl import AutoClassifier, AutoRegressor, load
from automl.errors import UserError
from automl.models.registry import MODELS
from tests.tables import make_xy

QUICK = {"models": "linear", "trials": 1, "seeds": 1, "folds": 2, "workers": 1}
EXCEPTIONS = {
    "check_sample_weight_equivalence_on_dense_data": (
        "a repeated row can fall on both sides of a split and a weighted one cannot, so the folds differ"
    ),
}
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@parametrize_with_checks(
    [AutoClassifier(**QUICK), AutoRegressor(**QUICK)], expected_failed_checks=lambda _: EXCEPTIONS
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "labels", [[False, True], [-1, 1], [2.0, 5.0], ["1", "2"], ["007", "07"], ["cat", "dog"]], ids=str
)
def test_labels_come_back_as_given_also_after_loading(labels, tmp_path):
    X, words = make_xy()
    y = np.array(labels)[(words == "yes").astype(int)]
    model = AutoClassifier(**QUICK).fit(X, y)
    model.save(tmp_path)
    for fitted in (model, load(tmp_path), pickle.loads(pickle.dumps(model))):
        assert [(type(label), label) for label in fitted.classes_.tolist()] == [
            (type(label), label) for label in labels
        ]
        assert fitted.score(X, y) == np.mean(fitted.predict(X) == y) > 0.8


def test_probabilities_follow_the_classes_for_every_member():
    rng = np.random.default_rng(0)
    codes = rng.permutation(np.repeat(np.arange(12), 20))
    X, y = np.eye(12)[codes] + rng.normal(0, 0.05, (240, 12)), codes.astype(str)
    model = AutoClassifier(**QUICK | {"models": "linear,lightgbm,extra_trees"}).fit(X, y)
    assert (model.classes_[model.predict_proba(X).argmax(axis=1)] == y).all()
    assert (model.leaderboard_.set_index("model").validation_mean.drop("baseline") < 1).all()


def test_rare_classes_keep_their_columns():
    y = np.repeat(["a", "b", "c", "d"], [60, 60, 3, 1])
    X = np.random.default_rng(0).normal(size=(124, 2)) + 6 * np.unique(y, return_inverse=True)[1][:, None]
    with pytest.warns(UserWarning, match="'d'"):
        model = AutoClassifier(**QUICK | {"models": "lightgbm,xgboost,catboost,linear", "folds": 5}).fit(X, y)
    proba = model.predict_proba(X)
    assert model.classes_.tolist() == ["a", "b", "c", "d"]
    assert (proba > 0).all()
    assert (model.predict(X[:120]) == y[:120]).mean() > 0.95
    assert model.leaderboard_.validation_mean.notna().all()


def test_every_model_trains_on_awkward_names_and_ignores_a_rows_batch():
    X, y = make_xy("multiclass", n_rows=129)
    X.columns = ["mass [g]", "a:b", 0, "größe, x.y"]
    model = AutoClassifier(**QUICK | {"models": "all"}).fit(X, y)
    assert model.leaderboard_.validation_mean.notna().sum() == len(MODELS) + 2
    singly = np.vstack([model.predict_proba(X[i : i + 1]) for i in range(9)])
    np.testing.assert_allclose(singly, model.predict_proba(X[::-1])[::-1][:9], atol=1e-4)


def test_columns_are_matched_by_name_and_arrays_by_position():
    X, y = make_xy("regression")
    model = AutoRegressor(**QUICK).fit(X, y)
    expected = model.predict(X)
    for other in (X[X.columns[::-1]].assign(extra=1), X.to_numpy(), pl.from_pandas(X)):
        np.testing.assert_allclose(model.predict(other), expected)
    assert model.predict(X[:0]).shape == (0,)
    with pytest.raises(UserError, match="'b'"):
        model.predict(X.drop(columns="b"))


def test_a_second_fit_starts_clean_and_the_task_never_switches():
    X, y = make_xy()
    model = AutoRegressor(**QUICK).fit(X, (y == "yes").astype(int))
    assert len(np.unique(model.predict(X))) > 2
    other = make_xy("regression", seed=1)
    np.testing.assert_array_equal(model.fit(*other).predict(X), clone(model).fit(*other).predict(X))


def test_save_replaces_a_save_but_no_run_and_no_strangers_file(tmp_path):
    model = AutoClassifier(**QUICK, out=tmp_path / "run").fit(*make_xy())
    for _ in range(2):
        model.save(tmp_path / "saved")
    pd.testing.assert_frame_equal(load(tmp_path / "saved").leaderboard_, load(tmp_path / "run").leaderboard_)
    (tmp_path / "predictor.zip").write_text("mine")
    for folder in (tmp_path / "run", tmp_path):
        with pytest.raises(UserError):
            model.save(folder)
    assert (tmp_path / "predictor.zip").read_text() == "mine"


@pytest.mark.parametrize(("function", "name"), [(roc_auc_score, "roc_auc"), (f1_score, "f1")])
def test_a_scikit_learn_function_scores_like_its_built_in(function, name):
    X, y = make_xy()
    options = QUICK | {"models": "random_forest", "positive": "no", "seeds": 2}
    custom, built_in = (
        AutoClassifier(**options, metric=metric).fit(X, y).leaderboard_.set_index("model")
        for metric in (function, name)
    )
    assert custom.index[-1] == "baseline"
    assert custom.validation_mean["random_forest"] == pytest.approx(
        built_in.validation_mean["random_forest"], abs=0.02
    )


def test_a_custom_loss_steers_early_stopping():
    X, y = make_xy("regression")

    def near_the_mean(y_true, prediction):
        return mean_absolute_error(y_true, prediction) + 0.8 * np.std(prediction)

    def rounds(metric):
        board = AutoRegressor(**QUICK | {"models": "lightgbm"}, metric=metric).fit(X, y).leaderboard_
        return board.set_index("model").params["lightgbm"]["rounds"]

    assert rounds(near_the_mean) < rounds(mean_absolute_error) / 2


def test_a_metric_that_cannot_take_weights_is_refused_before_training():
    X, y = make_xy("regression")
    with pytest.raises(UserError, match="sample_weight"):
        AutoRegressor(**QUICK, metric=lambda a, b: np.abs(a - b).mean()).fit(
            X, y, sample_weight=np.arange(300) + 1
        )


def test_a_password_is_neither_shown_nor_pickled_with_a_fitted_model():
    model = AutoClassifier(models="linear", trials=1, seeds=1, workers=1).fit(*make_xy())
    model.set_params(storage="postgresql://me:hunter2@127.0.0.1/runs")
    assert "me@127.0.0.1" in repr(model)
    assert "hunter2" not in f"{model!r} {model._repr_html_()} {pickle.dumps(model)}"
    assert clone(model).storage == model.storage


def test_clones_share_a_cluster_that_cannot_be_copied():
    client = threading.Lock()
    assert clone(AutoClassifier(cluster=client)).cluster is client
