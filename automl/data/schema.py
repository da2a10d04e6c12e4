"""How the user's columns become `Rows.x`: decided once, stored, and replayed at prediction."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from automl.data.cells import SPELLING, Conventions, Table
from automl.data.columns import KINDS, Column, Encoded, PhraseColumn
from automl.data.frames import as_frame
from automl.data.losses import DataWarning, Loss, warn_of
from automl.data.names import listed, match_columns
from automl.data.shortcuts import FEW_ROWS, Shortcuts
from automl.errors import UserError, suggest

__all__ = ["DataWarning", "Schema", "join_blocks"]

_JOINED_CELLS = 2**18  # fit in the cache while they are transposed
_LEAST_JOINED_ROWS = 1024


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
        table = Table(frame, self.conventions_for(frame))
        is_quick = 0 < len(frame) <= FEW_ROWS and table.conventions.decimal is None
        x, losses = self._encode_few(table) if is_quick else self.encode_table(table)
        warn_of(list(losses.values()))
        return x

    def conventions_for(self, frame: pd.DataFrame) -> Conventions:
        return Conventions(self.missing, *frame.attrs.get(SPELLING, ()))

    def encode_table(self, table: Table) -> tuple[np.ndarray, dict[str, Loss]]:
        """The encoded rows, and the loss of each column in which cells became missing."""
        present = self.find_inputs(table.frame.columns.tolist())
        if table.conventions.missing != self.missing:
            conventions = dataclasses.replace(table.conventions, missing=self.missing)
            table = Table(table.frame, conventions, table.rows)
        losses: dict[str, Loss] = {}
        encoded = (_encode(column, table, present[column.name], losses) for column in self.columns)
        return join_blocks([each.values.astype(np.float32, copy=False) for each in encoded]), losses

    def _encode_few(self, table: Table) -> tuple[np.ndarray, dict[str, Loss]]:
        names = table.frame.columns.tolist()
        present = self.find_inputs(names)
        by_name = dict(zip(names, table.frame.to_numpy(dtype=object).T.tolist(), strict=True))
        cells = [by_name[present[name]] for name in self.inputs]
        x, left = self._shortcuts.encode(cells)
        losses: dict[str, Loss] = {}
        for number in left:
            column = self.columns[number]
            self._shortcuts.fill(
                x, number, cells[number], _encode(column, table, present[column.name], losses)
            )
        return x, losses

    @cached_property
    def _shortcuts(self) -> Shortcuts:
        return Shortcuts(self.columns, Conventions(self.missing))

    def __getstate__(self) -> dict[str, Any]:
        """Without the cells that it remembers."""
        return {name: value for name, value in vars(self).items() if name != "_shortcuts"}

    def find_inputs(self, names: list[str]) -> dict[str, str]:
        """For each of `inputs`, its name among these."""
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
    def from_state(cls, info: dict[str, Any], arrays: dict[str, np.ndarray]) -> Schema:
        columns = []
        for number, stored in enumerate(info["columns"]):
            kind: Any = PhraseColumn if "words" in stored else KINDS[stored["kind"]]
            names = [field.name for field in dataclasses.fields(kind)]
            own = {name: arrays[key] for name in names if (key := f"{number}.{name}") in arrays}
            columns.append(kind(**own, **{name: stored[name] for name in names if name in stored}))
        return cls(tuple(columns), tuple(info["missing"]), tuple(info["layout"]))


def _encode(column: Column, table: Table, name: str, losses: dict[str, Loss]) -> Encoded:
    cells = table[name]
    encoded = column.encode(cells)
    if len(encoded.lost):
        losses[column.name] = Loss.of(column, cells, encoded.lost)
    return encoded


def join_blocks(blocks: Sequence[np.ndarray]) -> np.ndarray:
    """Blocks of columns side by side, in C order."""
    x = np.empty((len(blocks[0]), sum(block.shape[1] for block in blocks)), np.float32)
    step = max(_LEAST_JOINED_ROWS, _JOINED_CELLS // x.shape[1])
    for start in range(0, len(x), step):
        x[start : start + step] = np.concatenate([block[start : start + step].T for block in blocks]).T
    return x
