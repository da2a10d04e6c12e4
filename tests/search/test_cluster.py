"""Runs on a real Dask scheduler and workers, on loopback."""

import os
import signal
import threading

import pytest
from distributed import Client, LocalCluster

from automl import AutoClassifier
from tests.processes import trials_in, wait_until
from tests.tables import make_xy


@pytest.fixture(scope="module")
def client():
    environment = dict(os.environ)  # a LocalCluster writes its thread limits into ours
    with (
        LocalCluster(
            host="127.0.0.1",
            protocol="tcp://",
            n_workers=2,
            threads_per_worker=1,
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client
    os.environ.clear()
    os.environ.update(environment)


def test_the_same_configs_get_the_same_scores_as_locally(automl, client):
    line = "run table.csv --target y --models lightgbm,linear --trials 2 --seeds 3"
    automl(f"{line} --out local")
    assert "2 workers" in automl(f"{line} --cluster {client.scheduler.address} --workers 5 --out remote").err
    local, remote = (automl(f"leaderboard {run} --format json").json() for run in ("local", "remote"))
    for here, there in zip(local, remote, strict=True):
        assert there["params"] == here["params"]
        assert there["validation_scores"] == pytest.approx(here["validation_scores"], rel=1e-5)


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
