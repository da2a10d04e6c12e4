"""`predict`, `leaderboard`, `export` and `models`."""

import io
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from automl.cli.tables import as_csv, render
from automl.models.registry import MODELS
from automl.results.archive import read_archive, write_archive
from automl.results.grids import Grid
from automl.results.leaderboard import row_of
from tests.tables import make_table


def read(text):
    return pd.read_csv(io.StringIO(text), dtype={"id": str})


def test_predict_writes_kept_columns_labels_and_named_probabilities_in_order(automl, finished_run):
    new = make_table(n_rows=20, seed=5).drop(columns="y").assign(id=[f"{n:03}" for n in range(20, 0, -1)])
    new[new.columns[::-1]].to_csv("new.csv", index=False)
    automl(f"predict {finished_run} new.csv --output out.csv --proba --keep id")

    out = read(Path("out.csv").read_text())
    assert list(out.columns) == ["id", "prediction", "proba_no", "proba_yes"]
    assert out.id.tolist() == new.id.tolist()
    np.testing.assert_allclose(out.proba_no + out.proba_yes, 1)
    assert (out.prediction == np.where(out.proba_yes > 0.5, "yes", "no")).all()
    assert automl(f"predict {finished_run} new.csv --proba --keep id").out == Path("out.csv").read_text()


def test_predict_names_a_missing_column_and_counts_unseen_categories(automl, finished_run):
    make_table().drop(columns="b").to_csv("short.csv", index=False)
    assert "'b'" in automl(f"predict {finished_run} short.csv", code=2).err
    make_table(n_rows=3).assign(colour="mauve").to_csv("odd.csv", index=False)
    assert "colour" in automl(f"predict {finished_run} odd.csv").err


def test_predict_says_which_rows_it_skipped_and_writes_only_what_the_name_promises(automl, finished_run):
    Path("gap.csv").write_text("a,b,noise,colour\n1,1,1,red\n,,,\n-3,1,1,red\n")
    assert "empty" in automl(f"predict {finished_run} gap.csv").err
    assert ".csv" in automl(f"predict {finished_run} gap.csv --output out.xlsx", code=2).err
    assert not Path("out.xlsx").exists()


def test_an_output_replaces_an_old_file_but_never_an_input(automl, finished_run):
    Path("old.csv").write_text("old")
    automl(f"predict {finished_run} table.csv --output old.csv")
    assert Path("old.csv").read_text().startswith("prediction")

    Path("link.csv").symlink_to("table.csv")
    for target in (
        "table.csv",
        "link.csv",
        finished_run / "predictor.zip",
        finished_run.parent / "table.csv",
    ):
        before = Path(target).read_bytes()
        automl(f"predict {finished_run} table.csv --output {target}", code=2)
        assert Path(target).read_bytes() == before
    automl(f"export {finished_run} --output {finished_run}/run.json", code=2)
    automl(f"leaderboard {finished_run} --output {finished_run.parent}/table.csv", code=2)


def test_the_json_leaderboard_has_its_public_fields(automl, finished_run):
    rows = automl(f"leaderboard {finished_run} --format json").json()
    assert {row["model"] for row in rows} == {"ensemble", "lightgbm", "linear", "baseline"}
    fields = "model metric validation_mean validation_std test_mean test_std seeds trials pruned"
    fields += " fit_seconds p_value"
    assert all(set(fields.split()) <= row.keys() for row in rows)
    as_table = read(automl(f"leaderboard {finished_run} --format csv").out)
    assert as_table.validation_mean.tolist() == pytest.approx([row["validation_mean"] for row in rows])


@pytest.mark.parametrize(
    ("form", "mark"), [("table", "±"), ("markdown", "| :-- |"), ("latex", r"random\_forest")]
)
def test_text_formats_show_every_row(automl, finished_run, form, mark):
    text = automl(f"leaderboard {finished_run} --format {form}").out
    assert all(name in text for name in ("ensemble", "lightgbm", "linear", "baseline"))
    assert mark in render(Grid(["model", "score"], [["random_forest", "1 ± 2"]]), form, to_terminal=False)


def test_a_table_for_a_paper_comes_with_its_caveats(automl, finished_run):
    summary, files = read_archive(finished_run, "")
    row_of(summary.leaderboard, "linear").note = "only 1 of 5 seeds ran"
    Path("short").mkdir()
    write_archive(Path("short"), summary, {name: files[name] for name in files.keys() - {"summary.json"}})
    for runs, caveat in (
        ("short", "linear: only 1"),
        (f"short {finished_run}", "linear in short log_loss: only"),
    ):
        printed = automl(f"leaderboard {runs} --format latex")
        assert caveat in printed.err
        assert printed.out.endswith("\\end{tabular}\n")
    assert "without its trials" in automl("dashboard short", code=2).err


def test_users_text_stays_text_in_tables():
    grid = Grid(["model", "<script>|50%_[red]\x1b"], [["a", "1"]])
    assert r"\<script\>\|50%" in render(grid, "markdown", to_terminal=False)
    assert r"\textless{}script\textgreater{}\textbar{}50\%\_" in render(grid, "latex", to_terminal=False)
    assert r"[red]\x1b" in render(grid, "table", to_terminal=False)
    assert as_csv([{"run": "=1+1", "difference": -0.5}]) == "run,difference\n'=1+1,-0.5\n"


def test_rescoring_ranks_the_same_finalists_by_each_metric(automl, finished_run):
    stored = automl(f"leaderboard {finished_run} --format json").json()
    rows = automl(f"leaderboard {finished_run} --format json --metric log_loss,roc_auc").json()
    assert rows[:4] == stored
    aucs = [row["validation_mean"] for row in rows[4:]]
    assert aucs == sorted(aucs, reverse=True)
    assert aucs[0] > 0.9
    assert aucs[-1] == 0.5
    assert "does not score" in automl(f"leaderboard {finished_run} --metric mae", code=2).err


def test_several_runs_make_one_table_with_mean_ranks(automl, finished_run):
    make_table("regression").to_csv("prices.csv", index=False)
    automl("run prices.csv --target y --models lightgbm,linear --trials 1 --seeds 2 --out prices")
    text = automl(f"leaderboard {finished_run} prices --format markdown --metric roc_auc,mse").out
    header, _, *lines = [[cell.strip() for cell in line.strip("|").split("|")] for line in text.splitlines()]
    assert header == ["model", "run roc_auc", "prices mse", "mean rank"]
    assert [line[0] for line in lines] == ["ensemble", "linear", "lightgbm", "baseline"]
    assert [line[-1] for line in lines] == ["-", "1.00", "2.00", "-"]


def test_export_maps_models_to_their_params(automl, finished_run):
    configs = automl(f"export {finished_run} --format json").json()
    assert configs.keys() == {"lightgbm", "linear"}
    assert configs["lightgbm"]["params"]["rounds"] > 0
    assert automl(f"export {finished_run} --format json --model linear").json() == {
        "linear": configs["linear"]
    }
    assert "'linear'" in automl(f"export {finished_run} --model linaer", code=2).err


def test_models_lists_each_with_its_space(automl):
    assert [model["name"] for model in automl("models --format json").json()] == list(MODELS)
    assert "num_leaves" in automl("models").out
    assert [model["name"] for model in automl("models svm knn --format json").json()] == ["svm", "knn"]
    assert "'svm'" in automl("models smv", code=2).err


TRAINING = {"torch", "lightgbm", "xgboost", "catboost", "sklearn", "numba", "optuna"}


@pytest.mark.parametrize(
    ("line", "unneeded"),
    [
        ("--help", {"pandas"}),
        ("models", {"pandas"}),
        ("leaderboard run --metric roc_auc --format latex", {"pandas"}),
        ("export run", {"pandas"}),
        ("export run --format oof", set()),
        ("export run --format python --model lightgbm", set()),
    ],
)
def test_light_commands_import_no_training_library(finished_run, line, unneeded):
    command = [sys.executable, "-X", "importtime", "-m", "automl", *line.split()]
    imports = subprocess.run(
        command, cwd=finished_run.parent, capture_output=True, text=True, check=True
    ).stderr
    imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in imports.splitlines()}
    assert "click" in imported
    assert not imported & (TRAINING | unneeded)
