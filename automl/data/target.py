"""The column to predict: its task, and its classes as the user wrote them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from automl.data.cells import Cells, Conventions, Table
from automl.data.columns import category_keys
from automl.data.kinds import holds_booleans
from automl.data.names import listed, quoted
from automl.data.numbers import matches
from automl.data.readings import read_numbers
from automl.data.rows import Task
from automl.errors import UserError

_PROGRAMS_GAPS = r"^(nan|NaN|<NA>|\\N)$"
_SAME_ANSWER = {"true": "1", "yes": "1", "false": "0", "no": "0"}  # YAML reads a bare no as false


def cells_of(values: Any, name: str, conventions: Conventions) -> Cells:
    series = values if isinstance(values, pd.Series) else pd.Series(values)
    return Table(series.to_frame(name), conventions)[name]


@dataclass(frozen=True, eq=False)
class Target:
    name: str
    task: Task
    classes: np.ndarray  # in np.unique order, of the original type; empty for regression
    positive: int | None = None  # the code of the positive class, if there are two
    conventions: Conventions = Conventions()  # noqa: RUF009 (frozen)

    def decode(self, codes: np.ndarray) -> np.ndarray:
        return np.asarray(codes) if self.task == "regression" else self.classes[codes]

    def encode(self, series: pd.Series) -> np.ndarray:
        """Class codes, or float64 values. A gap or an unknown class is an error."""
        cells = cells_of(series, self.name, self.conventions)
        y = self.read(cells)
        if len(bad := np.flatnonzero(~(np.isfinite(y) if self.task == "regression" else y >= 0))):
            expected = "a number" if self.task == "regression" else f"one of {listed(self.classes)}"
            raise UserError(
                f"The target {quoted(self.name)} has {quoted(cells.cell(bad[0]))} in row {bad[0] + 1:,}, "
                f"which is not {expected}."
            )
        return y if self.task == "regression" else y.astype(np.int64)

    def read(self, cells: Cells) -> np.ndarray:
        """float64 values or class codes: NaN where missing, and -1 for an unknown class."""
        if self.task == "regression":
            return read_values(cells)
        exact = pd.Index(self.classes, dtype=object).get_indexer(cells.objects())
        if (exact >= 0).all():
            return exact.astype(np.float64)
        codes = np.array([self._codes.get(key, -1) for key in _keys(cells)], np.float64)
        codes[cells.means_no_number & (codes < 0)] = np.nan
        return np.where(exact >= 0, exact, cells.spread(codes))

    @cached_property
    def _codes(self) -> dict[str, int]:
        """Class codes by what is left of a label without its type, case and padding."""
        cells = cells_of(self.classes, self.name, Conventions())
        keys = _keys(cells)
        return {keys[place]: code for code, place in enumerate(cells.index) if place >= 0}

    def to_state(self) -> dict[str, Any]:
        is_stamp = self.classes.dtype.kind in "mM"
        labels = self.classes.astype(np.int64).tolist() if is_stamp else self.classes.tolist()
        return {
            "name": self.name,
            "task": self.task,
            "classes": [label if isinstance(label, int | float | str) else _plain(label) for label in labels],
            "dtype": self.classes.dtype.str,
            "positive": self.positive,
            "conventions": vars(self.conventions) | {"missing": list(self.conventions.missing)},
        }

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Target:
        conventions = Conventions(
            **state["conventions"] | {"missing": tuple(state["conventions"]["missing"])}
        )
        classes = np.array(state["classes"], dtype=state["dtype"])
        return cls(state["name"], state["task"], classes, state["positive"], conventions)


def read_values(cells: Cells) -> np.ndarray:
    """A regression target. A cell that is neither a number nor missing is an error."""
    if cells.is_moment:
        raise UserError(
            f"The target {quoted(cells.name)} holds dates. Turn them into a number, such as days."
        )
    is_spelled = cells.is_text and cells.plain_numbers is None
    reading = read_numbers(cells.without_unit(cells.unit) if is_spelled else cells)
    if len(bad := reading.unreadable):
        raise UserError(
            f"The target {quoted(cells.name)} has {quoted(cells.cell(bad[0]))} in row "
            f"{cells.table.row_number(bad[0]):,}, which is not a number ({len(bad):,} such in all). "
            "Correct it, drop such rows with --missing VALUE, or pass --task multiclass."
        )
    return reading.values


def means_no_label(cells: Cells) -> np.ndarray:
    """For each spelling, whether it is a gap: NA beside yes and no, or what only a program writes."""
    return cells.means_no_number if holds_booleans(cells) else matches(cells.spellings, _PROGRAMS_GAPS)


def _keys(cells: Cells) -> list[str]:
    return [_SAME_ANSWER.get(key, key) for key in category_keys(cells).to_pylist()]


def _plain(label: Any) -> Any:
    if isinstance(label, bytes):
        return label.decode()
    return label.item() if isinstance(label, np.generic) else str(label)
