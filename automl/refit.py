"""A run's winners, trained again on all its rows or on new ones, with no search."""

import math
import tempfile
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from automl.data.dataset import Dataset
from automl.data.names import match_columns
from automl.data.read import RawTable, read_table
from automl.errors import RunError, UserError
from automl.metrics.metric import named_metric
from automl.models.registry import check_trust
from automl.results.blend import Blend
from automl.results.conclude import deliver, limit_per_row
from automl.results.folder import RunFolder, numbered_folders
from automl.results.leaderboard import Row
from automl.results.recipe import out_of_fold_predictions
from automl.results.result import Result
from automl.results.source import data_of, prepared, settings_of
from automl.search.executor import Executor, open_executor
from automl.search.experiment import Experiment
from automl.search.job import Job, Workload
from automl.search.ledger import Ledger, Trial
from automl.search.plan import Plan
from automl.search.strategy import Final
from automl.settings import Settings

_FITS_ON_ALL_ROWS = 3  # for a member with half the weight
_ROWS_FOR_ONE_FIT = 100_000
_FOLDS = 5
_ROWS_FOR_ONE_SPLIT = 10_000  # a fifth of them is enough to score and to calibrate
_READING = ("encoding", "separator", "header", "sheet")


def refit(
    run: Path,
    files: Sequence[str],
    out: str | None,
    flags: dict[str, Any],
    say: Callable[[str], None],
    *,
    trust: bool,
) -> tuple[Result, Path]:
    """Each winner is fitted on all rows, and on a few splits that score it and set its intervals afresh."""
    source = Result.read(run)
    winners = _winners(source, run)
    check_trust((trial.model for trial, _ in winners), trust)
    folder = _free_folder(run, out)
    settings, table = _read(source, files, flags)
    with open_executor(settings, [trial.model for trial, _ in winners]) as executor:
        dataset = prepared(table, settings)
        for line in (*dataset.notes, *(f"Warning: {warning}" for warning in dataset.warnings)):
            say(line)
        metric = named_metric(settings.metric, dataset.target.task, dataset.target.positive)  # type: ignore[arg-type]
        with folder.locked(), tempfile.TemporaryDirectory(prefix="automl-") as scratch:
            _refuse_if_taken(folder)
            ledger = Ledger(Path(scratch))
            experiment = Experiment(settings, dataset, metric, _plan(dataset), ledger)
            members = [(ledger.add(trial.model, trial.final_params), w) for trial, w in winners]
            say(f"Training {len(members)} config(s) on all {len(dataset.train):,} rows.")
            _train(executor, experiment, members)
            result = _result(experiment, members)
            result = replace(
                result, summary=result.summary.model_copy(update={"refit_of": run.resolve().name})
            )
            result.write(folder.path)
    return result, folder.path


def _winners(source: Result, run: Path) -> list[tuple[Trial, float]]:
    weights: dict[tuple[str, int], float] = defaultdict(float)
    for member in source.predictor.recipe.members:
        weights[member.model, member.trial] += member.weight
    trials = {trial.key: trial for trial in source.trials}
    if not weights.keys() <= trials.keys():
        origin = f", {source.summary.refit_of}" if source.summary.refit_of else ""
        raise UserError(
            f"{run} holds a predictor without its trials. Refit the run that it came from{origin}."
        )
    return [(trials[key], weight) for key, weight in weights.items()]


def _free_folder(run: Path, out: str | None) -> RunFolder:
    if out is not None:
        return _refuse_if_taken(RunFolder(Path(out).expanduser()))
    parent = run.parent if run.name == run.resolve().name else run.resolve().parent
    siblings = numbered_folders(parent, f"{run.resolve().name}-refit")
    return next(folder for folder in siblings if not folder.path.exists())


def _refuse_if_taken(folder: RunFolder) -> RunFolder:
    if taken := folder.run_files():
        raise UserError(f"{folder.path} already holds a {taken[0]}. Choose another --out.")
    return folder


def _read(source: Result, files: Sequence[str], flags: dict[str, Any]) -> tuple[Settings, RawTable]:
    """The files as one table, without the columns that the run never had."""
    summary, predictor = source.summary, source.predictor
    changes = dict.fromkeys(_READING if files else ()) | flags
    if not files:
        files = [data_of(summary, "Name the table to train on: automl refit RUN FILE.")]
        files += [summary.settings["test"]] if "test" in summary.settings else []
    changes |= {"data": files[0], "target": predictor.target.name, "holdout": 0, "test": None, "folds": None}
    settings = settings_of(summary, **changes)
    known, needed = (
        [*predictor.schema.layout, predictor.target.name],
        [*predictor.schema.inputs, settings.target],
    )
    tables, frames = [read_table(file, settings) for file in files], []
    for file, table in zip(files, tables, strict=True):
        present = match_columns(known, list(table.frame.columns))
        if absent := [name for name in needed if name not in present]:
            raise UserError(f"{file} has no column {absent[0]!r}, which the run learnt from.")
        frames.append(table.frame[list(present.values())].set_axis(list(present), axis="columns"))
    frame = pd.concat(frames, ignore_index=True) if len(frames) > 1 else frames[0]
    return settings, RawTable(frame, [note for table in tables for note in table.notes])


def _plan(dataset: Dataset) -> Plan:
    """Under a time order, the early windows would bring models that know little into the predictor."""
    one_split = len(dataset.train) >= _ROWS_FOR_ONE_SPLIT or dataset.train.time is not None
    folds = dataset.splitter.fixed_folds or (1 if one_split else min(_FOLDS, dataset.splitter.max_folds))
    return Plan(folds, search_folds=0)


def _train(executor: Executor, experiment: Experiment, members: list[tuple[Trial, float]]) -> None:
    ledger, plan = experiment.ledger, experiment.plan
    executor.load(Workload.of(experiment))
    most = _FITS_ON_ALL_ROWS if len(experiment.dataset.train) < _ROWS_FOR_ONE_FIT else 1
    jobs = [
        Job(*trial.key, "whole", index, Final(trial, "whole", index).params)
        for trial, weight in members
        for index in range(min(math.ceil(2 * most * weight), most))
    ] + [Job(*trial.key, "seed", index, trial.params) for trial in ledger for index in range(plan.folds)]
    while jobs or executor.running:
        while jobs and len(executor.running) < executor.size:
            executor.submit(jobs.pop(0))
        if ended := executor.wait(1):
            job, outcome = ended
            if outcome.fitted is None:
                raise RunError(f"The refit of {job.model} failed: {outcome.reason}")
            ledger.add_fit(ledger.of(job.model)[job.trial], job, outcome)


def _result(experiment: Experiment, members: list[tuple[Trial, float]]) -> Result:
    ledger, metric = experiment.ledger, experiment.metric
    trials, weights = [trial for trial, _ in members], np.array([weight for _, weight in members])
    rows, predictions = zip(*(out_of_fold_predictions(ledger, trial) for trial in trials), strict=True)
    blend = Blend.fit(trials, np.stack(predictions), rows[0], experiment.dataset.train, metric, given=weights)
    heaviest = [ledger.of(model)[0] for model in ledger.models]  # the winners came in order of weight
    described = [
        Row(model=t.model, metric=metric.name, trial=t.number, params=t.params, fit_seconds=t.fit_seconds)
        for t in heaviest
    ]
    result = deliver(experiment, blend.within(limit_per_row(experiment.settings)), described)
    return replace(result.with_singles(ledger), trials=[])
