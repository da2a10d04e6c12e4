"""The promises of docs/method.md, in its order."""

import json
import os
import pickletools
import shutil
import time
import zipfile
from pathlib import Path

import numpy as np
import optuna
import pandas as pd
import pytest
import safetensors.numpy
from scipy import stats
from sklearn.metrics import log_loss

from automl import AutoClassifier, load
from automl.data.prepare import prepare
from automl.metrics.metric import METRICS
from automl.results.folder import RunFolder
from automl.search.job import Job, Workload
from automl.search.plan import Plan
from automl.search.space_files import built_in_space
from automl.settings import validated
from tests.processes import start, trials_in, wait_until
from tests.tables import make_table, make_xy

QUICK = "--target y --models lightgbm,linear --trials 3 --seeds 3 --workers 1"


def rows_of(automl, run):
    return {row["model"]: row for row in automl(f"leaderboard {run} --format json").json()}


def workload_for(table, plan):
    dataset = prepare(table, validated({"target": "y", "holdout": 0}))
    return Workload(dataset.train, None, dataset.shape, dataset.splitter, plan, METRICS["log_loss"], 0, "cpu")


def test_1_test_rows_shape_nothing(automl):
    make_table(seed=1).to_csv("test.csv", index=False)
    other = make_table(seed=2).assign(a=lambda t: t.a * 50, colour="mauve", y=lambda t: t.y[::-1].to_numpy())
    other.to_csv("other.csv", index=False)
    for name in ("test", "other"):
        automl(f"run table.csv {QUICK} --test {name}.csv --out {name}")

    first, second = rows_of(automl, "test"), rows_of(automl, "other")
    assert list(first) == list(second)
    assert all(first[name]["validation_scores"] == second[name]["validation_scores"] for name in first)
    assert first["ensemble"]["test_mean"] != second["ensemble"]["test_mean"]
    assert automl("predict test test.csv --proba").out == automl("predict other test.csv --proba").out


def test_1_the_delivered_predictor_is_the_one_that_was_scored(automl):
    test = make_table(seed=1)
    test.to_csv("test.csv", index=False)
    automl(f"run table.csv {QUICK} --test test.csv --out run")
    delivered = log_loss(test.y, load("run").predict_proba(test))
    assert delivered == pytest.approx(rows_of(automl, "run")["ensemble"]["test_mean"], rel=1e-5)


def test_2_a_fit_learns_nothing_from_the_targets_outside_its_fold():
    workload = workload_for(make_table(), Plan(5, 5))
    params = built_in_space("lightgbm").complete(
        {"linear_start": True, "target_encoding": True, "neighbours": True}
    )
    job = Job("lightgbm", 0, "seed", 0, params | {"rounds": 30})
    before = workload.run(job).fitted

    y = workload.rows.y.copy()
    y[before.rows] = 1 - y[before.rows]
    flipped = vars(workload) | {"rows": type(workload.rows)(workload.rows.x, y), "_caches": {}}
    np.testing.assert_array_equal(Workload(**flipped).run(job).fitted.valid, before.valid)


def test_3_the_recorded_parameters_of_a_shortened_trial_repeat_its_fit():
    workload = workload_for(make_table(n_rows=3000), Plan(5, 5))
    params = built_in_space("lightgbm").complete({}) | {"rounds": 100_000, "learning_rate": 0.001}
    shortened = workload.run(Job("lightgbm", 0, "fold", 0, params, stops_early=True, allowance=1.0))
    assert shortened.params["rounds"] < 100_000

    repeated = workload.run(Job("lightgbm", 0, "fold", 0, shortened.params, stops_early=True))
    np.testing.assert_array_equal(repeated.fitted.valid, shortened.fitted.valid)


def test_3_trials_share_their_folds_and_a_pruned_one_is_never_ranked(finished_run):
    ledger = RunFolder(finished_run).ledger()
    complete = ledger.ranked()
    folds = [
        [ledger.read_fit(trial, "fold", fold, "rows")[0].tolist() for fold in range(5)] for trial in complete
    ]
    assert all(other == folds[0] for other in folds)
    pruned = [trial for trial in ledger if trial.state == "pruned"]
    assert pruned
    assert not any(trial.seeds or trial in complete for trial in pruned)


def test_4_seeds_walk_the_folds_of_fresh_shuffles_alike_for_every_model(automl):
    automl(f"run table.csv {QUICK} --trials 1 --folds 3 --seeds 6 --holdout 0 --out run")
    ledger = RunFolder(Path("run")).ledger()
    trees, linear = ledger.of("lightgbm")[0], ledger.of("linear")[0]

    def rows(trial, stage, indices):
        return [tuple(ledger.read_fit(trial, stage, index, "rows")[0]) for index in indices]

    assert rows(trees, "seed", range(6)) == rows(linear, "seed", range(6))
    for shuffle in (range(3), range(3, 6)):
        assert sorted(sum(rows(trees, "seed", shuffle), ())) == list(range(300))
    assert len({*rows(trees, "seed", range(6)), *rows(trees, "fold", range(3))}) == 9
    recorded = round(np.mean([fit.length["rounds"] for fit in trees.folds.values()]))
    assert {fit.length["rounds"] for fit in trees.seeds.values()} == {recorded}


def test_5_rows_are_ranked_by_the_finals_validation_scores(automl, finished_run):
    rows = rows_of(automl, finished_run)
    means = [row["validation_mean"] for row in rows.values()]
    assert means == sorted(means)
    for model in ("lightgbm", "linear"):
        row = rows[model]
        finals = [fit.loss for fit in RunFolder(finished_run).ledger().of(model)[row["trial"]].seeds.values()]
        assert row["seeds"] == len(finals) == 5
        assert (row["validation_mean"], row["validation_std"]) == pytest.approx(
            (np.mean(finals), np.std(finals, ddof=1))
        )


def test_5_a_failed_model_is_listed_with_its_reason(automl):
    Path("spaces.yaml").write_text("lightgbm:\n  params:\n    num_leaves: 1\n")
    automl(f"run table.csv {QUICK} --spaces spaces.yaml --out run")
    row = rows_of(automl, "run")["lightgbm"]
    assert (row["validation_mean"], row["seeds"], row["failed"]) == (None, 0, 3)
    assert "num_leaves" in row["note"]


def test_6_each_model_has_a_corrected_paired_test_against_the_best(automl, finished_run):
    best, other = (row for row in rows_of(automl, finished_run).values() if row["params"])
    gaps = np.subtract(list(other["validation_scores"].values()), list(best["validation_scores"].values()))
    error = np.sqrt(gaps.var(ddof=1) * (1 / 5 + 1 / 4))
    assert best["p_value"] is None
    assert other["p_value"] == pytest.approx(2 * stats.t.sf(gaps.mean() / error, 4), rel=1e-3)
    assert other["p_value"] > stats.ttest_1samp(gaps, 0).pvalue
    interval = stats.t.interval(0.95, 4, gaps.mean(), error)
    assert (other["difference_low"], other["difference_high"]) == pytest.approx(interval, rel=1e-3)


def test_6_seeds_that_repeat_a_split_add_no_evidence(automl):
    make_table().assign(part=np.arange(300) % 3, day=np.arange(300)).to_csv("table.csv", index=False)
    line = "run table.csv --target y --models linear --trials 1"
    automl(f"{line} --time-column day --folds 1 --seeds 5 --out one")
    assert [row["p_value"] for row in rows_of(automl, "one").values()] == [None] * 3
    p_values = []
    for seeds in (3, 9):
        automl(f"{line} --fold-column part --seeds {seeds} --out given")
        p_values.append(rows_of(automl, "given")["baseline"]["p_value"])
    assert p_values[1] == pytest.approx(p_values[0], rel=0.5)


def test_6_two_seeds_get_no_p_value(automl):
    said = automl(f"run table.csv {QUICK} --seeds 2 --out run").out
    assert [row["p_value"] for row in rows_of(automl, "run").values()] == [None] * 4
    assert "needs 3 shared seeds" in said


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_7_the_time_limit_holds_even_against_a_fit_that_never_yields(tmp_path):
    coordinator, calls = os.getpid(), tmp_path / "calls"

    def brier(y, probability):
        if os.getpid() != coordinator and (tmp_path / "run/trials/linear/1").exists():
            calls.touch()
            time.sleep(600)
        return np.mean(((y == "yes") - probability) ** 2)

    model = AutoClassifier(
        time=12, trials=1000, seeds=50, models="linear", metric=brier, workers=1, out=tmp_path / "run"
    )
    started = time.monotonic()
    model.fit(*make_xy())
    assert time.monotonic() - started < 12 * 1.05 + 2
    assert calls.exists()
    assert model.score(*make_xy(seed=1)) > 0.75


def test_7_the_time_limit_covers_reading(automl):
    table = make_table(n_rows=1000).to_csv(index=False).splitlines(keepends=True)
    Path("large.csv").write_text("".join([table[0], *table[1:] * 6000]))
    with start("run large.csv --target y --time 0.1") as process:
        error = process.communicate()[1]
    assert process.returncode == 1
    assert "while the table was being read" in error


def test_7_a_killed_run_keeps_its_trials_and_resumes_with_new_ones(automl):
    line = "run table.csv --target y --models lightgbm --trials 25 --seeds 2 --workers 1 --out run"
    with start(line) as process:
        wait_until(lambda: len(trials_in("run", "complete", "pruned")) >= 6 and trials_in("run", "running"))
        process.kill()
    kept = trials_in("run", "complete", "pruned")
    stranded = trials_in("run", "running")

    assert "Resuming" in automl(line).err
    finished = trials_in("run", "complete", "pruned")
    assert [(t.params, t.folds) for t in finished[: len(kept)]] == [(t.params, t.folds) for t in kept]
    assert len({json.dumps(trial.params) for trial in finished}) == len(finished) == 25
    states = [
        t.state.name
        for t in optuna.load_study(study_name="run/lightgbm", storage="sqlite:///run/studies.db").trials
    ]
    assert (states.count("FAIL"), states.count("RUNNING"), len(states)) == (
        len(stranded),
        0,
        25 + len(stranded),
    )


def test_8_the_same_seed_gives_the_same_result_in_another_process(automl):
    line = "run table.csv --target y --models lightgbm,linear --trials 9 --seeds 3 --workers 1"
    for hash_seed in "12":
        with start(f"{line} --out run{hash_seed}", env=os.environ | {"PYTHONHASHSEED": hash_seed}) as process:
            process.communicate()
    automl(f"{line} --seed 1 --out run3")

    first, second, third = (automl(f"predict run{n} table.csv --proba").out for n in (1, 2, 3))
    assert first == second != third
    assert [(t.params, t.state) for t in trials_in("run1")] == [
        (t.params, t.state) for t in trials_in("run2")
    ]


def test_9_a_moved_folder_predicts_without_its_data_or_database(automl):
    automl(f"run table.csv {QUICK} --out run")
    table = pd.read_csv("table.csv")
    before = load("run").predict_proba(table)
    shutil.move("run", "elsewhere")
    for path in ("table.csv", "elsewhere/studies.db"):
        Path(path).unlink()
    shutil.rmtree("elsewhere/trials")
    np.testing.assert_array_equal(load("elsewhere").predict_proba(table), before)


def test_9_a_folder_holds_a_format_version_and_no_pickle(finished_run):
    assert json.loads((finished_run / "run.json").read_text())["format"] == 5
    assert {
        path.suffix for path in finished_run.rglob("*.*") if not path.name.startswith((".", "studies.db"))
    } == {
        ".json",
        ".safetensors",
        ".zip",
    }
    with zipfile.ZipFile(finished_run / "predictor.zip") as archive:
        blobs = [archive.read(name) for name in archive.namelist() if name != "summary.json"]
    for array in (
        array for blob in blobs for array in safetensors.numpy.load(blob).values() if array.dtype == np.uint8
    ):
        with pytest.raises(ValueError, match=r"."):
            list(pickletools.genops(array.tobytes()))


def test_9_a_newer_format_is_refused_by_name(automl, finished_run):
    Path("new").mkdir()
    with zipfile.ZipFile("new/predictor.zip", "w") as archive:
        archive.writestr("summary.json", json.dumps({"format": 99}))
    assert "format 99" in automl("predict new table.csv", code=2).err
