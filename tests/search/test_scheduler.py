"""The scheduler and its strategies, fed with outcomes whose losses and costs are known."""

import time
from collections import Counter
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from automl.metrics.metric import METRICS, Truth
from automl.search import budget, outlook, scheduler
from automl.search.automatic import Automatic
from automl.search.budget import Budget
from automl.search.comparison import Comparison
from automl.search.job import Fitted, Outcome
from automl.search.ledger import Ledger
from automl.search.outlook import Outlook
from automl.search.plan import Plan
from automl.search.proposals import Proposer
from automl.search.scheduler import Scheduler
from automl.search.space import Space
from automl.search.whole_fits import WholeFits

SPACE = Space.model_validate({"params": {"x": {"low": 0.0, "high": 1.0, "default": 0.5}}})
COSTS = {"quick": 1.0, "slow": 4.0}


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=time.monotonic())
    for module in (budget, outlook, scheduler):
        monkeypatch.setattr(module, "time", SimpleNamespace(monotonic=lambda: clock.now))
    return clock


def comparison(folder, clock, seconds, seeds):
    ledger = Ledger(folder)
    limits = Budget(Plan(3, 3), 1, clock.now, clock.now + seconds, None, seeds, 1, time_was_given=True)
    proposers = {model: Proposer(model, SPACE, [{"x": 0.5}], seed=0) for model in COSTS}
    strategy = Comparison(list(COSTS), ledger, limits)
    return ledger, Scheduler(ledger, limits, strategy, proposers, exact=False, on_change=lambda trial: None)


def done(job, loss):
    fitted = Fitted(np.arange(1), np.zeros(1), np.zeros(0), b"model")
    return Outcome("done", seconds=COSTS[job.model], loss=loss, params=job.params, fitted=fitted)


def test_a_comparison_shares_the_time_equally_and_leaves_enough_for_every_seed(tmp_path, clock):
    ledger, jobs = comparison(tmp_path, clock, seconds=400, seeds=7)
    spent = Counter()
    while job := jobs.next_job():
        clock.now += COSTS[job.model]
        spent[job.model] += COSTS[job.model]
        jobs.record(job, done(job, loss=job.params["x"]))
    assert 360 < spent.total() <= 400
    assert spent["quick"] == pytest.approx(spent["slow"], rel=0.15)
    assert [len(ledger.ranked(model)[0].seeds) for model in COSTS] == [7, 7]


def automatic_run(folder, clock, seconds, whole_row_ratio=0, whole_fits_fail=False):
    ledger, rows, random = Ledger(folder), np.arange(200), np.random.default_rng(0)
    limits = Budget(Plan(5, 1), 1, clock.now, clock.now + seconds, None, None, 1, True, 1, whole_row_ratio)
    outlook = Outlook(list(COSTS), ledger, rows, Truth(np.zeros(len(rows))), METRICS["mse"])
    proposers = {model: Proposer(model, SPACE, [{"x": 0.5}], seed=0) for model in COSTS}
    strategy = Automatic(outlook, limits, WholeFits(ledger, limits, rows, outlook.truth, outlook.metric))
    jobs = Scheduler(ledger, limits, strategy, proposers, exact=False, on_change=lambda trial: None)
    while job := jobs.next_job():
        clock.now += COSTS[job.model]
        errors = 1 + random.normal(0, 0.02, len(rows))  # so alike that this fold's blend wants few
        scored = rows[:0] if job.stage == "whole" else rows
        fitted = Fitted(scored, errors[scored], np.zeros(0), b"model")
        outcome = replace(done(job, loss=float(np.mean(errors**2))), fitted=fitted)
        jobs.record(
            job, Outcome("failed", "no memory") if whole_fits_fail and job.stage == "whole" else outcome
        )
    return ledger


@pytest.mark.parametrize("seconds", [40, 100, 300])
def test_an_automatic_run_leaves_time_to_fit_its_bagged_configs_on_all_rows(tmp_path, clock, seconds):
    refitted = [trial for trial in automatic_run(tmp_path, clock, seconds, 1.25) if trial.wholes]
    assert sum(len(trial.wholes) for trial in refitted) >= 3
    assert all(len(trial.seeds) == 5 for trial in refitted)


def test_a_failed_fit_on_all_rows_leaves_its_trial_in_the_running(tmp_path, clock):
    ledger = automatic_run(tmp_path, clock, 100, 1.25, whole_fits_fail=True)
    assert not any(trial.finals_error or trial.wholes for trial in ledger)


def test_a_long_run_that_judges_on_one_fold_spends_its_later_time_on_many_bags(tmp_path, clock):
    ledger = automatic_run(tmp_path, clock, 300)
    bagged = Counter(trial.model for trial in ledger if len(trial.seeds) == 5)
    assert min(bagged[model] for model in COSTS) >= 3
    assert sum(fit.seconds for trial in ledger for fit in trial.seeds.values()) > 110


def test_a_trial_cut_off_after_an_easy_fold_is_neither_ranked_nor_counted(tmp_path, clock):
    ledger, jobs = comparison(tmp_path, clock, seconds=400, seeds=3)
    job = jobs.next_job()
    jobs.record(job, done(job, loss=0.0))
    jobs.record(jobs.next_job(), Outcome("interrupted", "the time ran out"))
    assert ledger.ranked() == ledger.counted(job.model) == []
    assert not list(tmp_path.rglob("*.safetensors"))
