"""Choosing the folds, and how much of them a trial gets, from the size of the table and the time."""

import math
from dataclasses import dataclass

import numpy as np

from automl.data.rows import Rows, Shape
from automl.data.split import Splitter
from automl.errors import UserError
from automl.metrics.metric import Metric, Truth
from automl.search.plan import Plan

_USUAL_FOLDS = 5
_SECONDS_PER_CELL = 2e-6  # of a typical boosted fit on one core
_FITS_FOR_A_BAG = 7
_FITS_FOR_ALL_FOLDS, _FITS_FOR_ALL_SMALL_FOLDS = 500, 60
_SMALL_ROWS = 8000
_SLOW_FIT_SECONDS = 60
_MIN_SEARCH_ROWS = 20_000


@dataclass(frozen=True)
class Request:
    """What the user's settings leave open or demand."""

    core_seconds: float  # for each model of a comparison, or for all of an automatic run; may be infinite
    folds: int | None
    seeds: int
    search_rows: int | None = None


def choose_plan(rows: Rows, shape: Shape, splitter: Splitter, metric: Metric, request: Request) -> Plan:
    fit_seconds = _SECONDS_PER_CELL * len(rows) * (len(shape.cardinalities) + 5) * shape.n_outputs**0.7
    if math.isinf(request.core_seconds):
        fits = math.inf if fit_seconds < _SLOW_FIT_SECONDS else 1.0
    else:
        fits = request.core_seconds / fit_seconds
    # One fold of a small table is too noisy a judge, so there all of them are worth a tighter budget.
    enough_fits = _FITS_FOR_ALL_SMALL_FOLDS if len(rows) < _SMALL_ROWS else _FITS_FOR_ALL_FOLDS
    searches_all_folds = fits >= enough_fits and not request.search_rows
    affordable_rows = max(_MIN_SEARCH_ROWS, int(len(rows) * fits * 2.5)) if fits * 2.5 < 1 else None
    search_rows = request.search_rows or affordable_rows

    if folds := request.folds or splitter.fixed_folds:
        options = [folds]
    else:
        most = _USUAL_FOLDS if fits >= _FITS_FOR_A_BAG else 1
        if not searches_all_folds and request.seeds >= 3:
            most = min(most, request.seeds)  # the finals are the only bag, so they must fill a shuffle
        options = list(range(min(most, splitter.max_folds), 0, -1))
    for folds in options:
        plan = Plan(folds, folds if searches_all_folds else 1, search_rows)
        if _is_scorable(plan, rows, shape, splitter, metric, request.seeds):
            return plan
    raise UserError(
        f"{metric.name} is undefined on some validation rows with {options[-1]} fold(s): they lack a "
        "class or a spread of values. Choose another --metric, or fewer --folds."
    )


def _is_scorable(
    plan: Plan, rows: Rows, shape: Shape, splitter: Splitter, metric: Metric, seeds: int
) -> bool:
    if metric.name in ("log_loss", "rmse", "mse", "mae", "accuracy", "balanced_accuracy"):
        return True
    truth = Truth(rows.y, rows.weight)
    splits = [plan.split(splitter, "fold", fold) for fold in range(plan.search_folds)]
    for split in splits + [plan.split(splitter, "seed", seed) for seed in range(seeds)]:
        valid = truth.take(split.valid)
        nearly_right = np.eye(shape.n_classes)[valid.y] + 0.1 if shape.n_classes else valid.y
        if np.isnan(metric.score(valid, nearly_right)):
            return False
    return True
