"""From a frame to a `Dataset`: target, holdout, schema and splits, with a note on each decision."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from automl.data.cells import Table
from automl.data.dataset import Dataset
from automl.data.fitting import describe_placeholders, fit_schema
from automl.data.frames import as_frame
from automl.data.holdout import Placement, hold_out, place_rows
from automl.data.labels import Labels, drop_absent_classes, labels_as_given, labels_from_column, with_positive
from automl.data.leaks import (
    describe_shared_code,
    find_leaks,
    find_missing_codes,
    find_rare_classes,
    shared_missing_code,
)
from automl.data.losses import describe_losses
from automl.data.names import counted, listed, quoted
from automl.data.own_test import find_copied_test_rows, read_test_rows
from automl.data.remarks import Remarks
from automl.data.repeats import remark_on_repeats
from automl.data.roles import Roles, conventions_of, normalised, read_weights, resolve_roles
from automl.data.rows import Rows
from automl.data.target import Target
from automl.errors import UserError
from automl.settings import Settings

MIN_ROWS = 4

type Preparer = Callable[[Settings], Dataset]  # of a table that has been read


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
    remarks = Remarks([f"{counted(len(frame), 'row')} and {counted(frame.shape[1], 'column')}."], [])

    labels = _read_labels(whole, roles, settings, y, classify)
    kept, weight = _usable_rows(whole, roles, labels, remarks)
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
        dataset = prepare(frame, replace(settings, missing=(code,)), test_frame=test_frame)
        dataset.warnings.append(describe_shared_code(code))
        return dataset

    def rows_at(positions: np.ndarray, x: np.ndarray) -> Rows:
        placed = placement.take(positions)
        return Rows(
            x, values[positions], None if weight is None else weight[positions], placed.group, placed.time
        )

    train, test = rows_at(train_at, fitted.x), None
    remarks.notes[1:1] = _describe_target(target, labels, train.y)
    remarks.notes.extend(fitted.notes + holdout_note)
    remarks.warnings.extend(fitted.warnings)
    if test_frame is not None:
        test = read_test_rows(
            Table(as_frame(test_frame), whole.conventions), table, roles, fitted.schema, target, remarks
        )
    elif len(test_at):
        x, losses = fitted.schema.encode_table(table.take(test_at))
        test = rows_at(test_at, x)
        # Unseen categories are to be expected there.
        if unreadable := [loss for name, loss in losses.items() if fitted.kinds[name] != "category"]:
            remarks.warnings.append(describe_losses(unreadable))
    remarks.notes.extend(describe_placeholders(whole, fitted))

    if test_frame is not None and test is not None:
        remarks.warnings.extend(find_copied_test_rows(train, test))
    remark_on_repeats(train, test if test_frame is None else None, settings.duplicates == "group", remarks)
    remarks.warnings.extend(
        find_leaks(fitted.schema, train.x, train.y, is_class)
        + find_missing_codes(fitted.schema, train.x, target.name, None if is_class else train.y)
        + find_rare_classes(target, train.y)
    )
    splitter = placement.take(train_at).splitter(settings.seed)
    _check_folds(placement, splitter.fixed_folds, splitter.max_folds, settings)
    return Dataset(
        fitted.schema, target, train, test, splitter, remarks.notes, remarks.warnings, kept[train_at]
    )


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
    table: Table, roles: Roles, labels: Labels, remarks: Remarks
) -> tuple[np.ndarray, np.ndarray | None]:
    """The positions of the rows with a target and some weight, and their weights."""
    kept = np.flatnonzero(~np.isnan(labels.y))
    if len(kept) < len(table):
        remarks.notes.append(
            f"Dropped {counted(len(table) - len(kept), 'row')} whose target is missing or infinite."
        )
        _check_size(len(kept), f"The target {quoted(labels.target.name)} is filled in")
    if roles.weight is None:
        return kept, None
    weight = read_weights(table.take(kept)[roles.weight])
    if n_zero := int((weight == 0).sum()):
        remarks.notes.append(f"Dropped {counted(n_zero, 'row')} of weight zero.")
        kept, weight = kept[weight > 0], weight[weight > 0]
        _check_size(len(kept), "The weight is above zero in")
    return kept, normalised(weight)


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
