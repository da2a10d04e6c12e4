"""Fitting a schema to training rows, and saying what was decided."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc

from automl.data.cells import Table
from automl.data.columns import KINDS, CategoryColumn, Column, NumberColumn, PhraseColumn
from automl.data.kinds import CONSTANT, EMPTY, IDENTIFIER, decide
from automl.data.losses import Loss, describe_losses
from automl.data.names import counted, listed
from automl.data.roles import Roles
from automl.data.schema import Schema, join_blocks
from automl.errors import UserError

_PLURALS = {"category": "categories", "text": "texts"}
_OVERRIDES = "--numeric, --categorical, --dates, --text or --drop"


@dataclass(frozen=True)
class Fitted:
    schema: Schema
    x: np.ndarray
    kinds: dict[str, str]  # for every candidate column: its kind, or why it is left out
    notes: list[str]
    warnings: list[str]


def fit_schema(table: Table, roles: Roles, lenient: bool = False) -> Fitted:
    """With `lenient`, identifiers and constants serve if the table has nothing better."""
    fitted = fit_columns(table, roles)
    if lenient and not fitted.schema.columns:
        fitted = fit_columns(table, roles, keep_all=True)
    if not fitted.schema.columns:
        reasons = " ".join(fitted.notes) or "The table needs a column beside the target."
        raise UserError(f"No column is left to learn from. {reasons}")
    return fitted


def fit_columns(table: Table, roles: Roles, keep_all: bool = False) -> Fitted:
    columns: list[Column] = []
    blocks, losses, recased, kinds = [], [], [], {}
    for name in roles.features:
        cells = table[name]
        decision = decide(cells, roles.kinds.get(name), keep_all or name in roles.keep)
        column, encoded = decision.column, decision.encoded
        kinds[name] = decision.kind
        if column is None or encoded is None or (decision.kind == CONSTANT and not keep_all):
            continue
        kinds[name] = column.kind
        columns.append(column)
        blocks.append(encoded.values.astype(np.float32, copy=False))
        if len(encoded.lost):
            losses.append(Loss.of(column, cells, encoded.lost))
        if isinstance(column, CategoryColumn) and not column.keep_case:  # noqa: SIM102
            if len(pc.unique(cells.lower)) < len(pc.unique(cells.spellings)):
                recased.append(name)
    layout = tuple(name for name in table.frame.columns if name != roles.target)
    schema = Schema(tuple(columns), table.conventions.missing, layout)
    x = join_blocks(blocks) if blocks else np.empty((len(table), 0), np.float32)
    notes = _describe_kinds(kinds) + _describe_styles(columns)
    if phrases := [column.name for column in columns if isinstance(column, PhraseColumn)]:
        notes.append(
            f"Only the length and common words of {listed(phrases)} are used; --text uses all words."
        )
    if recased:
        notes.append(f"Letter case is ignored in {listed(recased)}; --categorical keeps it.")
    return Fitted(schema, x, kinds, notes, [describe_losses(losses)] if losses else [])


def describe_placeholders(table: Table, fitted: Fitted) -> list[str]:
    """A note on the marks such as ? and NA that stand among numbers and dates."""
    found = {
        name: table[name].placeholders() for name, kind in fitted.kinds.items() if kind in ("number", "date")
    }
    found = {name: cells for name, cells in found.items() if len(cells)}
    if not found:
        return []
    marks = sorted({mark for cells in found.values() for mark in pc.unique(cells).to_pylist()})
    n_cells = sum(map(len, found.values()))
    return [f"Read {listed(marks)} as missing: {counted(n_cells, 'cell')} of {listed(found)}."]


def _describe_kinds(kinds: dict[str, str]) -> list[str]:
    names = defaultdict(list)
    for name, kind in kinds.items():
        names[kind].append(name)
    used = [
        f"{counted(len(names[kind]), kind, _PLURALS.get(kind))} ({listed(names[kind], 3)})"
        for kind in KINDS
        if names[kind]
    ]
    notes = [f"Columns: {', '.join(used)}. Override with {_OVERRIDES}."] if used else []
    if names[IDENTIFIER]:
        notes.append(f"Left out as row identifiers: {listed(names[IDENTIFIER])}. To use one, pass --keep.")
    notes += [f"Left out as {kind}: {listed(names[kind])}." for kind in (CONSTANT, EMPTY) if names[kind]]
    return notes


def _describe_styles(columns: list[Column]) -> list[str]:
    styles = {
        "decimal commas": [c.name for c in columns if isinstance(c, NumberColumn) and c.decimal == ","],
        "the day first": [c.name for c in columns if getattr(c, "order", None) == "dmy"],
        "the month first": [c.name for c in columns if getattr(c, "order", None) == "mdy"],
    }
    return [f"Read with {style}: {listed(names)}." for style, names in styles.items() if names]
