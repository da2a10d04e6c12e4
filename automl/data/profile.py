"""What is in a table, and what looks wrong. Columns are judged as a run would judge them."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from automl.data.cells import Cells, Table
from automl.data.columns import CategoryColumn, DateColumn, NumberColumn, category_keys
from automl.data.dates import DAY
from automl.data.fitting import Fitted, fit_columns
from automl.data.frames import as_frame
from automl.data.labels import labels_from_column
from automl.data.leaks import (
    describe_shared_code,
    find_leaks,
    find_missing_codes,
    find_rare_classes,
    missing_code,
    shared_missing_code,
)
from automl.data.names import counted, quoted
from automl.data.readings import read_seconds
from automl.data.repeats import count_repeats, row_hashes
from automl.data.roles import conventions_of, resolve_roles
from automl.settings import Settings

HISTOGRAM_BINS = 10
_OUTLIER_Z = 3
_TOP_VALUES = 5
_LISTED_PAIRS = 20
_CORRELATED_CELLS = 5_000_000
_CORRELATED_COLUMNS = 1000


@dataclass(frozen=True)
class Spread:
    """The finite values of a column of numbers."""

    mean: float
    std: float
    min: float
    q1: float
    median: float
    q3: float
    max: float
    skew: float
    outliers: int  # more than three deviations from the mean
    histogram: list[int]  # equal bins from min to max


@dataclass(frozen=True)
class ColumnProfile:
    name: str
    kind: str  # or why a run leaves it out
    missing: int  # unreadable cells included
    missing_share: float
    distinct: int
    spread: Spread | None = None
    missing_code: float | None = None
    top: dict[str, int] = field(default_factory=dict)  # the most common values, with their rows
    span: tuple[str, str] | None = None  # the first and the last date


@dataclass(frozen=True)
class TargetProfile:
    name: str
    task: str
    reason: str
    classes: dict[str, int]  # rows of each


@dataclass(frozen=True)
class Correlation:
    first: str
    second: str
    pearson: float


@dataclass(frozen=True)
class Profile:
    rows: int
    duplicate_rows: int  # with the same features as an earlier row
    columns: list[ColumnProfile]
    target: TargetProfile | None
    correlations: list[Correlation]  # the strongest pairs
    target_correlations: list[Correlation]
    notes: list[str]
    warnings: list[str]


def profile_table(frame: pd.DataFrame, settings: Settings) -> Profile:
    frame = as_frame(frame)
    roles = resolve_roles(list(frame.columns), settings, settings.target)
    table = Table(frame, conventions_of(settings))
    fitted = fit_columns(table, roles)
    fitted_columns = {column.name: column for column in fitted.schema.columns}
    other_kinds = {roles.weight: "weight", roles.group: "group", roles.fold: "fold", roles.target: "target"}
    kinds = dict.fromkeys(roles.dropped, "dropped") | other_kinds | fitted.kinds

    target, y, warnings = None, None, fitted.warnings
    if roles.target is None:
        warnings = warnings + find_missing_codes(fitted.schema, fitted.x, "", None)
    else:
        target, y, target_warnings = _profile_target(table[roles.target], settings, fitted)
        warnings = target_warnings + warnings
        if y is not None and target.task == "regression":
            if not settings.missing and (code := shared_missing_code(fitted.schema, fitted.x, y)):
                as_run = profile_table(frame, replace(settings, missing=(code,)))
                return replace(as_run, warnings=[*as_run.warnings, describe_shared_code(code)])
            fitted_columns[roles.target] = NumberColumn(roles.target)
    pairs, with_target = _correlations(fitted, y, roles.target)
    return Profile(
        rows=len(frame),
        duplicate_rows=count_repeats(row_hashes(fitted.x)) if fitted.x.size else 0,
        columns=[
            _profile_column(table[name], kinds[name], fitted_columns.get(name)) for name in frame.columns
        ],
        target=target,
        correlations=pairs,
        target_correlations=with_target,
        notes=fitted.notes,
        warnings=warnings,
    )


def _profile_target(
    cells: Cells, settings: Settings, fitted: Fitted
) -> tuple[TargetProfile, np.ndarray | None, list[str]]:
    """Its profile, its values if a correlation with them means anything, and warnings."""
    labels = labels_from_column(cells, settings.task)
    target, is_filled = labels.target, ~np.isnan(labels.y)
    is_class = target.task != "regression"
    x = fitted.x if is_filled.all() else fitted.x[is_filled]
    y: np.ndarray = labels.y[is_filled].astype(np.int64 if is_class else np.float64)
    if (y == y[:1]).all():
        warnings = [f"The target {quoted(target.name)} is constant or empty, so there is nothing to learn."]
    else:
        warnings = find_leaks(fitted.schema, x, y, is_class) + find_rare_classes(target, y)
        warnings += find_missing_codes(fitted.schema, x, target.name, None if is_class else y)
    if n_gaps := int((~is_filled).sum()):
        warnings.append(f"A run drops {counted(n_gaps, 'row')} whose target is missing or infinite.")
    classes = dict(zip(map(str, target.classes), np.bincount(y).tolist(), strict=True)) if is_class else {}
    profile = TargetProfile(target.name, target.task, labels.reason, classes)
    return profile, None if target.task == "multiclass" else labels.y, warnings


def _profile_column(cells: Cells, kind: str, column: object) -> ColumnProfile:
    details: dict[str, Any] = {}
    if isinstance(column, NumberColumn | DateColumn):
        is_date = isinstance(column, DateColumn)
        values = (column.read(cells) if isinstance(column, NumberColumn) else read_seconds(cells)).values
        ordered = np.sort(values[np.isfinite(values)])
        n_filled = len(ordered)
        n_distinct = int(np.count_nonzero(ordered[1:] != ordered[:-1])) + bool(n_filled)
        if n_filled and is_date:
            details = {"span": _span(ordered)}
        elif n_filled:
            details = {"spread": _spread(ordered), "missing_code": missing_code(values)}
    else:
        keys = category_keys(
            cells, isinstance(column, CategoryColumn) and column.keep_case
        ).dictionary_encode()
        codes = keys.indices.to_numpy()
        counts = np.bincount(codes, cells.counts, len(keys.dictionary)).astype(np.int64)
        n_filled, n_distinct = int(counts.sum()), len(counts)
        common = np.argsort(-counts, kind="stable")[:_TOP_VALUES]
        details = {
            "top": {
                cells.spellings[int((codes == code).argmax())].as_py(): int(counts[code]) for code in common
            }
        }
    n_missing = len(cells) - n_filled
    return ColumnProfile(cells.name, kind, n_missing, n_missing / len(cells), n_distinct, **details)


def _spread(ordered: np.ndarray) -> Spread:
    """
    >>> spread = _spread(np.array([0.0] * 20 + [100.0]))
    >>> spread.outliers, spread.median, spread.histogram
    (1, 0.0, [20, 0, 0, 0, 0, 0, 0, 0, 0, 1])
    """
    unit = 2.0 ** (np.frexp(max(-ordered[0], ordered[-1]))[1] - 1)  # so that no square overflows
    scaled = ordered / unit
    mean, std = scaled.mean(), scaled.std()
    z = (scaled - mean) / (std or 1)
    edges = np.linspace(scaled[0], scaled[-1], HISTOGRAM_BINS + 1)
    histogram = np.diff(np.searchsorted(scaled, edges[:-1]), append=len(scaled))
    low, q1, median, q3, high = (np.quantile(scaled, [0, 0.25, 0.5, 0.75, 1]) * unit).tolist()
    return Spread(
        mean=float(mean * unit),
        std=float(std * unit),
        min=low,
        q1=q1,
        median=median,
        q3=q3,
        max=high,
        skew=float(np.mean(z * z * z)),
        outliers=int(np.count_nonzero(np.abs(z) > _OUTLIER_Z)),
        histogram=histogram.tolist(),
    )


def _span(seconds: np.ndarray) -> tuple[str, str]:
    first, last = (str(np.datetime64(int(value), "s")) for value in seconds[[0, -1]])
    if seconds[0] >= 0 and seconds[-1] < DAY:
        return first.split("T")[1], last.split("T")[1]
    return first.removesuffix("T00:00:00").replace("T", " "), last.removesuffix("T00:00:00").replace("T", " ")


def _correlations(
    fitted: Fitted, y: np.ndarray | None, target: str | None
) -> tuple[list[Correlation], list[Correlation]]:
    """The strongest among the features, and with the target. A pair uses the rows that fill both."""
    sources = fitted.schema.sources
    places = [place for place, name in enumerate(sources) if fitted.kinds[name] in ("number", "boolean")]
    places = places[:_CORRELATED_COLUMNS]
    if not places:
        return [], []
    n_rows = len(fitted.x)
    rows = np.random.default_rng(0).choice(
        n_rows, min(n_rows, _CORRELATED_CELLS // len(places)), replace=False
    )
    values = fitted.x[rows[:, None], places].astype(np.float64)
    names = [sources[place] for place in places]
    pearson = _pearson(values if y is None else np.column_stack([values, y[rows]]))

    def strongest(first: np.ndarray, second: np.ndarray) -> list[Correlation]:
        found, labels = pearson[first, second], [*names, str(target)]
        best = np.argsort(-np.abs(found), kind="stable")[:_LISTED_PAIRS]
        return [
            Correlation(labels[first[i]], labels[second[i]], float(found[i]))
            for i in best
            if np.isfinite(found[i])
        ]

    with_target = [] if y is None else strongest(np.arange(len(names)), np.full(len(names), len(names)))
    return strongest(*np.triu_indices(len(names), 1)), with_target


def _pearson(values: np.ndarray) -> np.ndarray:
    filled = np.isfinite(values).astype(np.float64)
    values = np.nan_to_num(values)
    with np.errstate(all="ignore"):
        centred = np.nan_to_num(values - values.sum(axis=0) / filled.sum(axis=0)) * filled
        counts, sums = filled.T @ filled, centred.T @ filled
        squares = (centred**2).T @ filled
        variances = squares - sums**2 / counts
        variances[variances <= 1e-12 * squares] = np.nan
        return ((centred.T @ centred - sums * sums.T / counts) / np.sqrt(variances * variances.T)).clip(-1, 1)
