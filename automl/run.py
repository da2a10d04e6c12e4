"""A run from end to end. The command and the estimators both come here."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from sqlalchemy.engine import URL

from automl.data.dataset import Dataset
from automl.data.split import Splitter
from automl.errors import RunError, UserError
from automl.metrics.custom import custom_metric
from automl.metrics.metric import Metric, Truth, named_metric
from automl.results.conclude import conclude
from automl.results.folder import DATABASE, FORMAT, Manifest, RunFolder, claimed_folder
from automl.results.identity import identity_of
from automl.results.result import Result
from automl.search import database
from automl.search.automatic import Automatic
from automl.search.budget import Budget
from automl.search.comparison import Comparison
from automl.search.coordinator import StopRequest, coordinate, stopping_gently
from automl.search.executor import Executor
from automl.search.growing import Growing
from automl.search.job import Job, Workload
from automl.search.ledger import Ledger, Trial
from automl.search.lineup import Lineup
from automl.search.outlook import Outlook
from automl.search.plan import Plan
from automl.search.planning import Request, choose_plan
from automl.search.proposals import Proposer
from automl.search.scheduler import Scheduler
from automl.search.strategy import Strategy
from automl.search.studies import Studies
from automl.settings import Settings

_SECONDS_FOR_LAST_WRITES = 10
_POORER_PLAN = (
    "This run began with little time, and keeps the few folds or rows that it chose then. "
    "A new --out would make better use of this much time."
)


@dataclass(frozen=True)
class Run:
    """All that is settled before the first fit."""

    settings: Settings
    lineup: Lineup
    workers: int
    dataset: Dataset
    metric: Metric
    folder: RunFolder
    manifest: Manifest
    ledger: Ledger
    started: float  # on time.monotonic

    @property
    def trial_rows(self) -> int:
        return min(len(self.dataset.train), self.manifest.plan.search_rows or len(self.dataset.train))


class Observer:
    """Told what a run is doing. This one says nothing."""

    def begin(self, run: Run) -> None: ...

    def show(self, running: list[Job]) -> None: ...

    def warn(self, message: str) -> None: ...

    def end(self, stop_signal: int | None) -> None: ...


def execute(
    settings: Settings,
    lineup: Lineup,
    executor: Executor,
    read: Callable[[], Dataset],
    observer: Observer,
    *,
    started: float,
    scratch: bool = False,
) -> Result:
    """With `scratch`, the folder is thrown away afterwards, so it gets no database and no archive."""
    given_url = _reachable(settings.storage)
    dataset = read()
    metric = _metric(settings, dataset)
    with (
        _opened_run(settings, lineup, executor.size, dataset, metric, given_url, started) as run,
        stopping_gently() as stop,
    ):
        url = given_url or _reachable(run.manifest.storage)
        if url is None and not scratch:
            url = database.sqlite_url(run.folder.path / DATABASE)
        observer.begin(run)
        with _mirrored(run, url, observer, stop) as on_change:
            try:
                _search(run, executor, on_change, stop, observer)
            finally:
                observer.end(stop.signal)
            result = conclude(run.ledger, run.dataset, run.manifest.plan, metric, settings, lineup.models)
            if not scratch:
                result.write(run.folder.path)
    return result


def _metric(settings: Settings, dataset: Dataset) -> Metric:
    target, train = dataset.target, dataset.train
    if callable(settings.metric):
        truth, is_guess = Truth(train.y, train.weight), settings.positive is None
        return custom_metric(
            settings.metric, truth, target.classes, target.positive, positive_is_a_guess=is_guess
        )
    if settings.metric == "rmsle" and train.y.min() < 0:
        raise UserError(
            f"rmsle needs a target of 0 or more, but it reaches {train.y.min():g}. Use --metric rmse."
        )
    return named_metric(settings.metric, target.task, target.positive)


def _reachable(storage: str | None) -> URL | None:
    """A database that cannot be opened is a mistake to report before any training."""
    if storage is None:
        return None
    url = database.parse_url(storage)
    database.disconnect(database.connect(url))
    return url


@contextmanager
def _opened_run(
    settings: Settings,
    lineup: Lineup,
    workers: int,
    dataset: Dataset,
    metric: Metric,
    url: URL | None,
    started: float,
) -> Iterator[Run]:
    """Start a run in its folder, or resume the one that is there."""
    asked = {name: getattr(settings, name) for name in ("folds", "seeds", "trials", "search_rows")}
    request = Request(lineup.seconds_each, workers, lineup.automatic, **asked)
    plan = choose_plan(dataset.train, dataset.shape, dataset.splitter, metric, request)
    identity = identity_of(settings, dataset, metric, lineup.declared)
    source = Path(settings.data or "data").name.split(":")[-1].partition(".")[0]
    with claimed_folder(settings.out, f"{source}-{dataset.target.name}", identity) as folder:
        name = folder.path.resolve().name
        manifest = folder.read_manifest() or Manifest(name=name, identity=identity, plan=plan)
        manifest.format, manifest.identity, manifest.spaces = (
            FORMAT,
            identity,
            lineup.spaces | manifest.spaces,
        )
        dataset = _within(dataset, manifest.plan)
        if manifest.plan.is_poorer_than(plan):
            dataset = replace(dataset, warnings=[*dataset.warnings, _POORER_PLAN])
        if url:
            is_own = url == database.sqlite_url(folder.path / DATABASE)
            manifest.storage = None if is_own else database.public_url(url)
        try:
            folder.write_manifest(manifest)
            yield Run(settings, lineup, workers, dataset, metric, folder, manifest, folder.ledger(), started)
        except OSError as error:
            raise RunError(
                f"Cannot write to {folder.path}: {error.strerror or error}. Its finished trials are kept, "
                "and so is any predictor that it had. Make room, and run the same command again."
            ) from error


def _within(dataset: Dataset, plan: Plan) -> Dataset:
    """With no more test rows than each fit has time to predict, and notes on what the plan leaves out."""
    test, notes = dataset.test, list(dataset.notes)
    if plan.final_rows:
        beyond = "the blend's best configs learn from more" if plan.grows else "more --time gives them more"
        notes.append(f"The leaderboard's models learn from {plan.final_rows:,} rows each; {beyond}.")
    if test and plan.test_rows and len(test) > plan.test_rows:
        classes = test.y if dataset.shape.n_classes else None
        sample = Splitter(len(test), classes=classes).subsample(np.arange(len(test)), plan.test_rows)
        notes.append(f"Test scores are on a sample of {len(sample):,} of the {len(test):,} test rows.")
        test = test.take(sample)
    return replace(dataset, test=test, notes=notes)


@contextmanager
def _mirrored(
    run: Run, url: URL | None, observer: Observer, stop: StopRequest
) -> Iterator[Callable[[Trial], None]]:
    """Yield the function that copies a trial into its Optuna study."""
    if url is None:
        yield lambda trial: None
        return
    studies = Studies(url, run.manifest.study_prefix, run.manifest.spaces, run.metric)
    for trial in run.ledger:
        studies.update(trial)
    try:
        yield studies.update
    finally:
        seconds_left = 1 if stop.signal else run.started + run.lineup.seconds - time.monotonic()
        if warning := studies.close(min(max(seconds_left, 0.7), _SECONDS_FOR_LAST_WRITES)):
            observer.warn(warning)


def _search(
    run: Run, executor: Executor, on_change: Callable[[Trial], None], stop: StopRequest, observer: Observer
) -> None:
    """The trials and the finals."""
    settings, dataset, plan = run.settings, run.dataset, run.manifest.plan
    executor.load(Workload.of(dataset, plan, run.metric, settings))
    spaces = {model: run.manifest.spaces[model] for model in run.lineup.models}
    proposers = {
        model: Proposer(model, space, space.first_configs(run.trial_rows, dataset.shape), settings.seed)
        for model, space in spaces.items()
    }
    budget = _budget(run, executor.size)
    exact = bool(settings.configs)
    scheduler = Scheduler(
        run.ledger, budget, _strategy(run, budget), proposers, exact=exact, on_change=on_change
    )
    coordinate(scheduler, executor, budget, stop, observer.show)


def _budget(run: Run, workers: int) -> Budget:
    settings, plan, seconds = run.settings, run.manifest.plan, run.lineup.seconds
    n_rows = len(run.dataset.train)
    blended_cells = n_rows * (run.dataset.shape.n_classes + 4) * (1 if plan.folds > 1 else 0.1)
    to_conclude = 0.25 + min(0.005 * seconds, 10) + 5e-7 * blended_cells
    return Budget(
        plan=plan,
        workers=workers,
        started=time.monotonic(),
        ends=run.started + seconds - min(to_conclude, 0.25 * seconds),
        trials=settings.trials,
        seeds=settings.seeds,
        finalists=settings.finalists,
        time_was_given=settings.time is not None,
        final_row_ratio=(plan.final_rows or n_rows) / run.trial_rows,
    )


def _strategy(run: Run, budget: Budget) -> Strategy:
    if budget.unlimited or not run.lineup.automatic:
        return Comparison(run.lineup.models, run.ledger, budget)
    dataset, plan = run.dataset, budget.plan
    rows, opening = (
        plan.scored_rows(dataset.splitter, plan.search_folds),
        run.lineup.opening(run.trial_rows, dataset.shape),
    )
    outlook = Outlook(
        opening, run.ledger, rows, Truth(dataset.train.y, dataset.train.weight).take(rows), run.metric
    )
    if plan.grows:
        return Growing(outlook, budget, len(dataset.splitter.split(1, 0, 0).train))
    return Automatic(outlook, budget)
