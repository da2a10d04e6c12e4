"""A run from end to end. The command and the estimators both come here."""

import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from sqlalchemy.engine import URL

from automl.data.columns import PhraseColumn
from automl.data.dataset import Dataset
from automl.data.prepare import Preparer
from automl.errors import RunError, UserError
from automl.metrics.custom import custom_metric
from automl.metrics.metric import Metric, Truth, named_metric
from automl.results.conclude import conclude
from automl.results.folder import DATABASE, FORMAT, Manifest, RunFolder, claimed_folder, runs_without_phrases
from automl.results.identity import identity_of
from automl.results.result import Result
from automl.search import database
from automl.search.coordinator import StopRequest, coordinate, stopping_gently
from automl.search.executor import Executor
from automl.search.experiment import Experiment
from automl.search.job import Job, Workload
from automl.search.ledger import Trial
from automl.search.lineup import Lineup
from automl.search.planning import Request, choose_plan, within
from automl.search.searching import budget_for, scheduler_for
from automl.search.studies import Studies
from automl.settings import Settings

type DataOpener = Callable[[Settings], AbstractContextManager[Preparer]]

_SECONDS_FOR_LAST_WRITES = 10
_POORER_PLAN = (
    "This run began with little time, and keeps the few folds or rows that it chose then. "
    "A new --out would make better use of this much time."
)


@dataclass(frozen=True)
class Run(Experiment):
    """All that is settled before the first fit."""

    lineup: Lineup
    folder: RunFolder
    manifest: Manifest
    started: float  # on time.monotonic


class Observer:
    """Told what a run is doing. This one says nothing."""

    def begin(self, run: Run, workers: int) -> None: ...

    def show(self, running: list[Job]) -> None: ...

    def warn(self, message: str) -> None: ...

    def end(self, stop_signal: int | None) -> None: ...


def execute(
    settings: Settings,
    lineup: Lineup,
    executor: Executor,
    open_data: DataOpener,
    observer: Observer,
    *,
    started: float,
    scratch: bool = False,
) -> Result:
    """With `scratch`, the folder is thrown away afterwards, so it gets no database and no archive."""
    given_url = _reachable(settings.storage)
    with open_data(settings) as prepare:
        settings, dataset = _as_begun(settings, lineup, prepare)
    metric = _metric(settings, dataset)
    with (
        _opened_run(settings, lineup, executor.size, dataset, metric, given_url, started) as run,
        stopping_gently() as stop,
    ):
        url = given_url or _reachable(run.manifest.storage)
        if url is None and not scratch:
            url = database.sqlite_url(run.folder.path / DATABASE)
        executor.load(Workload.of(run))
        observer.begin(run, executor.size)
        with _mirrored(run, url, observer, stop) as on_change:
            budget = budget_for(run, executor.size, started, lineup.seconds)
            scheduler = scheduler_for(run, run.lineup, budget, on_change)
            try:
                coordinate(scheduler, executor, budget, stop, observer.show)
            finally:
                observer.end(stop.signal)
            result = conclude(run, lineup.models)
            if not scratch:
                result.write(run.folder.path)
    return result


def _as_begun(settings: Settings, lineup: Lineup, prepare: Preparer) -> tuple[Settings, Dataset]:
    """A stored run that knows no phrases resumes with them as plain texts, as its fits had them."""
    dataset = prepare(settings)
    phrases = [column.name for column in dataset.schema.columns if isinstance(column, PhraseColumn)]
    if phrases and (folders := list(runs_without_phrases(settings.out, _default_name(settings, dataset)))):
        as_texts = replace(settings, text=(*settings.text, *phrases))
        earlier = prepare(as_texts)
        identity = identity_of(as_texts, earlier, _metric(as_texts, earlier), lineup.declared)
        if settings.out or not all(folder.obstacle(identity) for folder in folders):
            return as_texts, earlier
    return settings, dataset


def _default_name(settings: Settings, dataset: Dataset) -> str:
    source = Path(settings.data or "data").name.split(":")[-1].partition(".")[0]
    return f"{source}-{dataset.target.name}"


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
    with claimed_folder(settings.out, _default_name(settings, dataset), identity) as folder:
        name = folder.path.resolve().name
        manifest = folder.read_manifest() or Manifest(
            name=name, identity=identity, plan=plan, reads_phrases=True
        )
        manifest.format, manifest.identity = FORMAT, identity
        manifest.spaces = lineup.spaces | manifest.spaces
        lineup = replace(lineup, spaces={model: manifest.spaces[model] for model in lineup.models})
        dataset = within(dataset, manifest.plan)
        if manifest.plan.is_poorer_than(plan):
            dataset = replace(dataset, warnings=[*dataset.warnings, _POORER_PLAN])
        if url:
            is_own = url == database.sqlite_url(folder.path / DATABASE)
            manifest.storage = None if is_own else database.public_url(url)
        try:
            folder.write_manifest(manifest)
            yield Run(
                settings, dataset, metric, manifest.plan, folder.ledger(), lineup, folder, manifest, started
            )
        except OSError as error:
            raise RunError(
                f"Cannot write to {folder.path}: {error.strerror or error}. Its finished trials are kept, "
                "and so is any predictor that it had. Make room, and run the same command again."
            ) from error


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
