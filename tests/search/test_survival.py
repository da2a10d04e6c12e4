"""Signals, kills, full disks and rivals cost no finished trial, and leave nothing behind."""

import os
import random
import resource
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

import optuna
import psutil
import pytest

from automl import load
from tests.processes import is_gone, start, trials_in, wait_until
from tests.tables import make_table, make_xy

ENDLESS = "run table.csv --target y --models lightgbm --trials 100000 --out run"
SHORT = "run table.csv --target y --models lightgbm --trials 2 --seeds 2 --out run"


def start_searching(line=ENDLESS, finished=3):
    process = start(line)
    wait_until(lambda: len(trials_in("run", "complete")) >= finished)
    return process, psutil.Process(process.pid).children(recursive=True)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_gives_the_best_result_so_far(automl, number):
    process, workers = start_searching()
    process.send_signal(number)
    out, err = process.communicate(timeout=60)
    assert process.returncode == 128 + number
    assert "ensemble" in out
    assert "Traceback" not in err
    assert workers
    assert all(map(is_gone, workers))
    assert not trials_in("run", "running")
    assert load("run").score(*make_xy(seed=1)) > 0.75


def test_a_second_ctrl_c_ends_at_once_and_the_run_resumes(automl):
    process, workers = start_searching()
    for _ in range(2):
        process.send_signal(signal.SIGINT)
        time.sleep(0.01)
    assert "Traceback" not in process.communicate(timeout=60)[1]
    wait_until(lambda: all(map(is_gone, workers)))
    automl(SHORT)


def test_workers_do_not_outlive_a_killed_coordinator(automl):
    process, workers = start_searching()
    process.kill()
    process.communicate()
    assert workers
    wait_until(lambda: all(map(is_gone, workers)), seconds=20)


def test_a_killed_worker_costs_at_most_its_trial_and_says_why(automl):
    make_table(n_rows=5000).to_csv("table.csv", index=False)
    process, [worker] = start_searching(
        "run table.csv --target y --models lightgbm --trials 8 --seeds 1 --workers 1 --out run", 1
    )
    worker.suspend()
    time.sleep(0.5)  # so that it dies holding a job
    worker.kill()
    process.communicate()
    assert process.returncode == 0
    [lost] = trials_in("run", "failed")
    assert "memory" in lost.reason
    assert len(trials_in("run", "complete", "pruned")) == 7


def test_a_second_run_on_the_folder_is_turned_away(automl):
    process, _ = start_searching()
    try:
        assert "Another run" in automl(SHORT, code=2).err
        assert process.poll() is None
    finally:
        process.terminate()
        process.communicate()


def test_a_full_disk_harms_neither_the_trials_nor_the_predictor(automl):
    automl(SHORT)
    predictor, kept = Path("run/predictor.zip").read_bytes(), trials_in("run")

    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (len(predictor) // 2,) * 2)

    with start(f"{SHORT} --trials 4", preexec_fn=limit_file_size) as process:
        err = process.communicate()[1]
    assert process.returncode == 1
    assert "Cannot write to run" in err
    assert "Traceback" not in err
    assert Path("run/predictor.zip").read_bytes() == predictor
    assert not list(Path("run").rglob("*.partial"))
    assert [trial.folds for trial in trials_in("run")[:2]] == [trial.folds for trial in kept]
    automl(f"{SHORT} --trials 4")
    assert len(trials_in("run", "complete", "pruned")) == 4


def test_kills_at_random_moments_lose_nothing(automl):
    """AUTOML_KILLS=50 makes this the long version."""
    rng, finished, line = (
        random.Random(0),
        {},
        "run table.csv --target y --models lightgbm,linear --seeds 3 --out run",
    )
    started = time.monotonic()
    with start(f"{line} --trials 3") as process:
        process.communicate()
    whole_call = time.monotonic() - started

    kills, trials = 0, 3
    while kills < int(os.environ.get("AUTOML_KILLS", 3)):
        trials = max(trials, 3 + len(finished) // 2)
        with start(f"{line} --trials {trials}") as process:
            timer = threading.Timer(rng.uniform(0.25, 1) * whole_call, process.kill)
            timer.start()
            process.communicate()
            timer.cancel()
        assert process.returncode in (0, -signal.SIGKILL)
        kills += process.returncode != 0
        now = {
            trial.key: (trial.state, trial.params, trial.folds)
            for trial in trials_in("run", "complete", "pruned")
        }
        assert finished.items() <= now.items()
        finished = now
        assert load("run").score(*make_xy(seed=1)) > 0.75

    automl(f"{line} --trials {trials}")
    assert len(trials_in("run", "complete", "pruned")) == 2 * trials
    assert not list(Path("run").rglob("*.partial"))
    for model in ("lightgbm", "linear"):
        study = optuna.load_study(study_name=f"run/{model}", storage="sqlite:///run/studies.db")
        expected = [
            t.state.upper().replace("INTERRUPTED", "FAIL") for t in trials_in("run") if t.model == model
        ]
        assert [trial.state.name for trial in study.trials] == expected


@pytest.mark.parametrize("source", ["script.py", "-"], ids=["file", "no file, as in a notebook"])
def test_a_script_without_a_main_guard_runs_once(tmp_path, source):
    script = tmp_path / "script.py"
    script.write_text(
        "import lightgbm, numpy as np\n"
        "from automl import AutoRegressor\n"
        "print('body')\n"
        "X = np.random.default_rng(0).normal(size=(200, 3))\n"
        "lightgbm.train({'num_threads': 2, 'verbosity': -1}, lightgbm.Dataset(X, X[:, 0]), 5)\n"
        "def gap(y, prediction): return np.abs(y - prediction).mean()\n"
        "model = AutoRegressor(models='lightgbm', trials=2, seeds=1, workers=2, metric=gap).fit(X, X[:, 0])\n"
        "print(model.score(X, X[:, 0]) > 0.8)\n"
    )
    done = subprocess.run(
        [sys.executable, source],
        input=script.read_text(),
        cwd=tmp_path,
        capture_output=True,
        text=True,
        timeout=200,
    )
    assert done.stdout.split() == ["body", "True"], done.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["script.py"]


def test_a_column_with_many_levels_fits_in_little_memory(automl):
    """Its dense one-hot form alone would take 1.2 GB."""
    levels = [f"level {n % 15_000}" for n in range(20_000)]
    make_table(n_rows=20_000).assign(code=levels).to_csv("table.csv", index=False)
    search = "--models linear,extra_trees,knn,mlp --trials 1 --seeds 1 --folds 1"
    sizes = []
    with start(f"run table.csv --target y --categorical code {search} --out run") as process:
        coordinator = psutil.Process(process.pid)
        while process.poll() is None:  # sampled, since a child's own peak starts at that of this process
            with suppress(psutil.NoSuchProcess):
                sizes += [each.memory_info().rss for each in (coordinator, *coordinator.children())]
            time.sleep(0.02)
    assert process.returncode == 0
    assert len(trials_in("run", "complete")) == 4
    assert max(sizes) < 1e9
