"""What explanations know of the training table: a sample of its rows, and a summary of its columns."""

from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Self

import numpy as np

from automl.data.rows import Rows
from automl.data.schema import Schema
from automl.files import write_atomically
from automl.packing import pack, unpack
from automl.results.blend import Blend
from automl.results.folder import HELD_OUT
from automl.results.recipe import Recipe
from automl.search.ledger import Ledger

_MAX_ROWS, _MIN_ROWS, _MAX_CELLS = 2000, 200, 400_000
_LEAST_HEARD = 0.3  # of the blend's weight
_OVERDRAWN = 5  # the fits that a blend keeps may have held out only a fold
_BACKGROUND_ROWS, _BACKGROUND_POOL = 16, 128


@dataclass(frozen=True)
class HeldOut:
    """Encoded rows in random order, each with the members of the blend that did not learn from it."""

    rows: Rows
    members: list[str]  # their files
    shares: np.ndarray  # (n_members, n_rows): a trial's whole weight goes to one fit that held the row out

    @classmethod
    def draw(cls, ledger: Ledger, blend: Blend, recipe: Recipe, table: Rows) -> Self | None:
        size = int(np.clip(_MAX_CELLS // table.x.shape[1], _MIN_ROWS, _MAX_ROWS))
        sample = np.random.default_rng(0).permutation(blend.rows)[: _OVERDRAWN * size]
        shares = []
        for trial, weight in blend.members:
            taken = np.zeros(len(sample), bool)
            bag = []
            for stage, index, _ in reversed(list(trial.fits())):  # finals first: no early stop saw their rows
                scored = np.isin(sample, ledger.read_fit(trial, stage, index, "rows")[0], kind="table")
                bag.append(weight * (scored & ~taken))
                taken |= scored
            shares += reversed(bag)
        heard = np.sum(shares, axis=0)  # a member may have lost the fit that held a row out
        if not len(usable := np.flatnonzero(heard >= _LEAST_HEARD)[:size]):
            return None
        rows = table.take(sample[usable])
        files = [member.file for member in recipe.members]
        return cls(
            Rows(rows.x, rows.y, rows.weight),
            files,
            (np.array(shares)[:, usable] / heard[usable]).astype(np.float32),
        )

    def write(self, folder: Path) -> None:
        arrays = {name: array for name, array in vars(self.rows).items() if array is not None}
        write_atomically(folder / HELD_OUT, pack(self.members, arrays | {"shares": self.shares}))

    @classmethod
    def read(cls, folder: Path, recipe: Recipe) -> Self | None:
        """None unless the folder has the sample that belongs to this recipe."""
        if not (folder / HELD_OUT).is_file():
            return None
        members, arrays = unpack((folder / HELD_OUT).read_bytes())
        shares = arrays.pop("shares")
        belongs = members == [member.file for member in recipe.members]
        return cls(Rows(**arrays), members, shares) if belongs else None


def source_numbers(schema: Schema) -> np.ndarray:
    """For each encoded column: the place of the user's column in `schema.inputs`."""
    widths = [len(list(run)) for _, run in groupby(schema.sources)]
    return np.repeat(np.arange(len(widths)), widths)


def draw_background(x: np.ndarray, schema: Schema) -> np.ndarray:
    """Made-up rows that hold each column's quantiles, shuffled apart so that none is a row of the table."""
    rng, sources = np.random.default_rng(0), source_numbers(schema)
    pool = x[rng.choice(len(x), min(len(x), _BACKGROUND_POOL), replace=False)]
    order = np.argsort(pool[:, np.unique(sources, return_index=True)[1]], axis=0)
    places = ((np.arange(_BACKGROUND_ROWS) + 0.5) * len(pool) / _BACKGROUND_ROWS).astype(int)
    return np.take_along_axis(pool, rng.permuted(order[places], axis=0)[:, sources], axis=0)
