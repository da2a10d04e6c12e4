from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from automl import load
from tests.tables import make_table

QUICK = "--target y --trials 1 --seeds 2 --folds 2 --features none --workers 1 --out run"


@pytest.mark.parametrize("test_rows", ["--time-column x", "--test late.csv"])
def test_it_learns_from_the_rows_that_the_run_kept_for_its_test(automl, test_rows):
    table = pd.DataFrame({"x": np.arange(400) + 0.5, "y": np.arange(400) * 1.01})
    table[: 320 if "--test" in test_rows else None].to_csv("table.csv", index=False)
    table[320:].to_csv("late.csv", index=False)
    automl(f"run table.csv --models lightgbm {QUICK} {test_rows}")
    before = Path("run/predictor.zip").read_bytes()
    assert "all 400 rows" in automl("refit run --workers 1").err
    # Trees cannot extrapolate, so only a model that saw the last rows gets near them.
    assert load("run").predict(table.tail(1))[0] < 325 < 360 < load("run-refit").predict(table.tail(1))[0]
    assert Path("run/predictor.zip").read_bytes() == before


def test_on_new_rows_its_scores_and_intervals_are_its_own(automl):
    make_table("regression").to_csv("table.csv", index=False)
    automl(f"run table.csv --models linear {QUICK}")
    new, fresh = (make_table("regression", 1500, seed).eval("y = -10 * y") for seed in (1, 2))
    new.assign(leak=new.y).to_parquet("new.parquet")
    assert "no test score" in automl("refit run new.parquet --out again --workers 1").out

    old, model = load("run").leaderboard_.set_index("model"), load("again")
    board = model.leaderboard_.set_index("model")
    assert board.params.linear == old.params.linear
    assert board.test_mean.isna().all()
    error = np.sqrt(np.mean((model.predict(fresh) - fresh.y) ** 2))
    assert board.validation_mean.ensemble == pytest.approx(error, rel=0.1)
    assert error > 5 * old.validation_mean.ensemble
    assert 0.87 < fresh.y.between(*model.predict_interval(fresh).T).mean() < 0.93
    assert model.importance().column[0] == "a"
    assert len(model.only("linear").predict(fresh)) == len(fresh)
    assert "winners of run" in model.report().html


def test_its_mistakes_are_named_and_no_run_is_replaced(automl, finished_run):
    make_table().drop(columns="a").to_csv("narrow.csv", index=False)
    load(finished_run).save("saved")
    for arguments, cause in [
        (f"{finished_run} --out {finished_run}", "already holds"),
        (f"{finished_run} --out saved", "already holds"),
        (f"{finished_run} narrow.csv --out new", "no column 'a'"),
        ("saved table.csv", "without its trials"),
    ]:
        assert cause in automl(f"refit {arguments}", code=2).err
    assert not Path("new").exists()
