"""What each release stored still opens whole."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import optuna
import pytest

from automl import AutoClassifier, load, train
from automl.data.columns import TextColumn
from automl.results.folder import FORMAT
from tests.processes import trials_in
from tests.stored.write import SEARCH, floored, rich_table
from tests.tables import make_xy


@pytest.fixture(params=range(1, FORMAT + 1))
def version(request):
    return request.param


@pytest.fixture
def expected(automl, version):
    shutil.unpack_archive(Path(__file__).with_name(f"format-{version}.zip"), ".")
    return dict(np.load("expected.npz"))


def test_every_model_predicts_as_it_did(expected):
    stored, (X, _) = load("every_model"), rich_table(1)
    del expected["run"]
    for model, values in expected.items():
        np.testing.assert_allclose(stored.only(model).predict(X), values, rtol=1e-3, err_msg=model)


def test_a_run_predicts_rescores_reports_and_resumes(automl, expected):
    proba = load("run").predict_proba(make_xy("multiclass", seed=1)[0])
    np.testing.assert_allclose(proba, expected["run"], atol=1e-5)
    assert automl("leaderboard run --metric accuracy --format json").json()[0]["test_mean"] > 0.6
    assert automl("export run --format json").json().keys() == {"lightgbm", "linear"}
    automl("report run")

    before = trials_in("run")
    AutoClassifier(**SEARCH | {"trials": 3}, spaces="spaces.yaml", out="run").fit(
        *make_xy("multiclass", n_rows=150)
    )
    assert [t.folds for t in trials_in("run") if t.number < 2] == [t.folds for t in before]
    studies = optuna.get_all_study_summaries("sqlite:///run/studies.db")
    assert [study.n_trials for study in studies] == [3, 3]


@pytest.mark.parametrize("version", range(4, FORMAT + 1))
def test_an_automatic_run_keeps_its_floor_and_its_fits_on_all_rows(expected):
    predictions = load("automatic").predict(floored(1)[0])
    np.testing.assert_allclose(predictions, np.load("automatic.npy"), rtol=1e-3)
    assert predictions.min() == 100
    assert load("automatic").predict_interval(floored(1)[0], 0.9).min() == 100
    assert any(trial.wholes for trial in trials_in("automatic"))


@pytest.mark.parametrize("out", ["", "--out runs/notes-y"])
def test_a_run_that_read_short_texts_by_components_resumes_so(automl, out):
    """Release 0.4.0 wrote it: `automl run notes.csv --target y --models linear --trials 1 --seeds 1`."""
    shutil.unpack_archive(Path(__file__).with_name("short-texts.zip"), ".")
    width = len(load("runs/notes-y").predictor_.schema.sources)
    for trials in (2, 3):
        automl(f"run notes.csv --target y --models linear --trials {trials} --seeds 1 {out}")
        assert len(trials_in("runs/notes-y")) == trials
        assert len(load("runs/notes-y").predictor_.schema.sources) == width


def test_such_a_run_resumes_from_a_pipe(automl):
    shutil.unpack_archive(Path(__file__).with_name("short-texts.zip"), ".")
    with subprocess.Popen(["cat", "notes.csv"], stdout=subprocess.PIPE) as cat:
        pipe = f"/dev/fd/{cat.stdout.fileno()}"
        automl(f"run {pipe} --target y --models linear --trials 2 --seeds 1 --out runs/notes-y")
    assert len(trials_in("runs/notes-y")) == 2


def test_the_export_and_the_refit_of_such_a_run_keep_its_components(automl):
    shutil.unpack_archive(Path(__file__).with_name("short-texts.zip"), ".")
    automl("export runs/notes-y --output best.yaml")
    automl("run best.yaml --data notes.csv --out again")
    automl("refit runs/notes-y notes.csv --out refit")
    for folder in ("again", "refit"):
        assert any(isinstance(column, TextColumn) for column in load(folder).predictor_.schema.columns)


def test_such_a_run_is_refused_only_for_what_differs(automl):
    shutil.unpack_archive(Path(__file__).with_name("short-texts.zip"), ".")
    with pytest.raises(ValueError, match="with different metric"):
        train("notes.csv", target="y", models="linear", metric="mae", out="runs/notes-y")


def test_a_new_run_with_forced_texts_is_not_that_without(automl):
    X, y = rich_table(0)
    X.assign(y=y).to_csv("notes.csv", index=False)
    for flag in ("--text note", ""):
        automl(f"run notes.csv --target y --models linear --trials 1 --seeds 1 {flag}")
    assert sorted(path.name for path in Path("runs").iterdir()) == ["notes-y", "notes-y-2"]


@pytest.mark.parametrize("spaces", [None, "lightgbm: {params: {rounds: 13, learning_rate: 0.25}}"])
def test_a_run_does_not_resume_with_other_spaces(expected, spaces):
    Path("other.yaml").write_text(spaces or "")
    with pytest.raises(ValueError, match="different spaces"):
        AutoClassifier(**SEARCH, spaces=spaces and "other.yaml", out="run").fit(
            *make_xy("multiclass", n_rows=150)
        )
