"""Choosing the folds, and how much of them a fit gets, from the size of the table and the time."""

import math
from dataclasses import dataclass, replace

import numpy as np

from automl.data.dataset import Dataset
from automl.data.rows import Rows, Shape
from automl.data.split import Splitter
from automl.errors import UserError
from automl.metrics.metric import Metric, Truth
from automl.search.budget import DEFAULT_SEEDS
from automl.search.plan import Plan

_USUAL_FOLDS, _MANY_FOLDS = 5, 10
_FEWEST_ROWS_FOR_MANY_FOLDS, _CORE_SECONDS_A_ROW_FOR_MANY_FOLDS = 300, 0.04
_SECONDS_PER_CELL = 2e-6  # of a typical boosted fit on one core
_COST_OF_A_FLAG = 0.25  # of a column with more than two values: it has one split, and no embedding
_SAMPLED_ROWS = 200
_FITS_FOR_A_BAG = 7
_FITS_FOR_ALL_FOLDS, _FITS_FOR_ALL_SMALL_FOLDS = 500, 60
_SMALL_ROWS, _LARGE_ROWS = 8000, 60_000
_FITS_FOR_ALL_LARGE_ROWS = 14
_SLOW_FIT_SECONDS = 60
_SHORTENING = 4  # how many times quicker a fit is made before it is given fewer rows
_FEWEST_ROWS, _FEWEST_PROBING_ROWS = 20_000, 10_000
_FEWEST_OF_OTHER_CLASSES = 300  # than the commonest, in a subsample
_MOST_VALID_ROWS, _FEWEST_TEST_ROWS = 100_000, 100_000


@dataclass(frozen=True)
class Request:
    """What the user's settings leave open or demand."""

    seconds: float  # for each model of a comparison, or for all of an automatic run; may be infinite
    workers: int
    automatic: bool
    folds: int | None = None
    seeds: int | None = None
    trials: int | None = None
    search_rows: int | None = None


def probing_seconds(run_seconds: float, fewest_rows_seconds: float = 0) -> float:
    """For a trial on the first subsample: a longer run gets both more of these trials and larger ones.

    It is longer where a fit on even the fewest rows needs that.
    """
    return max(0.23 * math.sqrt(run_seconds), min(fewest_rows_seconds / _SHORTENING, run_seconds / 8))


def seconds_a_row(rows: Rows, shape: Shape) -> float:
    """What a typical fit costs for each of its rows."""
    sample = np.sort(rows.x[:: len(rows) // _SAMPLED_ROWS + 1], axis=0)
    n_flags = np.count_nonzero((np.diff(sample, axis=0) > 0).sum(axis=0) <= 1)
    width = len(shape.cardinalities) - n_flags * (1 - _COST_OF_A_FLAG)
    return float(_SECONDS_PER_CELL * (width + 5) * shape.n_outputs**0.7)


def choose_plan(rows: Rows, shape: Shape, splitter: Splitter, metric: Metric, request: Request) -> Plan:
    row_seconds = seconds_a_row(rows, shape)
    fits = request.seconds * request.workers / (row_seconds * len(rows))
    if math.isinf(request.seconds) and row_seconds * len(rows) >= _SLOW_FIT_SECONDS:
        options = _fold_options(1, rows, shape, splitter, request)
    else:
        options = _fold_options(fits, rows, shape, splitter, request)
    if request.search_rows:
        options = [replace(plan, search_folds=1, search_rows=request.search_rows) for plan in options]
    elif _deserves_growing(fits, rows, shape, splitter, request):
        probed = max(probing_seconds(request.seconds) / row_seconds, _FEWEST_PROBING_ROWS)
        options = [_on_subsample(Plan(1, 1, grows=True), probed, rows, shape)]
    else:
        needed = 1.6 if request.automatic and not request.seeds else 1 + (request.seeds or DEFAULT_SEEDS)
        affordable = max(len(rows) * fits * _SHORTENING / needed, _FEWEST_ROWS)
        options = [_on_subsample(plan, affordable, rows, shape) for plan in options]

    for plan in options:
        if _is_scorable(plan, rows, shape, splitter, metric, request.seeds or DEFAULT_SEEDS):
            return plan
    raise UserError(
        f"{metric.name} is undefined on some validation rows with {options[-1].folds} fold(s): they lack a "
        "class or a spread of values. Choose another --metric, or fewer --folds."
    )


def within(dataset: Dataset, plan: Plan) -> Dataset:
    """With no more test rows than each fit has time to predict, and notes on what the plan leaves out."""
    test, notes = dataset.test, list(dataset.notes)
    if plan.final_rows:
        beyond = (
            "the blend's best configs learn from more" if plan.grows else "a longer new run gives them more"
        )
        notes.append(f"The leaderboard's models learn from {plan.final_rows:,} rows each; {beyond}.")
    if test and plan.test_rows and len(test) > plan.test_rows:
        classes = test.y if dataset.shape.n_classes else None
        sample = Splitter(len(test), classes=classes).subsample(np.arange(len(test)), plan.test_rows)
        notes.append(f"Test scores are on a sample of {len(sample):,} of the {len(test):,} test rows.")
        test = test.take(sample)
    return replace(dataset, test=test, notes=notes)


def _fold_options(fits: float, rows: Rows, shape: Shape, splitter: Splitter, request: Request) -> list[Plan]:
    """The best first. A later one serves if the metric is undefined on a fold of the earlier."""
    # One fold of a small table is too noisy a judge, so there all of them are worth a tighter budget.
    enough_fits = _FITS_FOR_ALL_SMALL_FOLDS if len(rows) < _SMALL_ROWS else _FITS_FOR_ALL_FOLDS
    searches_all = fits >= enough_fits and not request.search_rows
    most = _USUAL_FOLDS if fits >= _FITS_FOR_A_BAG else 1
    if searches_all and fits >= 2 * enough_fits and _affords_many_folds(rows, shape, splitter, request):
        most = _MANY_FOLDS
    if not searches_all and request.seeds and request.seeds >= 3:
        most = min(most, request.seeds)  # the finals are the only bag, so they must fill a shuffle
    given = request.folds or splitter.fixed_folds
    counts = [given] if given else range(min(most, splitter.max_folds), 0, -1)
    return [Plan(folds, folds if searches_all else 1) for folds in counts]


def _affords_many_folds(rows: Rows, shape: Shape, splitter: Splitter, request: Request) -> bool:
    """They give each fit more of a small table's rows, which is worth half the trials once there are many."""
    is_timed = request.automatic and math.isfinite(request.seconds)
    has_time = request.seconds * request.workers >= _CORE_SECONDS_A_ROW_FOR_MANY_FOLDS * len(rows)
    is_small = _FEWEST_ROWS_FOR_MANY_FOLDS <= len(rows) < _SMALL_ROWS
    if not (is_timed and has_time and is_small and splitter.shuffles and splitter.max_folds >= _MANY_FOLDS):
        return False
    # A fold without a class would reward a model for never predicting it.
    scored = (rows.y[splitter.split(_MANY_FOLDS, 0, fold).valid] for fold in range(_MANY_FOLDS))
    return not shape.n_classes or all(len(np.unique(y)) == len(np.unique(rows.y)) for y in scored)


def _deserves_growing(fits: float, rows: Rows, shape: Shape, splitter: Splitter, request: Request) -> bool:
    is_left_to_us = request.automatic and not (request.trials or request.seeds or splitter.fixed_folds)
    is_large = len(rows) >= max(_LARGE_ROWS, 10 * _rows_for_rare_classes(rows, shape))
    return is_left_to_us and request.folds in (None, 1) and is_large and fits < _FITS_FOR_ALL_LARGE_ROWS


def _on_subsample(plan: Plan, n_rows: float, rows: Rows, shape: Shape) -> Plan:
    """With no more than `n_rows` for a fit, and no more rows to predict than such a fit can afford."""
    fewest = _rows_for_rare_classes(rows, shape)
    if (n_rows := max(n_rows, fewest)) >= len(rows):
        return plan
    size = int(round(n_rows, -3))
    return replace(
        plan,
        search_rows=size,
        final_rows=size,
        valid_rows=max(min(size // 2, _MOST_VALID_ROWS), _FEWEST_PROBING_ROWS, fewest),
        test_rows=max(size, _FEWEST_TEST_ROWS, fewest),
    )


def _rows_for_rare_classes(rows: Rows, shape: Shape) -> int:
    if not shape.n_classes:
        return 0
    return int(_FEWEST_OF_OTHER_CLASSES * len(rows) / (len(rows) - np.bincount(rows.y).max()))


def _is_scorable(
    plan: Plan, rows: Rows, shape: Shape, splitter: Splitter, metric: Metric, seeds: int
) -> bool:
    if metric.name in ("log_loss", "rmse", "mse", "mae", "accuracy", "balanced_accuracy"):
        return True
    truth = Truth(rows.y, rows.weight)
    held_out = [plan.valid(splitter, "fold", fold) for fold in range(plan.search_folds)]
    for valid in map(truth.take, held_out + [plan.valid(splitter, "seed", seed) for seed in range(seeds)]):
        nearly_right = np.eye(shape.n_classes)[valid.y] + 0.1 if shape.n_classes else valid.y
        if np.isnan(metric.score(valid, nearly_right)):
            return False
    return True
