"""Learning the task and the classes from the target's cells."""

import dataclasses
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from automl.data.cells import Cells, Conventions
from automl.data.columns import FALSE_WORDS, TRUE_WORDS, category_keys
from automl.data.limits import MAX_CLASSES
from automl.data.names import counted, fold, listed, quoted
from automl.data.numbers import matches
from automl.data.readings import read_numbers
from automl.data.rows import Task
from automl.data.target import Target, cells_of, means_no_label, read_values
from automl.errors import UserError

_FEW_CLASSES = 20
_FEW_SCATTERED_CLASSES = 10  # 0, 10, ..., 100 is a scale
_EVEN_CLASSES = 30
_CASED_LETTERS = 8


@dataclass(frozen=True)
class Labels:
    target: Target
    y: np.ndarray  # (n_rows,) float64 values or class codes; NaN where the row has no target
    reason: str  # why this task
    notes: list[str] = field(default_factory=list)


def labels_from_column(cells: Cells, task: Task | None, classify: bool = False) -> Labels:
    """A table's own column, which may have gaps, padding and mixed case."""
    reason = "as asked"
    if task is None and not classify:
        classify, reason = _guess_task(cells)
    elif task is not None:
        classify = task != "regression"
    if not classify:
        values = read_values(cells)
        y = np.where(np.isfinite(values), values, np.nan)
        return Labels(Target(cells.name, "regression", np.empty(0), None, cells.table.conventions), y, reason)
    labels, is_filled, notes = _number_labels(cells) if _has_number_labels(cells) else _text_labels(cells)
    target, codes = _classes(cells.name, labels, task, cells.table.conventions)
    if reason != "as asked" and len(target.classes) > max(_FEW_CLASSES, len(labels) / 2):
        raise UserError(
            f"The target {quoted(cells.name)} has {len(target.classes):,} different texts in "
            f"{len(labels):,} rows, such as {quoted(labels[0])}: too few rows to learn each. "
            "If these are classes, pass --task multiclass."
        )
    y = np.full(len(cells), np.nan)
    y[is_filled] = codes
    return Labels(target, y, reason, notes)


def labels_as_given(series: pd.Series, name: str, task: Task | None, classify: bool) -> Labels:
    """An estimator's y, which is taken literally."""
    if len(gaps := np.flatnonzero(series.isna())):
        raise UserError(f"y contains NaN or missing values: {len(gaps):,}, the first in row {gaps[0] + 1:,}.")
    if not classify:
        values = read_values(cells_of(series, name, Conventions()))
        if len(bad := np.flatnonzero(~np.isfinite(values))):
            raise UserError(f"y contains NaN or infinity: {len(bad):,}, the first in row {bad[0] + 1:,}.")
        return Labels(Target(name, "regression", np.empty(0)), values, "as asked")
    if isinstance(series.dtype, pd.CategoricalDtype):
        series = series.astype(series.dtype.categories.dtype)
    labels = series.infer_objects().to_numpy()
    if labels.dtype.kind == "f":
        if np.isinf(labels).any():
            raise UserError("y contains infinity, which is no class.")
        if (labels != np.floor(labels)).any() and len(np.unique(labels)) > min(_FEW_CLASSES, len(labels) / 2):
            raise UserError("Unknown label type: continuous. y holds measurements; use AutoRegressor.")
    target, codes = _classes(name, labels, task, Conventions())
    return Labels(target, codes.astype(np.float64), "as asked")


def _classes(
    name: str, labels: np.ndarray, task: Task | None, conventions: Conventions
) -> tuple[Target, np.ndarray]:
    codes, distinct = pd.factorize(labels)
    if len(distinct) > MAX_CLASSES:
        raise UserError(
            f"The target {quoted(name)} has {len(distinct):,} classes; the limit is {MAX_CLASSES:,}. "
            "If it is a quantity, pass --task regression."
        )
    try:
        classes, places = np.unique(distinct, return_inverse=True)
    except TypeError:
        raise UserError(
            f"Unknown label type: the target mixes text and numbers, in {listed(distinct)}."
        ) from None
    if task == "binary" and len(classes) > 2:
        raise UserError(f"--task binary needs two classes, but {quoted(name)} has {listed(classes)}.")
    return Target(name, "multiclass" if len(classes) > 2 else "binary", classes, None, conventions), places[
        codes
    ]


def _guess_task(cells: Cells) -> tuple[bool, str]:
    """Whether the target holds classes, and why."""
    if cells.is_declared_category:
        return True, "it is stored as categories"
    if cells.is_text and cells.plain_numbers is None:
        if len(cells.spellings) > _FEW_CLASSES and cells.unit:
            return False, f"it holds amounts in {cells.unit}"
        readable = cells.numerals.readable
        is_word = ~readable & ~cells.means_no_number
        has_quantities = (
            readable.sum() > _FEW_CLASSES or matches(cells.lower.filter(readable), r"[.,]\d*[1-9]").sum() > 5
        )
        if is_word.any() and not (has_quantities and cells.counts @ readable > cells.counts @ is_word):
            return True, "it holds text"
    if cells.is_text and cells.has_leading_zeros:
        return True, "it holds codes with leading zeros"
    values = read_values(cells)
    distinct, counts = np.unique(values[np.isfinite(values)], return_counts=True)
    if len(distinct) <= 2:
        return True, "it has two values"
    if (distinct != np.floor(distinct)).any():
        return False, "it holds fractional numbers"
    is_numbered = distinct[0] in (0, 1) and distinct[-1] - distinct[0] == len(distinct) - 1
    is_even = is_numbered and len(distinct) <= _EVEN_CLASSES and counts.min() >= max(5, counts.mean() / 2)
    most = _FEW_CLASSES if distinct[-1] - distinct[0] < 2 * len(distinct) else _FEW_SCATTERED_CLASSES
    if is_even or len(distinct) <= min(most, counts.sum() / 2):
        return True, f"it holds only {len(distinct)} whole numbers"
    return False, f"it holds {len(distinct):,} different numbers"


def _has_number_labels(cells: Cells) -> bool:
    if not cells.is_text:
        return cells.is_number
    readable = cells.numerals.readable
    is_plain = matches(cells.lower, r"^[+-]?(\d{1,15}([.,]\d+)?(e[+-]?\d+)?|inf)$")
    if cells.is_declared_text or cells.has_leading_zeros or not readable.any():
        return False
    return bool((is_plain | cells.means_no_number).all())


def _number_labels(cells: Cells) -> tuple[np.ndarray, np.ndarray, list[str]]:
    values = read_numbers(cells).values
    is_filled = np.isfinite(values)
    if cells.is_number:
        return pd.Series(cells.objects()[is_filled]).infer_objects().to_numpy(), is_filled, []
    is_whole = not matches(cells.lower.filter(~cells.means_no_number), r"[.,e]").any()
    return values[is_filled].astype(np.int64 if is_whole else np.float64), is_filled, []


def _text_labels(cells: Cells) -> tuple[np.ndarray, np.ndarray, list[str]]:
    """Spellings that differ only in case or padding are one class, named as most rows have it."""
    letters = pc.unique(cells.spellings.filter(matches(cells.spellings, "^.$")))
    keep_case = len(letters) - len(pc.unique(pc.utf8_lower(letters))) > _CASED_LETTERS
    is_filled = cells.index >= 0
    is_filled &= ~cells.spread(means_no_label(cells), False)
    table = pd.DataFrame({"key": category_keys(cells, keep_case).to_pylist(), "rows": cells.counts})
    if len(table) > 10 * MAX_CLASSES:  # about to be refused
        return np.array(table["key"], object)[cells.index[is_filled]], is_filled, []
    table["label"] = [cells.cell(row).strip() for row in cells.first_rows.tolist()]
    table["rows"] = table.groupby("label")["rows"].transform("sum")
    usual = table.sort_values(["rows", "label"], ascending=[False, True]).groupby("key")["label"].first()
    labels = usual[table["key"]].to_numpy(dtype=object)
    merged = sorted(
        {
            f"{quoted(old)} as {quoted(new)}"
            for old, new in zip(table["label"], labels, strict=True)
            if old != new
        }
    )
    notes = (
        [f"In the target, read {', '.join(merged[:5])}{' and so on' * (len(merged) > 5)}."] if merged else []
    )
    return labels[cells.index[is_filled]], is_filled, notes


def drop_absent_classes(labels: Labels, rows: np.ndarray) -> Labels:
    """The same labels, with only the classes of these rows."""
    if labels.target.task == "regression":
        return labels
    present, codes = np.unique(labels.y[rows].astype(np.int64), return_inverse=True)
    y = np.full(len(labels.y), np.nan)
    y[rows] = codes
    task: Task = "multiclass" if len(present) > 2 else "binary"
    target = dataclasses.replace(labels.target, task=task, classes=labels.target.classes[present])
    return dataclasses.replace(labels, target=target, y=y)


def with_positive(target: Target, y: np.ndarray, positive: Any) -> Target:
    """Settle the positive class: the user's, else 1, true or yes, else the rarer in `y`."""
    if target.task != "binary":
        if positive is not None:
            what = (
                "a quantity"
                if target.task == "regression"
                else counted(len(target.classes), "class", "classes")
            )
            raise UserError(f"--positive needs two classes, but the target {quoted(target.name)} has {what}.")
        return target
    if positive is not None:
        code = target.read(cells_of([positive], target.name, Conventions()))[0]
        if not code >= 0:
            raise UserError(
                f"--positive {quoted(positive)} is no class. Choose from {listed(target.classes)}."
            )
        return dataclasses.replace(target, positive=int(code))
    words = [fold(str(label)).removesuffix(".0") for label in target.classes]
    for code in (0, 1):
        if words[code] in TRUE_WORDS and words[1 - code] in (*FALSE_WORDS, "-1"):
            return dataclasses.replace(target, positive=code)
    counts = np.bincount(y, minlength=2)
    return dataclasses.replace(target, positive=int(counts[1] <= counts[0]))
