"""A table made ready for a run."""

from dataclasses import dataclass

import numpy as np

from automl.data.rows import Rows, Shape
from automl.data.schema import Schema
from automl.data.split import Splitter
from automl.data.target import Target


@dataclass(frozen=True)
class Dataset:
    schema: Schema  # learnt from `train` alone
    target: Target
    train: Rows
    test: Rows | None
    splitter: Splitter
    notes: list[str]  # what was read, guessed and left out: one short sentence each
    warnings: list[str]  # what may make the scores misleading
    positions: np.ndarray  # of the training rows in the user's table
    columns: tuple[str, ...] = ()  # of the user's table without its target, for input that has no names
    named: bool = True  # whether the user gave the columns their names

    @property
    def shape(self) -> Shape:
        return Shape(self.schema.cardinalities, len(self.target.classes))
