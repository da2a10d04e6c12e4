"""How the user's columns become `Rows.x`: decided once, stored, and replayed at prediction."""

import dataclasses
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from automl.data.cells import SPELLING, Cells, Conventions, Table
from automl.data.columns import KINDS, CategoryColumn, Column
from automl.data.frames import as_frame
from automl.data.names import counted, listed, match_columns, quoted
from automl.errors import UserError, suggest

_BATCH_COLUMNS = 16  # a cache line of float32


class DataWarning(UserWarning):
    """Cells were treated as missing because they are unseen or unreadable."""


@dataclass(frozen=True, eq=False)
class Schema:
    columns: tuple[Column, ...]
    missing: tuple[str, ...]  # the values that mean missing, beyond the usual ones
    layout: tuple[str, ...]  # the training table's columns but the target, used or not

    @cached_property
    def cardinalities(self) -> tuple[int, ...]:
        """For each encoded column: the number of categories, or 0 for a number."""
        return tuple(levels for column in self.columns for levels in column.cardinalities)

    @cached_property
    def sources(self) -> tuple[str, ...]:
        """For each encoded column: the user's column that it came from."""
        return tuple(column.name for column in self.columns for _ in column.cardinalities)

    @cached_property
    def inputs(self) -> tuple[str, ...]:
        """The user's columns that prediction needs."""
        return tuple(column.name for column in self.columns)

    def encode(self, frame: pd.DataFrame) -> np.ndarray:
        """(n_rows, n_encoded_columns) float32. Columns are found by name; others are ignored."""
        frame = as_frame(frame)
        x, losses = self.encode_table(Table(frame, Conventions(self.missing, *frame.attrs.get(SPELLING, ()))))
        if losses:
            warnings.warn(describe_losses(list(losses.values())), DataWarning, stacklevel=2)
        return x

    def encode_table(self, table: Table) -> tuple[np.ndarray, dict[str, str]]:
        """The encoded rows, and a phrase for each column in which cells became missing."""
        present = self._find_inputs(list(table.frame.columns))
        if table.conventions.missing != self.missing:
            conventions = dataclasses.replace(table.conventions, missing=self.missing)
            table = Table(table.frame, conventions, table.rows)
        blocks, losses = [], {}
        for column in self.columns:
            cells = table[present[column.name]]
            encoded = column.encode(cells)
            blocks.append(encoded.values.astype(np.float32, copy=False))
            if len(encoded.lost):
                losses[column.name] = describe_loss(column, cells, encoded.lost)
        return join_blocks(blocks), losses

    def _find_inputs(self, names: list[str]) -> dict[str, str]:
        present = match_columns(self.inputs, names)
        if absent := [name for name in self.inputs if name not in present]:
            others = [name for name in names if name not in self.layout]
            hint = suggest(absent[0], others) if others else ""
            hint = hint if hint.startswith("Did") else f"The table has {listed(names, 8)}."
            raise UserError(
                f"The predictor needs the column{'s' * (len(absent) > 1)} {listed(absent)}. {hint}"
            )
        return present

    def to_state(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        """Plain data for JSON, and numeric arrays."""
        columns = []
        arrays: dict[str, np.ndarray] = {}
        for number, column in enumerate(self.columns):
            fields = {field.name: getattr(column, field.name) for field in dataclasses.fields(column)}
            own = {name: value for name, value in fields.items() if isinstance(value, np.ndarray)}
            arrays |= {f"{number}.{name}": value for name, value in own.items()}
            columns.append({"kind": column.kind} | {name: fields[name] for name in fields if name not in own})
        return {"columns": columns, "missing": list(self.missing), "layout": list(self.layout)}, arrays

    @classmethod
    def from_state(cls, info: dict[str, Any], arrays: dict[str, np.ndarray]) -> "Schema":
        columns = []
        for number, stored in enumerate(info["columns"]):
            kind = KINDS[stored["kind"]]
            names = [field.name for field in dataclasses.fields(kind)]
            own = {name: arrays[key] for name in names if (key := f"{number}.{name}") in arrays}
            columns.append(kind(**own, **{name: stored[name] for name in names if name in stored}))
        return cls(tuple(columns), tuple(info["missing"]), tuple(info["layout"]))


def join_blocks(blocks: Sequence[np.ndarray]) -> np.ndarray:
    """Blocks of columns side by side, in C order."""
    x = np.empty((len(blocks[0]), sum(block.shape[1] for block in blocks)), np.float32)
    start = 0
    for first in range(0, len(blocks), _BATCH_COLUMNS):
        batch = np.concatenate([block.T for block in blocks[first : first + _BATCH_COLUMNS]])
        x[:, start : start + len(batch)] = batch.T
        start += len(batch)
    return x


def describe_loss(column: Column, cells: Cells, lost: np.ndarray) -> str:
    what = "with an unseen category" if isinstance(column, CategoryColumn) else f"with no {column.kind}"
    example = f"{quoted(cells.cell(lost[0]))} in row {cells.table.row_number(lost[0]):,}"
    return f"{counted(len(lost), 'cell')} of {quoted(cells.name)} {what}, such as {example}"


def describe_losses(losses: list[str], most: int = 5) -> str:
    rest = f"; and cells of {counted(len(losses) - most, 'more column')}" if len(losses) > most else ""
    return f"Treated as missing: {'; '.join(losses[:most])}{rest}."
