import io
from pathlib import Path

import numpy as np
import optuna
import pandas as pd
import pytest
import yaml

from automl import load
from automl.errors import UserError
from automl.packing import unpack
from automl.results.folder import RunFolder
from automl.search.plan import Plan
from tests.processes import trials_in
from tests.tables import make_table

QUICK = "--target y --models linear --trials 2 --seeds 3"


def by_model(automl, run):
    return {row["model"]: row for row in automl(f"leaderboard {run} --format json").json()}


@pytest.mark.parametrize(
    ("task", "metric"),
    [("binary", "roc_auc"), ("multiclass", "f1"), ("regression", "r2"), ("regression", "rmsle")],
)
def test_each_task_runs_ranks_in_its_natural_sign_and_predicts(automl, task, metric):
    make_table(task).to_parquet("table.parquet")
    ran = automl(
        f"run table.parquet --target y --models lightgbm,linear --trials 2 --seeds 3 --metric {metric}"
    )
    assert task in ran.err
    assert "automl predict runs/table-y" in ran.err
    assert "\x1b" not in ran.out + ran.err

    rows = automl("leaderboard runs/table-y --format json").json()
    scores = [row["validation_mean"] for row in rows]
    assert scores == sorted(scores, reverse=metric != "rmsle")
    assert rows[-1]["model"] == "baseline"
    assert scores[0] < 0.15 if metric == "rmsle" else scores[0] > 0.7
    predicted = pd.read_csv(io.StringIO(automl("predict runs/table-y table.parquet").out)).prediction
    truth = make_table(task).y
    assert (
        np.corrcoef(predicted, truth)[0, 1] > 0.9
        if task == "regression"
        else (predicted == truth).mean() > 0.75
    )


def test_an_automatic_run_blends_within_its_time(automl):
    automl("run sklearn:wine --target target --time 20 --out run")
    rows = by_model(automl, "run")
    assert sum(row["weight"] or 0 for row in rows.values()) == pytest.approx(1)
    assert rows["ensemble"]["test_mean"] < 0.5 * rows["baseline"]["test_mean"]


def test_flags_override_a_study_file_whose_paths_are_its_own(automl):
    Path("study").mkdir()
    make_table().to_csv("study/rows.csv", index=False)
    Path("study/s.yaml").write_text("data: rows.csv\ntarget: y\nmodels: [linear]\ntrials: 5\nseeds: 1\n")
    automl("run study/s.yaml --trials 2")
    assert len(trials_in("runs/rows-y")) == 2


def test_running_again_extends_the_same_studies(automl):
    automl(f"run table.csv {QUICK}")
    first = trials_in("runs/table-y")
    automl(f"run table.csv {QUICK} --trials 5 --models linear,lightgbm")
    assert [(t.params, t.folds) for t in trials_in("runs/table-y") if t.model == "linear"][:2] == [
        (t.params, t.folds) for t in first
    ]
    studies = optuna.get_all_study_summaries("sqlite:///runs/table-y/studies.db")
    assert {study.study_name: study.n_trials for study in studies} == {
        "table-y/linear": 5,
        "table-y/lightgbm": 5,
    }


def test_a_resumed_run_says_when_its_first_time_left_it_with_one_split(automl):
    assert "new --out" not in automl(f"run table.csv {QUICK} --out run").err
    folder = RunFolder(Path("hurried"))
    folder.path.mkdir()
    folder.write_manifest(RunFolder(Path("run")).read_manifest().model_copy(update={"plan": Plan(1, 1)}))
    assert "new --out" in automl(f"run table.csv {QUICK} --out hurried").err


def test_a_deleted_database_is_rebuilt_from_the_run_folder(automl):
    automl(f"run table.csv {QUICK} --out run")
    for path in Path("run").glob("studies.db*"):
        path.unlink()
    automl(f"run table.csv {QUICK} --out run")
    study = optuna.load_study(study_name="run/linear", storage="sqlite:///run/studies.db")
    assert [trial.value for trial in study.trials] == pytest.approx(
        [trial.loss for trial in trials_in("run")]
    )


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ("other.csv", "data"),
        ("table.csv --metric accuracy", "metric"),
        ("table.csv --seed 1", "seed"),
        ("table.csv --drop noise", "column settings"),
        ("table.csv --holdout 0.3", "holdout"),
        ("table.csv --spaces spaces.yaml", "spaces"),
    ],
)
def test_a_changed_run_is_refused_in_a_named_folder(automl, change, named):
    make_table(seed=1).to_csv("other.csv", index=False)
    Path("spaces.yaml").write_text("lightgbm:\n  params:\n    num_leaves: 4\n")
    automl(f"run table.csv {QUICK} --out run")
    before = Path("run/predictor.zip").read_bytes()
    assert named in automl(f"run {change} {QUICK} --out run", code=2).err
    assert Path("run/predictor.zip").read_bytes() == before


@pytest.mark.parametrize("part", ["trial.json", "fits/fold-0.safetensors"])
def test_a_damaged_trial_is_named_and_the_predictor_still_works(automl, part):
    automl(f"run table.csv {QUICK} --out run")
    Path("run/trials/linear/0", part).write_bytes(b"")
    assert part in automl(f"run table.csv {QUICK} --out run", code=2).err
    automl("predict run table.csv")


def test_a_test_score_that_is_undefined_gets_a_note(automl):
    make_table(seed=1).assign(y="no").to_csv("test.csv", index=False)
    assert (
        "undefined on the test rows" in automl(f"run table.csv {QUICK} --metric roc_auc --test test.csv").out
    )


def test_a_changed_run_moves_to_a_sibling_of_the_default_folder(automl):
    for flags in ("", "--seed 1", "", "--seed 1"):
        automl(f"run table.csv {QUICK} {flags}")
    assert sorted(path.name for path in Path("runs").iterdir()) == ["table-y", "table-y-2"]


def test_unrelated_files_in_the_folder_stay(automl):
    Path("out").mkdir()
    Path("out/notes.txt").write_text("mine")
    automl(f"run table.csv {QUICK} --out out")
    assert Path("out/notes.txt").read_text() == "mine"

    Path("taken").mkdir()
    Path("taken/studies.db").write_text("mine")
    assert "studies.db" in automl(f"run table.csv {QUICK} --out taken", code=2).err
    assert [path.name for path in Path("taken").iterdir()] == ["studies.db"]


def test_an_awkward_folder_name_holds_its_own_database(automl):
    automl(f"run table.csv {QUICK} --out 'a {{b}} %20?c'")
    assert (Path("a {b} %20?c") / "studies.db").stat().st_size
    assert sorted(path.name for path in Path().iterdir()) == ["a {b} %20?c", "table.csv"]


def test_trials_are_pruned_and_their_studies_say_why(finished_run):
    study = optuna.load_study(study_name="run/lightgbm", storage=f"sqlite:///{finished_run}/studies.db")
    pruned = study.get_trials(states=[optuna.trial.TrialState.PRUNED])
    assert pruned
    assert all(trial.intermediate_values and "behind" in trial.user_attrs["reason"] for trial in pruned)
    assert study.metric_names == ["log_loss"]
    assert study.best_trial.number == RunFolder(finished_run).ledger().ranked("lightgbm")[0].number


def test_an_override_bounds_every_trial(automl):
    Path("spaces").mkdir()
    Path("spaces/lightgbm.yaml").write_text("params:\n  num_leaves: {low: 3, high: 5}\n  lambda_l2: 1e-2\n")
    automl("run table.csv --target y --models lightgbm --trials 8 --seeds 1 --spaces spaces --out run")
    assert all(3 <= t.params["num_leaves"] <= 5 and t.params["lambda_l2"] == 0.01 for t in trials_in("run"))


def test_features_none_compares_the_bare_models(automl):
    from automl.data.features import FEATURE_PARAMS

    automl("run table.csv --target y --models lightgbm --trials 8 --seeds 1 --features none --out run")
    assert not any(trial.params.get(name) for trial in trials_in("run") for name in FEATURE_PARAMS)


def test_several_finalists_are_retrained_and_the_best_is_the_row(automl):
    automl("run table.csv --target y --models lightgbm --trials 3 --seeds 3 --finalists 2 --out run")
    finals = {t.number: np.mean([fit.loss for fit in t.seeds.values()]) for t in trials_in("run") if t.seeds}
    assert len(finals) == 2
    assert by_model(automl, "run")["lightgbm"]["trial"] == min(finals, key=finals.get)


def test_a_single_validation_split(automl):
    automl(f"run table.csv {QUICK} --folds 1 --out run")
    rows = by_model(automl, "run")
    assert rows["linear"]["seeds"] == 3
    assert rows["ensemble"]["test_mean"] < rows["baseline"]["test_mean"]


def test_when_every_trial_fails_the_first_cause_is_the_error(automl):
    Path("spaces.yaml").write_text("lightgbm:\n  params:\n    num_leaves: 1\n")
    failed = automl("run table.csv --target y --models lightgbm --spaces spaces.yaml --out run", code=1)
    assert "num_leaves" in failed.err.splitlines()[-1]
    assert not Path("run/predictor.zip").exists()


def test_the_exported_study_file_retrains_the_same_configs_to_the_same_scores(automl):
    models = "lightgbm,xgboost,catboost,random_forest,linear,node_ple"
    search = f"--models {models} --trials 2 --seeds 2 --folds 2 --seed 3"
    automl(f"run table.csv --target y {search} --drop noise --out first")
    automl("export first --output best.yaml")
    automl("run best.yaml --out second")

    first, second = by_model(automl, "first"), by_model(automl, "second")
    for model in models.split(","):
        assert second[model]["trials"] == 1
        for key in ("params", "validation_scores", "test_scores"):
            assert second[model][key] == first[model][key]
    assert yaml.safe_load(automl("export second").out) == yaml.safe_load(Path("best.yaml").read_text())


def test_trials_can_tune_on_a_subsample_while_the_finals_learn_from_all_rows(automl):
    automl("run table.csv --target y --models knn --trials 1 --holdout 0 --search-rows 50 --out run")
    ledger = RunFolder(Path("run")).ledger()
    [trial] = ledger
    stored = [
        unpack(ledger.read_fit(trial, stage, i, "learner")[0].tobytes())[1] for stage, i, _ in trial.fits()
    ]
    assert [len(state["model.y"]) for state in stored] == [50, *[240] * 5]


def test_the_evidential_network_is_less_sure_where_the_classes_meet(automl):
    automl("run table.csv --target y --models evidential_mlp,linear --trials 1 --seeds 1 --folds 2 --out run")
    out = pd.read_csv(
        io.StringIO(automl("predict run table.csv --model evidential_mlp --uncertainty --proba").out)
    )
    is_close = (out.proba_yes - 0.5).abs() < 0.25
    assert 0 < out.uncertainty[~is_close].mean() < out.uncertainty[is_close].mean() < 1
    assert "evidential_mlp" in automl("predict run table.csv --model linear --uncertainty", code=2).err

    model, X = load("run"), make_table().drop(columns="y")
    uncertainty = model.only("evidential_mlp").predict_uncertainty
    np.testing.assert_allclose(uncertainty(X), out.uncertainty, rtol=1e-4)
    np.testing.assert_allclose(uncertainty(X.iloc[[7], ::-1]), out.uncertainty[[7]], rtol=1e-2)
    with pytest.raises(UserError, match="evidential_mlp"):
        model.only("linear").predict_uncertainty(X)
