"""Columns with a job other than being a feature, and the user's word on the rest."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from automl.data.cells import Cells, Conventions
from automl.data.columns import category_keys
from automl.data.kinds import holds_numbers
from automl.data.names import counted, find_column, quoted
from automl.data.readings import read_numbers, read_seconds
from automl.errors import UserError
from automl.settings import Settings

_KIND_SETTINGS = {"numeric": "number", "categorical": "category", "dates": "date", "text": "text"}
_MAX_GIVEN_FOLDS = 100


@dataclass(frozen=True)
class Roles:
    """The settings that name columns, resolved against a table."""

    target: str | None
    weight: str | None
    group: str | None
    time: str | None
    fold: str | None
    features: list[str]  # candidates, in the table's order
    kinds: dict[str, str]
    keep: set[str]
    dropped: list[str]


def conventions_of(settings: Settings) -> Conventions:
    return Conventions(tuple(settings.missing), settings.decimal, settings.date_order)


def resolve_roles(columns: list[str], settings: Settings, target: str | None) -> Roles:
    claimed: dict[str, str] = {}

    def claim(name: str, flag: str) -> str:
        column = find_column(name, columns, flag)
        if claimed.setdefault(column, flag) != flag:
            raise UserError(
                f"Column {quoted(column)} is named by both {claimed[column]} and {flag}. Keep one."
            )
        return column

    def named(setting: str) -> list[str]:
        return _rejoined(getattr(settings, setting), columns)

    target = None if target is None else claim(target, "--target")
    weight = None if settings.weight is None else claim(settings.weight, "--weight")
    group = None if settings.group is None else find_column(settings.group, columns, "--group")
    fold = (
        None if settings.fold_column is None else find_column(settings.fold_column, columns, "--fold-column")
    )
    time = (
        None if settings.time_column is None else find_column(settings.time_column, columns, "--time-column")
    )
    if target is not None and target in (group, fold, time):
        raise UserError(f"The target {quoted(target)} cannot also decide the splits.")
    if fold is not None and time is not None:
        raise UserError("--fold-column and --time-column both decide the folds. Keep one.")
    claimed.pop(weight or "", None)
    dropped = [claim(name, "--drop") for name in named("drop")]
    kinds = {
        claim(name, f"--{setting}"): kind
        for setting, kind in _KIND_SETTINGS.items()
        for name in named(setting)
    }
    keep = {find_column(name, columns, "--keep") for name in named("keep")} | ({time} if time else set())
    unused = {target, weight, group, fold, *dropped}
    features = [column for column in columns if column not in unused]
    return Roles(target, weight, group, time, fold, features, kinds, keep, dropped)


def _rejoined(names: Sequence[str], columns: list[str]) -> list[str]:
    """Undo the splitting of a flag at the commas within a column's own name."""
    with_commas = {
        tuple(part.strip() for part in column.split(",")): column for column in columns if "," in column
    }
    rest, joined = list(names), []
    while rest:
        whole = next((parts for parts in with_commas if tuple(rest[: len(parts)]) == parts), None)
        if whole is None or set(whole) <= set(columns):
            joined.append(rest.pop(0))
        else:
            joined.append(with_commas[whole])
            del rest[: len(whole)]
    return joined


def read_weights(cells: Cells) -> np.ndarray:
    weights = read_numbers(cells).values
    _refuse(cells, ~(np.isfinite(weights) & (weights >= 0)), "--weight", "a number from 0 up")
    if not weights.any():
        raise UserError("All sample weights are zero. At least one weight must be a non-zero number.")
    return weights


def normalised(weight: np.ndarray) -> np.ndarray:
    weight = weight / weight.max()  # or the sum may overflow
    return np.maximum(weight / weight.mean(), np.finfo(np.float64).tiny)


def read_groups(cells: Cells, flag: str = "--group") -> np.ndarray:
    """Codes in the order of first appearance, which no file format changes."""
    _refuse(cells, cells.index < 0, flag, "a value")
    codes = pc.dictionary_encode(category_keys(cells)).indices.to_numpy()
    return pd.factorize(codes[cells.index])[0].astype(np.int64)


def read_folds(cells: Cells) -> np.ndarray:
    folds = read_groups(cells, "--fold-column")
    if not 2 <= folds.max() + 1 <= _MAX_GIVEN_FOLDS:
        raise UserError(
            f"--fold-column {quoted(cells.name)} has {counted(folds.max() + 1, 'value')}, "
            f"and needs from 2 to {_MAX_GIVEN_FOLDS}. To keep many groups whole, use --group."
        )
    numbers = cells.plain_numbers
    return folds if numbers is None else np.unique(numbers, return_inverse=True)[1].astype(np.int64)


def read_times(cells: Cells) -> np.ndarray:
    """Numbers that order the rows."""
    is_number = cells.is_number or (
        cells.is_text and (cells.plain_numbers is not None or holds_numbers(cells))
    )
    times = read_numbers(cells).values if is_number else read_seconds(cells).values
    _refuse(cells, ~np.isfinite(times), "--time-column", "a date or a number")
    return times


def _refuse(cells: Cells, is_bad: np.ndarray, flag: str, expected: str) -> None:
    if len(bad := np.flatnonzero(is_bad)):
        found = "nothing" if cells.index[bad[0]] < 0 else quoted(cells.cell(bad[0]))
        raise UserError(
            f"{flag} {quoted(cells.name)} needs {expected} in every row, but row "
            f"{cells.table.row_number(bad[0]):,} has {found} ({len(bad):,} such in all)."
        )
