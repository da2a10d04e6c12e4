"""Encoding a file a block at a time, with what only the whole of a column tells.

A decimal mark or a date order may show in one cell of the last block. So the file is surveyed for witnesses:
the few cells of a column from which the usual rules draw the same conclusions as from all of them.
"""

from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import islice

import numpy as np
import pandas as pd

from automl.data.cells import EVIDENCE_ROWS, Cells, Table, evenly_spaced
from automl.data.columns import DateColumn, NumberColumn
from automl.data.dates import TYPO_SHARE
from automl.data.losses import Loss, warn_of
from automl.data.numbers import Numerals, Question, currency_question, without_any_currency
from automl.data.schema import Schema

Frames = Callable[[], Iterator[pd.DataFrame]]

_WITNESSES = 256  # spellings for each answer to a question
_GROWTH = 16


def encode_blocks(frames: Frames, schema: Schema) -> Iterator[tuple[pd.DataFrame, np.ndarray]]:
    """Each frame with its part of what `schema.encode` makes of them all, and then its one warning."""
    losses: dict[str, Loss] = {}
    survey, n_rows = _survey_of(frames, schema), 0
    for frame in frames():
        x, lost = schema.encode_table(Table(frame, schema.conventions_for(frame), None, survey, n_rows))
        losses |= {name: losses[name] + loss if name in losses else loss for name, loss in lost.items()}
        n_rows += len(frame)
        yield frame, x
    warn_of([losses[name] for name in schema.inputs if name in losses])


def _survey_of(frames: Frames, schema: Schema) -> Survey | None:
    first, *more = islice(frames(), 2)
    return Survey(frames, schema, first) if more else None


class Survey:
    """Each part reads the file again, and only once a rule asks for it."""

    def __init__(self, frames: Frames, schema: Schema, first: pd.DataFrame) -> None:
        self._frames, self._conventions = frames, schema.conventions_for(first)
        present, table = schema.find_inputs(list(first.columns)), Table(first, self._conventions)
        self._columns = {
            present[column.name]: column
            for column in schema.columns
            if isinstance(column, NumberColumn | DateColumn)
            and (table[present[column.name]].is_text or _is_in_percent(column))
        }

    def is_plain(self, name: str) -> bool:
        return name in self._plain

    def witnesses(self, name: str) -> Table | None:
        return self._witnesses.get(name)

    @cached_property
    def sample(self) -> Table:
        rows, parts = evenly_spaced(sum(map(len, self._frames())), EVIDENCE_ROWS), []
        for frame in self._frames():
            parts.append(frame.take(rows[rows < len(frame)]))
            rows = rows[rows >= len(frame)] - len(frame)
        return Table(pd.concat(parts, ignore_index=True), self._conventions)

    @cached_property
    def _plain(self) -> set[str]:
        units = {name: c.unit for name, c in self._columns.items() if isinstance(c, NumberColumn)}
        dotted, ungrouped = set[str](), set[str]()
        for frame in self._frames() if units else ():
            table = Table(frame, self._conventions)
            for name, unit in list(units.items()):
                cells = table[name].without_unit(unit)
                if not cells.is_text:
                    continue
                if cells.cast_numbers is None:
                    del units[name]
                    continue
                if name not in dotted and cells.has_dots:
                    dotted.add(name)
                if name not in ungrouped and not cells.could_all_be_grouped:
                    ungrouped.add(name)
        return set(units) - (dotted - ungrouped)

    @cached_property
    def _witnesses(self) -> dict[str, Table]:
        names = [name for name, c in self._columns.items() if name not in self._plain or _is_in_percent(c)]
        found: dict[str, Table] = {}
        n_witnesses = _WITNESSES
        while names:
            kept: dict[str, pd.DataFrame] = {}
            is_close: dict[str, bool] = {}
            for frame in self._frames():
                for name in names:
                    known = pd.concat([kept[name], frame[[name]]]) if name in kept else frame[[name]]
                    cells = Table(known, self._conventions)[name]
                    rows, is_close[name] = _choose(cells, self._columns[name], n_witnesses)
                    kept[name] = known.take(rows)
            found |= {name: Table(kept[name], self._conventions, None, self) for name in names}
            names, n_witnesses = [name for name in names if is_close[name]], n_witnesses * _GROWTH
        return found


def _is_in_percent(column: NumberColumn | DateColumn) -> bool:
    return isinstance(column, NumberColumn) and column.in_percent


def _choose(cells: Cells, column: NumberColumn | DateColumn, most: int) -> tuple[np.ndarray, bool]:
    """The rows of the witnesses, and whether a vote is too close for so few of them."""
    if not cells.is_text:
        return _largest(cells.plain_numbers, 1), False  # type: ignore[arg-type]
    rows, asked = [], []
    if isinstance(column, NumberColumn):
        bare = cells.without_unit(column.unit)
        numerals, first_rows = Numerals(without_any_currency(bare.lower)), bare.first_rows
        asked += [
            (first_rows, question) for question in (currency_question(bare.lower), *numerals.questions())
        ]
        rows += [first_rows[_largest(numerals.read(mark), most)] for mark in (".", ",")]
    if isinstance(column, DateColumn) or column.may_be_serial:
        first_rows = cells.first_rows
        asked += [(first_rows, question) for question in cells.moments.questions()]
    rows += [first_rows[answer][:most] for first_rows, question in asked for answer in question]
    return np.unique(np.concatenate(rows)), any(_is_close(question, most) for _, question in asked)


def _largest(values: np.ndarray, most: int) -> np.ndarray:
    return np.argsort(-np.abs(np.nan_to_num(values)), kind="stable")[:most]


def _is_close(question: Question, most: int) -> bool:
    """Whether the winner lost witnesses, and has a rival that is more than a few slips."""
    votes = sorted(map(np.count_nonzero, question))
    return len(votes) > 1 and bool(votes[-1] >= most and votes[-2] >= TYPO_SHARE * most)
