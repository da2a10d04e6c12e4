"""From a frame to a `Dataset`: target, holdout, schema and splits, with a note on each decision."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from automl.data.cells import Table
from automl.data.dataset import Dataset
from automl.data.fitting import describe_placeholders, fit_schema
from automl.data.frames import as_frame
from automl.data.holdout import Placement, find_overlaps, hold_out, place_rows
from automl.data.labels import Labels, drop_absent_classes, labels_as_given, labels_from_column, with_positive
from automl.data.leaks import find_leaks, find_missing_codes, find_rare_classes, shared_missing_code
from automl.data.names import counted, find_column, listed, match_columns, quoted
from automl.data.repeats import count_repeats, row_hashes
from automl.data.roles import Roles, conventions_of, read_weights, resolve_roles
from automl.data.rows import Rows
from automl.data.schema import Schema, describe_losses
from automl.data.target import Target
from automl.errors import UserError
from automl.settings import Settings

MIN_ROWS = 4
_SHARED_TEST_SHARE = 0.05


@dataclass(frozen=True)
class _Report:
    notes: list[str]
    warnings: list[str]


def prepare(
    frame: pd.DataFrame,
    settings: Settings,
    *,
    test_frame: pd.DataFrame | None = None,
    y: pd.Series | None = None,
    classify: bool = False,
) -> Dataset:
    """The target is the column `settings.target`, or `y`, which is then taken literally."""
    frame = as_frame(frame)
    if y is None and settings.target is None:
        raise UserError(
            f"Name the column to predict with --target. The table has {listed(frame.columns, 12)}."
        )
    _check_size(len(frame), "The table has")
    roles = resolve_roles(list(frame.columns), settings, settings.target if y is None else None)
    whole = Table(frame, conventions_of(settings))
    report = _Report([f"{counted(len(frame), 'row')} and {counted(frame.shape[1], 'column')}."], [])

    labels = _read_labels(whole, roles, settings, y, classify)
    kept, weight = _usable_rows(whole, roles, labels, report)
    labels = drop_absent_classes(labels, kept)
    table, is_class = whole.take(kept), labels.target.task != "regression"
    values = labels.y[kept].astype(np.int64 if is_class else np.float64)
    _check_varies(labels.target, values, "")

    placement = place_rows(table, roles, settings, values if is_class else None)
    train_at, test_at, holdout_note = hold_out(placement, settings, test_frame is not None)
    _check_size(len(train_at), "The holdout leaves")
    _check_varies(labels.target, values[train_at], " in the training rows")
    target = with_positive(labels.target, values[train_at], settings.positive)
    fitted = fit_schema(table.take(train_at), roles, lenient=y is not None)
    may_guess_code = y is None and not is_class and not settings.missing
    if may_guess_code and (code := shared_missing_code(fitted.schema, fitted.x, values[train_at])):
        dataset = prepare(frame, replace(settings, missing=(f"{code:.10g}",)), test_frame=test_frame)
        dataset.warnings.append(
            f"Read {code:.10g} as missing: the target and several columns have it, far from their other "
            "values. To keep it as a number, pass --missing=NA."
        )
        return dataset

    def rows_at(positions: np.ndarray, x: np.ndarray) -> Rows:
        placed = placement.take(positions)
        return Rows(
            x, values[positions], None if weight is None else weight[positions], placed.group, placed.time
        )

    train, test = rows_at(train_at, fitted.x), None
    report.notes[1:1] = _describe_target(target, labels, train.y)
    report.notes.extend(fitted.notes + holdout_note)
    report.warnings.extend(fitted.warnings)
    if test_frame is not None:
        test = _test_rows(
            Table(as_frame(test_frame), whole.conventions), table, roles, fitted.schema, target, report
        )
    elif len(test_at):
        x, losses = fitted.schema.encode_table(table.take(test_at))
        test = rows_at(test_at, x)
        # Unseen categories are to be expected there.
        if unreadable := [loss for name, loss in losses.items() if fitted.kinds[name] != "category"]:
            report.warnings.append(describe_losses(unreadable))
    report.notes.extend(describe_placeholders(whole, fitted))

    if test_frame is not None and test is not None:
        report.warnings.extend(_find_copied_test_rows(train, test))
    _report_repeats(train, test if test_frame is None else None, settings, report)
    report.warnings.extend(
        find_leaks(fitted.schema, train.x, train.y, is_class)
        + find_missing_codes(fitted.schema, train.x, target.name, None if is_class else train.y)
        + find_rare_classes(target, train.y)
    )
    splitter = placement.take(train_at).splitter(settings.seed)
    _check_folds(placement, splitter.fixed_folds, splitter.max_folds, settings)
    return Dataset(fitted.schema, target, train, test, splitter, report.notes, report.warnings)


def _read_labels(
    table: Table, roles: Roles, settings: Settings, y: pd.Series | None, classify: bool
) -> Labels:
    if y is None:
        return labels_from_column(table[str(roles.target)], settings.task, classify)
    if len(y) != len(table):
        raise UserError(f"X and y have inconsistent numbers of samples: {len(table):,} and {len(y):,}.")
    name = settings.target or ("y" if y.name is None else str(y.name))
    return labels_as_given(y, name, settings.task, classify or settings.task in ("binary", "multiclass"))


def _usable_rows(
    table: Table, roles: Roles, labels: Labels, report: _Report
) -> tuple[np.ndarray, np.ndarray | None]:
    """The positions of the rows with a target and some weight, and their weights."""
    kept = np.flatnonzero(~np.isnan(labels.y))
    if len(kept) < len(table):
        report.notes.append(
            f"Dropped {counted(len(table) - len(kept), 'row')} whose target is missing or infinite."
        )
        _check_size(len(kept), f"The target {quoted(labels.target.name)} is filled in")
    if roles.weight is None:
        return kept, None
    weight = read_weights(table.take(kept)[roles.weight])
    if n_zero := int((weight == 0).sum()):
        report.notes.append(f"Dropped {counted(n_zero, 'row')} of weight zero.")
        kept, weight = kept[weight > 0], weight[weight > 0]
        _check_size(len(kept), "The weight is above zero in")
    return kept, _normalised(weight)


def _normalised(weight: np.ndarray) -> np.ndarray:
    weight = weight / weight.max()  # or the sum may overflow
    return np.maximum(weight / weight.mean(), np.finfo(np.float64).tiny)


def _check_size(n_rows: int, subject: str) -> None:
    if n_rows < MIN_ROWS:
        raise UserError(
            f"{subject} {counted(n_rows, 'row')} (n_samples={n_rows}); training needs at least {MIN_ROWS}."
        )


def _check_varies(target: Target, y: np.ndarray, where: str) -> None:
    if (y == y[0]).all():
        what = "one value" if target.task == "regression" else "one class"
        raise UserError(
            f"The target {quoted(target.name)} is constant{where}: it has only {what}, "
            f"{quoted(target.decode(y[:1])[0])}, so there is nothing to learn."
        )


def _check_folds(placement: Placement, fixed_folds: int | None, max_folds: int, settings: Settings) -> None:
    placement.check_divisible(max_folds)
    if settings.folds is not None and fixed_folds not in (None, settings.folds):
        raise UserError(f"--fold-column gives {fixed_folds} folds, but --folds asks for {settings.folds}.")
    if (settings.folds or 0) > max_folds:
        raise UserError(f"--folds {settings.folds} is too many: the training rows allow at most {max_folds}.")


def _describe_target(target: Target, labels: Labels, y: np.ndarray) -> list[str]:
    task = {"binary": "binary classification", "multiclass": f"multiclass ({len(target.classes):,} classes)"}
    reason = "" if labels.reason == "as asked" else f", as {labels.reason}. Override with --task"
    notes = [f"Target {quoted(target.name)}: {task.get(target.task, target.task)}{reason}."]
    if target.positive is not None:
        label, share = quoted(target.classes[target.positive]), np.mean(y == target.positive)
        notes.append(f"Positive class: {label} ({share:.1%} of the rows). Override with --positive.")
    return notes + labels.notes


def _test_rows(
    table: Table, training: Table, roles: Roles, schema: Schema, target: Target, report: _Report
) -> Rows:
    """The rows of the user's own test file."""
    names = list(table.frame.columns)
    y = target.read(table[find_column(target.name, names, "the target, in the --test file")])
    unknown = np.zeros(len(y), bool) if target.task == "regression" else y < 0
    if unknown.any():
        example = quoted(table[find_column(target.name, names, "--test")].cell(int(unknown.argmax())))
        rows = counted(int(unknown.sum()), "test row")
        problem = f"{rows} of a class that no training row has, such as {example}"
        if unknown.mean() > _SHARED_TEST_SHARE:
            raise UserError(f"The --test file has {problem}. Spell the classes alike in both files.")
        report.warnings.append(f"The test scores leave out {problem}.")
    kept, weight = np.flatnonzero(np.isfinite(y) & ~unknown), None
    if not len(kept):
        raise UserError(f"No row of the --test file has a target {quoted(target.name)}.")
    present = match_columns([name for name in (roles.weight, roles.group, roles.time) if name], names)
    if roles.weight in present:
        weight = read_weights(table.take(kept)[present[roles.weight]])
        kept, weight = kept[weight > 0], _normalised(weight[weight > 0])
    elif roles.weight is not None:
        report.warnings.append(
            f"The --test file has no column {quoted(roles.weight)}, so its rows count equally."
        )
    table = table.take(kept)
    x, losses = schema.encode_table(table)
    dropped = len(y) - len(kept) - int(unknown.sum())
    report.notes.append(
        f"Test rows: {len(kept):,} from --test"
        + (f"; dropped {dropped:,} with no target or weight." if dropped else ".")
    )
    if losses:
        report.notes.append(f"In the test rows: {describe_losses(list(losses.values()), most=2)}")
    report.warnings.extend(find_overlaps(training, table, roles, present))
    return Rows(x, y[kept].astype(np.float64 if target.task == "regression" else np.int64), weight)


def _find_copied_test_rows(train: Rows, test: Rows) -> list[str]:
    """Test rows that are training rows, more often than training rows happen to repeat each other."""
    hashes, test_hashes = (row_hashes(np.c_[rows.x, rows.y].astype(np.float32)) for rows in (train, test))
    counts = np.unique(hashes, return_counts=True)[1]
    by_chance, is_copy = counts[counts > 1].sum() / len(hashes), np.isin(test_hashes, hashes)
    if is_copy.mean() <= 2 * by_chance + _SHARED_TEST_SHARE:
        return []
    return [
        f"The --test file has {counted(int(is_copy.sum()), 'row')} of the training table, so its scores are "
        "too good. Remove them from one of the two."
    ]


def _report_repeats(train: Rows, test: Rows | None, settings: Settings, report: _Report) -> None:
    hashes = row_hashes(train.x)
    test_hashes = hashes[:0] if test is None else row_hashes(test.x)
    if not (n_repeats := count_repeats(np.concatenate([hashes, test_hashes]))):
        return
    found = f"Repeated rows: {n_repeats:,} with the same features as another"
    if settings.duplicates == "group":
        report.notes.append(f"{found}; copies stay in one fold.")
    elif n_repeats > _SHARED_TEST_SHARE * (len(hashes) + len(test_hashes)):
        report.warnings.append(
            f"{found}. If they are copies of one record, the scores are too good: pass --duplicates group."
        )
    else:
        report.notes.append(f"{found}. To keep copies in one fold, pass --duplicates group.")
