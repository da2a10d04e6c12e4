"""Faults that other tools are known for, and that only a whole run can show."""

import io
import os
import sqlite3
import threading
from contextlib import closing, suppress

import numpy as np
import pandas as pd
import pytest

from automl import AutoClassifier
from automl.search.executor import open_executor
from automl.settings import validated
from tests.tables import make_table

QUICK = "--models linear --trials 1 --seeds 1 --workers 1"


def predictions(finished):
    return pd.read_csv(io.StringIO(finished.out), dtype=str, keep_default_na=False)["prediction"].tolist()


def test_padded_codes_and_labels_that_look_missing_come_back_as_written(automl):
    labels = {"007": "None", "07": "01", "7": "1", "X7": "NA"}
    pd.DataFrame([*labels.items()] * 20, columns=["code", "y"]).to_csv("codes.csv", index=False)
    automl(f"run codes.csv --target y --out run {QUICK}")
    for code, label in labels.items():
        pd.DataFrame({"code": [code]}).to_csv("new.csv", index=False)
        assert predictions(automl("predict run new.csv")) == [label]


def test_a_spreadsheets_extra_rows_change_no_score(automl):
    table = make_table("regression").assign(a=lambda rows: rows.a + 10)
    table.to_csv("clean.csv", index=False)
    units = pd.DataFrame([{"a": "[m]", "b": "[s]", "y": "[EUR]"}])
    totals = pd.DataFrame([{"a": table.a.sum(), "colour": "Gesamt", "y": table.y.sum()}])
    pd.concat([units, table, totals])[table.columns].to_csv("sheet.csv", index=False, sep=";")
    scores = []
    for name in ("clean", "sheet"):
        automl(f"run {name}.csv --target y --out {name} {QUICK}")
        scores.append([row["test_mean"] for row in automl(f"leaderboard {name} --format json").json()])
    assert scores[0] == scores[1]


def test_a_class_that_a_fold_lacks_leaves_the_log_loss_finite():
    y = np.repeat(["a", "b", "c"], [50, 48, 2])
    X = np.random.default_rng(0).normal(size=(100, 2)) + 4 * (y == "a")[:, None]
    with pytest.warns(UserWarning, match="Rare classes"):
        model = AutoClassifier(models="linear", trials=1, folds=5, workers=1).fit(X, y)
    scores = pd.DataFrame(model.leaderboard_).set_index("model")["validation_mean"]
    assert 0 < scores["linear"] < scores["baseline"] < 2


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs Linux")
def test_workers_are_sized_by_the_cores_that_the_process_may_use():
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(allowed)})
    try:
        with open_executor(validated({}), ["linear"]) as executor:
            assert executor.size == 1
    finally:
        os.sched_setaffinity(0, allowed)


def test_four_workers_fill_a_new_database_while_it_is_being_read(automl):
    done, counts = threading.Event(), []

    def count_finished():
        with closing(sqlite3.connect("file:run/studies.db?mode=ro", uri=True)) as database:
            return database.execute("SELECT COUNT(*) FROM trials WHERE state != 'RUNNING'").fetchone()[0]

    def keep_reading():
        while not done.wait(0.005):
            with suppress(sqlite3.OperationalError):  # no file or no tables yet
                counts.append(count_finished())

    reader = threading.Thread(target=keep_reading)
    reader.start()
    try:
        automl("run table.csv --target y --out run --models linear --trials 8 --seeds 1 --workers 4")
    finally:
        done.set()
        reader.join()
    assert counts
    assert count_finished() == 8
