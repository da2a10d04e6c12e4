"""One model in place of the blend, out-of-fold predictions, and the limit on prediction time."""

import io
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss

from automl import AutoRegressor, load
from automl.errors import UserError
from automl.results.folder import RunFolder
from automl.results.result import Result
from tests.tables import make_table, make_xy


def read(text):
    return pd.read_csv(io.StringIO(text))


def test_one_model_predicts_as_the_fits_of_its_leaderboard_row_did(automl, finished_run):
    data = finished_run.parent / "table.csv"
    table, ledger = pd.read_csv(data), RunFolder(finished_run).ledger()
    test_rows = table.drop(read(automl(f"export {finished_run} --format oof").out).row)
    load(finished_run).save("saved")
    for row in automl(f"leaderboard {finished_run} --format json").json():
        if row["trial"] is not None:
            trial = ledger.of(row["model"])[row["trial"]]
            fits = [ledger.read_fit(trial, stage, index, "test")[0] for stage, index, _ in trial.fits()]
            alone = load("saved").only(row["model"]).predict_proba(test_rows)
            np.testing.assert_allclose(alone, np.mean(fits, axis=0), atol=1e-5)
            printed = read(automl(f"predict {finished_run} {data} --proba --model {row['model']}").out)
            np.testing.assert_allclose(printed.proba_yes[test_rows.index], alone[:, 1], atol=1e-5)
    assert "'linear'" in automl(f"predict {finished_run} {data} --model linaer", code=2).err
    with pytest.raises(UserError, match="lightgbm"):
        load("saved").only("svm")
    load("saved").only("linear").save("alone")
    with pytest.raises(UserError, match="no fitted 'ensemble'"):
        load("alone").only("ensemble")


def test_out_of_fold_rows_are_numbered_as_in_the_file_and_give_the_validation_score(automl):
    table = make_table()
    table.loc[::7, "y"] = None
    table.to_csv("table.csv", index=False)
    automl("run table.csv --target y --models linear --trials 1 --folds 3 --seeds 3 --workers 1 --out run")
    scores = {row["model"]: row["validation_mean"] for row in automl("leaderboard run --format json").json()}
    for model in ("ensemble", "linear"):
        found = read(automl(f"export run --format oof --model {model}").out)
        assert len(found) == found.row.nunique() == pytest.approx(0.8 * table.y.count(), abs=1)
        assert found.actual.tolist() == table.y[found.row].tolist()
        assert np.corrcoef(table.a[found.row], found.proba_yes)[0, 1] > 0.7
        assert log_loss(found.actual, found.proba_yes) == pytest.approx(scores[model], abs=0.02)
    make_table(seed=1).to_csv("table.csv", index=False)
    assert "not the table" in automl("export run --format oof", code=2).err


def test_the_blend_keeps_to_a_limit_on_prediction_time(automl, finished_run):
    shutil.copytree(finished_run, "run")
    ledger = RunFolder(Path("run")).ledger()
    for trial in ledger.ranked():  # known costs in place of the measured ones
        for *_, fit in trial.fits():
            fit.seconds_per_row = {"linear": 10e-6, "lightgbm": 2e-6}[trial.model]
        ledger.save(trial)
    data = finished_run.parent / "table.csv"

    def blend(limit):
        printed = automl(
            f"run {data} --target y --models lightgbm,linear --trials 14 --workers 1 --out run {limit}"
        )
        recipe = Result.read(Path("run")).predictor.recipe
        assert sum(member.weight for member in recipe.members) == pytest.approx(1)
        return round(recipe.seconds_per_row * 1e6), {member.model for member in recipe.members}, printed.out

    assert blend("")[0] > 100
    cost, models, _ = blend("--predict-ms 9")
    assert (cost, models) == (8, {"lightgbm"})
    cost, _, printed = blend("--predict-ms 1")
    assert cost == 2
    assert "over the limit" in printed
    cost, models, printed = blend("--predict-ms 45")
    assert 35 <= cost <= 45
    assert "linear" in models
    assert "over the limit" not in printed

    test_rows = pd.read_csv(data).drop(read(automl("export run --format oof").out).row)
    model = load("run")
    stated = model.leaderboard_.set_index("model").test_mean.ensemble
    assert log_loss(test_rows.y, model.predict_proba(test_rows)) == pytest.approx(stated, abs=1e-5)
    assert model.importance().column[0] == "a"


def test_an_estimators_out_of_fold_rows_are_numbered_as_it_was_given_them(automl):
    X, y = make_xy("regression")
    AutoRegressor(models="linear", trials=1, seeds=1, folds=2, workers=1, out="run").fit(X, y)
    found = read(automl("export run --format oof").out)
    assert (found.row.tolist(), found.actual.tolist()) == (y.index.tolist(), y.tolist())


def test_out_of_fold_rows_are_told_from_test_rows_that_repeat_them(automl):
    table = make_table()[["colour", "y"]].assign(weight=np.arange(1, 301))
    table.to_csv("table.csv", index=False)
    automl(
        "run table.csv --target y --weight weight --models linear --trials 1 --seeds 1 --folds 2 --out run"
    )
    rows = read(automl("export run --format oof").out).row
    np.testing.assert_allclose(
        Result.read(Path("run")).evidence.train.weight, (rows + 1) / table.weight.mean()
    )
