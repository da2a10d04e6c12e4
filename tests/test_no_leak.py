"""Where there is nothing to learn, every score says so; weights, groups and time hold in every stage."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from automl import AutoClassifier, AutoRegressor
from automl.models.registry import MODELS
from automl.results.folder import RunFolder
from tests.tables import make_table

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def test_a_shuffled_target_scores_at_chance_for_every_model_and_the_blend():
    table = make_table(n_rows=1200).assign(code=[f"c{n % 100}" for n in range(1200)])
    y = np.random.default_rng(0).permutation(table.pop("y").to_numpy(copy=True))
    model = AutoClassifier(models="all", trials=1, seeds=3, folds=3, holdout=0.4, metric="roc_auc").fit(
        table, y
    )
    board = model.leaderboard_.set_index("model")
    assert len(board) == len(MODELS) + 2
    assert ((board[["validation_mean", "test_mean"]] - 0.5).abs() < 0.08).all(axis=None), board


def test_a_search_over_noise_columns_finds_nothing():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(200, 500))).assign(code=rng.integers(100, size=200).astype(str))
    model = AutoClassifier(models="lightgbm,linear", trials=5, categorical="code").fit(
        X, rng.integers(2, size=200)
    )
    assert (model.leaderboard_.validation_mean > 0.66).all()


def test_declared_groups_stay_whole_so_their_random_labels_cannot_be_learnt():
    rng = np.random.default_rng(0)
    machine = np.repeat(np.arange(60), 5)
    X, y = (
        rng.normal(size=(60, 4))[machine] + rng.normal(0, 0.01, (300, 4)),
        rng.integers(2, size=60)[machine],
    )

    def losses(**groups):
        model = AutoClassifier(models="lightgbm,extra_trees", trials=2, holdout=0.25).fit(X, y, **groups)
        return model.leaderboard_.set_index("model").loc["ensemble", ["validation_mean", "test_mean"]]

    assert (losses() < 0.3).all()
    assert (losses(groups=machine) > 0.55).all()


def test_under_a_time_order_no_stage_learns_from_the_future(automl):
    day = np.random.default_rng(0).permutation(400)
    pd.DataFrame({"day": day, "x": day + 0.5, "y": day * 1.01}).to_csv("trend.csv", index=False)
    search = "--features none --models lightgbm --trials 2 --folds 3 --seeds 3"
    automl(f"run trend.csv --target y --time-column day {search} --out run")
    ledger = RunFolder(Path("run")).ledger()
    rows = automl("leaderboard run --format json").json()
    # Trees cannot extrapolate, so any peek at later rows would show as a small error.
    assert all(fit.loss > 30 for trial in ledger for *_, fit in trial.fits())
    assert all(row["validation_mean"] > 30 and row["test_mean"] > 30 for row in rows)


def test_the_users_own_folds_are_those_of_the_search_and_the_finals(automl):
    table = make_table().assign(part=np.arange(300) // 100)
    table.to_csv("table.csv", index=False)
    search = "--holdout 0 --models linear --trials 1 --seeds 3"
    automl(f"run table.csv --target y --fold-column part {search} --out run")
    ledger = RunFolder(Path("run")).ledger()
    [trial] = ledger
    parts = [
        table.part[ledger.read_fit(trial, stage, index, "rows")[0]].unique().tolist()
        for stage, index, _ in trial.fits()
    ]
    assert parts == [[2], [1], [0], [0], [1], [2]]


def test_weights_decide_the_fits_the_blend_and_the_scores():
    rng = np.random.default_rng(0)
    x, is_heavy = rng.normal(size=(600, 1)), rng.random(600) < 0.5
    y = np.where(is_heavy, 1, -1) * x[:, 0] + rng.normal(0, 0.05, 600)
    model = AutoRegressor(models="lightgbm,linear", trials=2, seeds=3, holdout=0.2)
    model.fit(x, y, sample_weight=np.where(is_heavy, 1000, 1))
    assert model.score(x[is_heavy], y[is_heavy]) > 0.95
    board = model.leaderboard_.set_index("model").drop("baseline")
    assert (board[["validation_mean", "test_mean", "search_score"]].fillna(0) < 0.4).all(axis=None)


def test_the_positive_class_decides_the_score_and_the_threshold(automl):
    rng = np.random.default_rng(0)
    x = rng.normal(size=1500)
    table = pd.DataFrame({"x": x, "y": np.where(x + rng.normal(0, 2, 1500) > 2.9, 0, 1)})
    table.to_csv("table.csv", index=False)
    line = "run table.csv --target y --metric f1 --models linear --trials 1 --seeds 5"
    scores = {}
    for positive in "01":
        automl(f"{line} --positive {positive} --out p{positive}")
        scores[positive] = {
            row["model"]: row["validation_mean"]
            for row in automl(f"leaderboard p{positive} --format json").json()
        }
    assert scores["1"]["ensemble"] > 0.9
    assert scores["0"]["linear"] + 0.1 < scores["0"]["ensemble"] < 0.5
    assert automl("predict p0 table.csv").out.count("0") > 100 > automl("predict p1 table.csv").out.count("0")


def test_a_run_says_when_nothing_beats_the_constant_guess(automl):
    make_table().assign(y=np.random.default_rng(0).integers(2, size=300)).to_csv("table.csv", index=False)
    assert "constant guess" in automl("run table.csv --target y --models random_forest --trials 1").err
