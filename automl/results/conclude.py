"""From the ledger to a leaderboard and a predictor."""

import dataclasses
import math
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from automl.data.rows import Rows
from automl.errors import RunError
from automl.metrics.metric import Truth
from automl.results.archive import Summary
from automl.results.blend import Blend, choose_blend
from automl.results.conformal import Conformal
from automl.results.held_out import HeldOut, draw_background
from automl.results.leaderboard import ENSEMBLE, Evidence, Row, describe_model, score_rows
from automl.results.predictor import Predictor
from automl.results.recipe import Recipe, read_members
from automl.results.result import Result
from automl.results.speed_limit import MS_PER_1000_ROWS
from automl.search.experiment import Experiment
from automl.search.ledger import Ledger
from automl.settings import Settings

_LIBRARIES = ("automl-tabular", "optuna", "numpy", "scikit-learn", "lightgbm", "catboost", "torch")
# These shape the search or say where it runs; the configs that it found take their place.
_SEARCH_SETTINGS = (
    "time",
    "trials",
    "models",
    "finalists",
    "search_rows",
    "spaces",
    "configs",
    "out",
    "storage",
    "workers",
    "cluster",
    "device",
)


def conclude(experiment: Experiment, models: Sequence[str]) -> Result:
    ledger = experiment.ledger
    if not ledger.ranked():
        raise RunError(_why_nothing_finished(ledger))
    blend = choose_blend(experiment, limit_per_row(experiment.settings))
    tried = dict.fromkeys([*models, *ledger.models])
    return deliver(experiment, blend, [describe_model(model, ledger, experiment.metric) for model in tried])


def deliver(experiment: Experiment, blend: Blend, described: list[Row]) -> Result:
    """Score the blend beside the `described` models, and gather what it needs to predict."""
    settings, dataset, metric, ledger = (
        experiment.settings,
        experiment.dataset,
        experiment.metric,
        experiment.ledger,
    )
    evidence = _evidence(experiment, blend)
    for row in described:
        own = [(trial, weight) for trial, weight in blend.members if trial.model == row.model]
        row.weight, row.whole_fits = sum(w for _, w in own), sum(len(trial.wholes) for trial, _ in own)
    member_seconds = sum(fit.seconds for trial, _ in blend.members for *_, fit in trial.fits())
    ensemble = Row(model=ENSEMBLE, metric=metric.name, fit_seconds=member_seconds)
    ensemble.whole_fits = sum(row.whole_fits for row in described)
    conformal = Conformal.fit(blend.valid, dataset.train.y[blend.rows])
    recipe = Recipe(read_members(ledger, blend.members), blend.calibration, conformal)
    if recipe.seconds_per_row > limit_per_row(settings):
        ensemble.note = (
            f"over the limit of {settings.predict_ms:g} ms for 1,000 rows: "
            f"the quickest predictor found takes {recipe.seconds_per_row * MS_PER_1000_ROWS:.3g} ms"
        )
    summary = Summary(
        versions={library: version(library) for library in _LIBRARIES},
        settings=_repeatable(experiment),
        task=dataset.target.task,
        positive=dataset.target.positive,
        higher_is_better=metric.higher_is_better,
        leaderboard=score_rows([*described, ensemble], ledger, evidence, metric),
        notes=dataset.notes,
        warnings=dataset.warnings,
    )
    background = draw_background(dataset.train.x, dataset.schema)
    predictor = Predictor(
        dataset.schema, dataset.target, list(dataset.columns), recipe, background, dataset.named
    )
    held_out = HeldOut.draw(ledger, blend, recipe, dataset.train)
    return Result(summary, predictor, evidence, held_out, list(ledger))


def limit_per_row(settings: Settings) -> float:
    """In seconds."""
    return (settings.predict_ms or math.inf) / MS_PER_1000_ROWS


def _why_nothing_finished(ledger: Ledger) -> str:
    if failed := [trial for trial in ledger if trial.state == "failed"]:
        first = min(failed, key=lambda trial: trial.started)
        return f"No model could be fitted. The first failure, in {first.model}: {first.reason}"
    return "No trial finished before the run ended, so there is no predictor. Run it again with more --time."


def _evidence(experiment: Experiment, blend: Blend) -> Evidence:
    dataset, plan, ledger = experiment.dataset, experiment.plan, experiment.ledger
    train, test = dataset.train, dataset.test
    n_seeds = 1 + max(max(trial.seeds, default=0) for trial in ledger)
    splits = [plan.split(dataset.splitter, "seed", seed) for seed in range(n_seeds)]
    test_predictions = blend.test_predictions(ledger)
    return Evidence(
        train=Truth(train.y, train.weight),
        test=Truth(test.y, test.weight) if test else None,
        seed_rows=[split.valid for split in splits],
        overlap=float(np.mean([len(split.valid) / len(split.train) for split in splits])),
        constants=np.array([_constant(train, split.train, dataset.shape.n_classes) for split in splits]),
        blend_rows=blend.rows,
        blend_valid=blend.valid,
        blend_decisions=blend.valid_decisions,
        blend_test=test_predictions,
        blend_test_decisions=blend.calibration.decide(test_predictions),
    )


def _constant(table: Rows, rows: np.ndarray, n_classes: int) -> np.ndarray:
    truth = Truth(table.y, table.weight).take(rows)
    if not n_classes:
        return np.average(truth.y, weights=truth.weight)
    counts = np.bincount(truth.y, truth.weight, n_classes) + 0.01
    return counts / counts.sum()


def _repeatable(experiment: Experiment) -> dict[str, Any]:
    """The settings that fix the rows, the splits and the score."""
    settings = experiment.settings
    values: dict[str, Any] = {
        "data": settings.data,
        "target": settings.target,
        "task": experiment.dataset.target.task,
        "metric": experiment.metric.name,
    }
    values |= {
        field.name: list(value) if isinstance(value, tuple) else value
        for field in dataclasses.fields(settings)
        if field.name not in (*_SEARCH_SETTINGS, *values)
        and (value := getattr(settings, field.name)) != field.default
    }
    for name in ("data", "test"):
        if values.get(name) and Path(str(values[name])).exists():
            values[name] = str(Path(str(values[name])).resolve())
    if isinstance(settings.positive, np.generic):
        values["positive"] = settings.positive.item()
    return {name: value for name, value in values.items() if value is not None} | {
        "folds": experiment.plan.folds
    }
