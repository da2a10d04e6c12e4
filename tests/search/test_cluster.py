"""Runs on a real Dask scheduler and workers, on loopback."""

import os
import signal
import sys
import threading
import time
from contextlib import contextmanager
from dataclasses import replace
from unittest.mock import patch

import pytest
from distributed import Client, LocalCluster
from sklearn.metrics import brier_score_loss

from automl import AutoClassifier
from automl.data.prepare import prepare
from automl.errors import RunError, UserError
from automl.metrics.metric import METRICS
from automl.search.cluster import Cluster
from automl.search.experiment import Experiment
from automl.search.job import Job, Workload
from automl.search.plan import Plan
from automl.search.space_files import built_in_space
from automl.settings import validated
from tests.processes import trials_in, wait_until
from tests.tables import make_table, make_xy

JOB = Job("lightgbm", 0, "fold", 0, built_in_space("lightgbm").complete({}), stops_early=True)


@contextmanager
def loopback_cluster(n_workers):
    with (
        patch.dict(os.environ),  # a LocalCluster writes its thread limits into ours
        LocalCluster(
            host="127.0.0.1",
            protocol="tcp://",
            n_workers=n_workers,
            threads_per_worker=1,
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        ) as cluster,
    ):
        yield cluster


@pytest.fixture(scope="module")
def client():
    with loopback_cluster(2) as cluster, Client(cluster, set_as_default=False) as client:
        yield client


@pytest.fixture(scope="module")
def workload():
    settings = validated({"target": "y"})
    return Workload.of(
        Experiment(settings, prepare(make_table(), settings), METRICS["log_loss"], Plan(3, 3), None)
    )


def outcomes(executor, *jobs):
    for job in jobs:
        executor.submit(job)
    return [wait_until(lambda: executor.wait(0.1))[1] for _ in jobs]


def test_the_same_configs_get_the_same_scores_as_locally(automl, client):
    line = "run table.csv --target y --models lightgbm,linear --trials 2 --seeds 3"
    automl(f"{line} --out local")
    assert "2 workers" in automl(f"{line} --cluster {client.scheduler.address} --workers 5 --out remote").err
    local, remote = (automl(f"leaderboard {run} --format json").json() for run in ("local", "remote"))
    for here, there in zip(local, remote, strict=True):
        assert there["params"] == here["params"]
        assert there["validation_scores"] == pytest.approx(here["validation_scores"], rel=1e-5)


def test_the_table_reaches_each_worker_once_and_leaves_with_the_run(client, workload):
    def tables_fetched(dask_worker):
        keys = [key for transfer in dask_worker.transfer_incoming_log for key in transfer["keys"]]
        return sum(key.startswith(("Workload", "_kept")) for key in keys)

    before = sum(client.run(tables_fetched).values())
    with Cluster(client) as executor, patch.object(client, "scatter", wraps=client.scatter) as scatter:
        executor.load(workload)
        for _ in range(3):
            assert [outcome.status for outcome in outcomes(executor, JOB, JOB)] == ["done", "done"]
            client.amm.run_once()  # as the scheduler does every two seconds
            wait_until(lambda: all(len(holders) <= 1 for holders in client.who_has().values()))
    assert (scatter.call_count, sum(client.run(tables_fetched).values()) - before) == (1, 1)
    wait_until(lambda: not any(client.has_what().values()))


def test_pruning_limits_and_deadlines_stop_a_fit_on_its_worker(client, workload):
    with Cluster(client) as executor:
        executor.load(workload)
        endless = replace(JOB, params=JOB.params | {"rounds": 10**9}, stops_early=False, seconds_left=0.2)
        ended = outcomes(executor, replace(JOB, prune_above=(0, 0, 0)), endless)
    assert sorted(outcome.status for outcome in ended) == ["interrupted", "pruned"]


def test_workers_need_neither_the_callers_files_nor_an_importable_metric(client, tmp_path):
    def watch_files(dask_worker):
        def note(event, arguments):
            if event == "open" and str(tmp_path) in str(arguments[0]):
                dask_worker.touched.append(arguments[0])

        dask_worker.touched = []
        sys.addaudithook(note)

    client.run(watch_files)
    model = AutoClassifier(
        models="linear", trials=2, seeds=1, folds=2, cluster=client.cluster, out=tmp_path, positive="yes"
    )
    model.set_params(metric=lambda y, proba: brier_score_loss(y == "yes", proba)).fit(*make_xy())
    assert model.leaderboard_.validation_mean[0] < 0.15
    assert list(client.run(lambda dask_worker: dask_worker.touched).values()) == [[], []]


def test_a_worker_with_another_release_is_named(client, tmp_path):
    (tmp_path / "automl_tabular-0.0.1.dist-info").mkdir()
    (tmp_path / "automl_tabular-0.0.1.dist-info/METADATA").write_text("Name: automl-tabular\nVersion: 0.0.1")
    client.run(lambda: sys.path.insert(0, str(tmp_path)))
    try:
        with pytest.raises(UserError, match=r"has automl 0\.0\.1"):
            Cluster(client)
    finally:
        client.run(lambda: sys.path.remove(str(tmp_path)))


def test_a_job_waits_for_a_worker_to_join_but_not_for_a_lost_scheduler(workload):
    with (
        loopback_cluster(1) as cluster,
        Client(cluster.scheduler_address, timeout=2, set_as_default=False) as client,
        Cluster(client) as executor,
    ):
        executor.load(workload)
        assert executor.size == 1
        cluster.scale(0)
        wait_until(lambda: not cluster.scheduler.workers and not cluster.workers)
        time.sleep(1)  # until the executor counts the workers again
        with pytest.warns(UserWarning, match="no workers"):
            executor.submit(JOB)
        assert executor.wait(0.1) is None
        cluster.scale(1)
        assert wait_until(lambda: executor.wait(0.1))[1].status == "done"
        cluster.close()
        with pytest.raises(RunError, match="scheduler is gone"):
            outcomes(executor, JOB)


@pytest.mark.filterwarnings("ignore:The cluster has no workers")
@pytest.mark.parametrize("n_killed", [1, 2])
def test_workers_killed_in_mid_run_cost_no_trial(client, tmp_path, n_killed):
    client.wait_for_workers(2)
    victims = list(client.run(os.getpid).values())[:n_killed]

    def kill():
        wait_until(lambda: trials_in(tmp_path, "complete"))
        for pid in victims:
            os.kill(pid, signal.SIGKILL)

    killer = threading.Thread(target=kill)
    killer.start()
    model = AutoClassifier(models="lightgbm", trials=16, seeds=3, cluster=client, out=tmp_path).fit(
        *make_xy()
    )
    killer.join()
    assert len(trials_in(tmp_path, "complete", "pruned")) == 16
    assert model.score(*make_xy(seed=1)) > 0.75
    client.wait_for_workers(2)
    assert not set(victims) & set(client.run(os.getpid).values())
