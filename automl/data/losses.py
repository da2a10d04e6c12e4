"""Filled cells that became missing, and how to say so."""

import warnings
from dataclasses import dataclass, replace

import numpy as np

from automl.data.cells import Cells
from automl.data.columns import CategoryColumn, Column
from automl.data.names import counted, quoted


class DataWarning(UserWarning):
    """Cells were treated as missing because they are unseen or unreadable."""


@dataclass(frozen=True)
class Loss:
    """Those of one column."""

    n_cells: int
    description: str  # with the first of them as an example

    @classmethod
    def of(cls, column: Column, cells: Cells, lost: np.ndarray) -> Loss:
        what = "with an unseen category" if isinstance(column, CategoryColumn) else f"with no {column.kind}"
        example = f"{quoted(cells.cell(lost[0]))} in row {cells.table.row_number(lost[0]):,}"
        return cls(len(lost), f"of {quoted(cells.name)} {what}, such as {example}")

    def __add__(self, later: Loss) -> Loss:
        return replace(self, n_cells=self.n_cells + later.n_cells)


def describe_losses(losses: list[Loss], most: int = 5) -> str:
    phrases = [f"{counted(loss.n_cells, 'cell')} {loss.description}" for loss in losses[:most]]
    rest = f"; and cells of {counted(len(losses) - most, 'more column')}" if len(losses) > most else ""
    return f"Treated as missing: {'; '.join(phrases)}{rest}."


def warn_of(losses: list[Loss]) -> None:
    if losses:
        warnings.warn(describe_losses(losses), DataWarning, stacklevel=3)
