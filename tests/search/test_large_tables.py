"""Tables that are large for their time: subsamples, their growth, and what the workers hold."""

import heapq
import math
import time
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from automl import AutoClassifier, load
from automl.data.rows import Rows, Shape
from automl.data.split import Splitter
from automl.metrics.metric import METRICS, Truth
from automl.models.learner import Learner, Lesson
from automl.models.watch import Judge
from automl.search import budget, capacity, planning, scheduler
from automl.search.budget import Budget
from automl.search.growing import Growing
from automl.search.job import Fitted, Job, Outcome, Workload
from automl.search.ledger import Fit, Ledger
from automl.search.outlook import Outlook
from automl.search.plan import Plan
from automl.search.planning import Request, choose_plan
from automl.search.pool import Pool
from automl.search.proposals import Proposer
from automl.search.scheduler import Scheduler
from automl.search.space import Space
from automl.search.space_files import built_in_space
from tests.processes import trials_in
from tests.tables import make_xy

SPACE = Space.model_validate(
    {"params": {"x": {"low": 0.0, "high": 1.0}, "size": {"default": 10, "growth": 0.5}}}
)


def plan_for(request, n_rows=1_000_000, positives=0.5):
    y = (np.arange(n_rows) < positives * n_rows).astype(np.int64)
    rows, shape = Rows(np.empty((n_rows, 0)), y), Shape((0,) * 28, 2)
    return choose_plan(rows, shape, Splitter(n_rows, classes=y), METRICS["log_loss"], request)


@pytest.mark.parametrize(
    ("asked", "n_rows", "folds"),
    [
        (Request(30, 2, automatic=True), 1000, 10),
        (Request(30, 2, automatic=True), 4000, 5),
        (Request(300, 2, automatic=True), 4000, 10),
        (Request(300, 2, automatic=True), 100, 5),
        (Request(300, 2, automatic=True), 9000, 5),
        (Request(300, 2, automatic=False), 1000, 5),
        (Request(300, 2, automatic=True, folds=3), 1000, 3),
    ],
)
def test_a_small_table_gets_ten_folds_where_an_automatic_run_has_the_time(asked, n_rows, folds):
    assert plan_for(asked, n_rows) == Plan(folds, folds)


@pytest.mark.parametrize(("positives", "folds"), [(9, 5), (10, 10)])
def test_it_gets_ten_only_if_each_has_the_rare_class(positives, folds):
    assert plan_for(Request(30, 2, automatic=True), 1024, positives / 1024).folds == folds


def test_flags_are_reckoned_cheaper_than_numbers():
    numbers, y = np.random.default_rng(0).normal(size=(1200, 1000)), np.arange(1200) % 2
    terms = (Shape((0,) * 1000, 2), Splitter(1200, classes=y), METRICS["log_loss"], Request(30, 2, True))
    assert [choose_plan(Rows(x, y), *terms).search_folds for x in (numbers, 1.0 * (numbers > 1))] == [1, 5]


def test_the_finals_get_as_many_rows_as_their_time_allows():
    short, longer, ample = (plan_for(Request(seconds, 2, automatic=False)) for seconds in (10, 40, 600))
    assert longer.final_rows == pytest.approx(4 * short.final_rows, rel=0.01)
    assert ample.final_rows is ample.test_rows is None
    assert not short.grows


def test_only_a_run_that_is_left_to_itself_grows():
    assert plan_for(Request(60, 2, automatic=True)).grows
    for demand in ({"seeds": 3}, {"trials": 5}, {"folds": 3}, {"search_rows": 5000}):
        assert not plan_for(Request(60, 2, automatic=True, **demand)).grows
    assert plan_for(Request(60, 2, automatic=True, search_rows=5000)).final_rows is None


def test_a_subsample_keeps_enough_of_a_rare_class():
    plan = plan_for(Request(30, 2, automatic=True), positives=0.004)
    assert min(plan.search_rows, plan.valid_rows) * 0.004 >= 299


@settings(max_examples=30, deadline=None, derandomize=True)
@given(seed=st.integers(0, 99), small=st.integers(5, 200), more=st.integers(1, 300))
def test_a_larger_subsample_holds_the_smaller_and_is_scored_on_the_same_rows(seed, small, more):
    splitter = Splitter(700, seed=seed, classes=np.random.default_rng(seed).geometric(0.7, 700).clip(max=4))
    plan = Plan(1, 1, search_rows=small, valid_rows=50)
    first, second = plan.split(splitter, "fold", 0), plan.split(splitter, "fold", 0, small + more)
    assert (len(first.train), len(second.train)) == (small, small + more)
    assert np.isin(first.train, second.train).all()
    assert first.valid.tolist() == second.valid.tolist()
    assert not np.isin(second.valid, second.train).any()


def simulate(
    folder,
    monkeypatch,
    seconds,
    workers,
    most_rows=math.inf,
    n_rows=10**8,
    failure="out of memory",
    boosting=None,
):
    """A run whose fits take a second for 10,000 rows, and whose loss falls with x and with the rows."""
    clock = SimpleNamespace(now=0.0)
    for module in (budget, scheduler):
        monkeypatch.setattr(module, "time", SimpleNamespace(monotonic=lambda: clock.now))
    ledger, plan = Ledger(folder), Plan(1, 1, 10_000, 10_000, grows=True)
    limits = Budget(plan, workers, 0, seconds, None, None, 1, time_was_given=True)
    models = ["lightgbm", "mlp", "simple"]
    outlook = Outlook(models, ledger, np.arange(4), Truth(np.zeros(4)), METRICS["mse"])
    proposers = {model: Proposer(model, SPACE, [{"x": 0.5, "size": 10}], seed=0) for model in models}
    if boosting:
        space = Space.model_validate({"params": SPACE.params | boosting})
        proposers["lightgbm"] = Proposer("lightgbm", space, [space.complete({})], seed=0)
    jobs = Scheduler(
        ledger,
        limits,
        Growing(outlook, limits, n_rows, 1e-4),
        proposers,
        exact=False,
        on_change=lambda trial: None,
    )
    running = []
    while clock.now < seconds:
        while len(running) < workers and (job := jobs.next_job()):
            took = min((job.rows or 10_000) / 10_000, job.allowance)
            heapq.heappush(running, (clock.now + took, id(job), took, job))
        if not running:
            break
        clock.now, _, took, job = heapq.heappop(running)
        loss = (2 - job.params["x"] / 100 - 0.05 * (job.model == "simple")) * (job.rows or 10_000) ** -0.1
        fitted = Fitted(np.arange(4), np.full(4, loss**0.5), np.zeros(0), b"model")
        done = Outcome("done", seconds=took, loss=loss, params=job.params, fitted=fitted)
        jobs.record(job, done if (job.rows or 0) <= most_rows else Outcome("failed", failure))
    return ledger


@pytest.mark.parametrize(("seconds", "workers"), [(60, 1), (60, 2), (600, 2), (60, 8)])
def test_most_of_the_time_goes_to_large_fits_of_unlike_models(tmp_path, monkeypatch, seconds, workers):
    ledger = simulate(tmp_path, monkeypatch, seconds, workers)
    largest = sorted(ledger.grown(), key=lambda trial: -trial.rows)
    assert sum(trial.seconds for trial in largest) > 0.6 * seconds * min(workers, 2)
    assert {"lightgbm", "mlp"} <= {trial.model for trial in largest[: max(2, workers)]}
    assert largest[0].params["size"] == int(10 * (largest[0].rows / 10_000) ** 0.5)
    assert ledger.ranked()[0].seeds
    assert all(trial.rows is None for trial in ledger.leaders(ledger.models, 3))


def test_probing_goes_on_for_longer_where_fits_on_all_rows_are_affordable(tmp_path, monkeypatch):
    vast, affordable = (simulate(tmp_path / str(n), monkeypatch, 60, 2, n_rows=n) for n in (10**8, 150_000))

    def first_probes(ledger):
        return [bool(trial.rows) for trial in sorted(ledger, key=lambda trial: trial.started)].index(True)

    assert first_probes(affordable) > 1.5 * first_probes(vast)


def test_a_booster_whose_rows_use_up_its_time_gets_a_higher_rate(tmp_path, monkeypatch):
    boosting = {"rounds": {"default": 100, "effort": 1}, "rate": {"default": 0.06, "effort": -1}}
    ledger = simulate(tmp_path, monkeypatch, 60, 2, boosting=boosting)
    assert max(ledger.grown("lightgbm"), key=lambda trial: trial.rows).params["rate"] == pytest.approx(0.15)


def test_after_a_large_fit_dies_the_next_gets_fewer_rows(tmp_path, monkeypatch):
    ledger = simulate(tmp_path, monkeypatch, 60, 2, most_rows=100_000)
    assert any(trial.state == "failed" for trial in ledger)
    assert ledger.grown()


def test_a_resumed_run_tries_again_what_failed_and_ignores_models_that_it_lacks(tmp_path, monkeypatch):
    ledger = simulate(tmp_path, monkeypatch, 60, 2, most_rows=10_000, n_rows=50_000, failure="it diverged")
    assert not ledger.grown()
    stranger = ledger.add(
        "knn", {}, state="complete", seconds=1, folds={0: Fit(loss=0, seconds=1, length={})}
    )
    monkeypatch.setattr("automl.search.outlook.shortlist", lambda ledger, metric: ledger.ranked()[1:9])
    resumed = simulate(tmp_path, monkeypatch, 60, 2, n_rows=50_000)
    assert {"lightgbm", "mlp"} <= {trial.model for trial in resumed.grown() if trial.rows == 50_000}
    assert resumed.of("knn") == [stranger]


def test_a_config_that_has_all_the_rows_may_still_get_more_time(tmp_path, monkeypatch):
    ledger = simulate(tmp_path, monkeypatch, 600, 2, n_rows=300_000)
    best = ledger.grown("mlp")[0]
    assert [trial.rows for trial in ledger.grown() if trial.first_key == best.first_key] == [300_000] * 2


@pytest.mark.parametrize(("model", "length"), [("lightgbm", {"rounds": 10**6}), ("mlp", {"epochs": 10**5})])
def test_a_large_fit_that_the_deadline_overtakes_is_kept_and_can_be_repeated(model, length):
    x = np.random.default_rng(0).normal(size=(500, 3)).astype(np.float32)
    rows, shape, losses = Rows(x, x[:, 0].astype(float)), Shape((0, 0, 0), 0), iter(range(0, -(10**7), -1))
    params = built_in_space(model).complete({"width": 64})
    Learner.fit(model, params | dict.fromkeys(length, 1), Lesson(rows, shape, 0))  # the imports
    judge = Judge(lambda prediction: next(losses), lambda prediction: 0)
    lesson = Lesson(rows, shape, 0, x, judge, deadline=time.monotonic() + 1.5, ends_in_time=True)
    kept = Learner.fit(model, params | length, lesson)
    again = Learner.fit(model, kept.params, Lesson(rows, shape, 0))
    np.testing.assert_allclose(again.predict(x.copy()), kept.predict(x.copy()), atol=1e-6)


def test_a_growing_run_blends_its_large_fits_and_scores_a_sample_of_the_test_rows(tmp_path, monkeypatch):
    scaled_down = {"_LARGE_ROWS": 100, "_FEWEST_PROBING_ROWS": 1000, "_FEWEST_TEST_ROWS": 1000}
    for name, value in (scaled_down | {"_FEWEST_OF_OTHER_CLASSES": 10, "_SECONDS_PER_CELL": 1e-3}).items():
        monkeypatch.setattr(planning, name, value)
    model = AutoClassifier(time=12, holdout=0.2, out=tmp_path / "run", workers=1).fit(*make_xy(n_rows=20_000))
    grown = {trial.key for trial in trials_in(tmp_path / "run") if trial.rows and trial.state == "complete"}
    members = model.predictor_.recipe.members
    assert sum(member.weight for member in members if (member.model, member.trial) in grown) > 0.5
    assert "Test scores are on a sample of 1,000 of the 4,000 test rows." in model.notes_
    assert not grown & {(row.model, row.trial) for row in model.summary_.leaderboard}
    name = min(grown)[0]
    assert (name, load(tmp_path / "run").only(name).predictor_.recipe.members[0].trial) in grown


def workload_of(n_rows):
    x = np.random.default_rng(0).random((n_rows, 50), np.float32)
    table = (Rows(x, x[:, 0].astype(float)), None, Shape((0,) * 50, 0), Splitter(n_rows))
    return Workload(*table, Plan(1, 1, search_rows=500, valid_rows=500), METRICS["rmse"], 0, "cpu")


def finish_a_job(pool):
    pool.submit(Job("linear", 0, "fold", 0, built_in_space("linear").complete({})))
    assert pool.wait(60)[1].loss < 0.05


def test_workers_map_one_copy_of_the_table():
    workload = workload_of(100_000)
    with Pool(2, ["linear"]) as pool:
        pool.load(workload)
        finish_a_job(pool)
        files = [
            {m.path for m in child.memory_maps() if m.size >= workload.rows.x.nbytes and "/#" in m.path}
            for child in psutil.Process().children()
        ]
    assert len(set.union(*files)) == 1


def test_short_of_memory_fewer_workers_share_the_cores(monkeypatch, tmp_path):
    workload = workload_of(100_000)
    (limit := tmp_path / "memory.max").write_text(f"{int(1.8e9 + workload.fit_bytes)}\n")
    monkeypatch.setattr(capacity, "_CGROUP_LIMITS", [limit])
    monkeypatch.setattr(capacity.joblib, "cpu_count", lambda: 4)
    with Pool(None, ["linear"]) as pool:
        assert pool.size == 2
        pool.load(workload)
        assert pool.size == 1
        finish_a_job(pool)
