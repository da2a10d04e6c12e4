"""The records among a file's cells of text: named columns, without the rows that are no data."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from automl.data.asides import without_repeated_headers, without_totals, without_units
from automl.data.blocks import Blocks, RawTable
from automl.data.cells import MEASURED, POINTED, UNTYPED
from automl.data.layout import HEAD_ROWS, Expectation, find_header, positional_names
from automl.data.limits import MAX_CELL_BYTES, check_cell
from automl.data.measures import join_measuring
from automl.data.names import check_unique, counted, quoted

Body = Callable[[], Iterable[list[pa.Array]]]  # the columns below the header, a block at a time


class Records(Blocks):
    def __init__(
        self, header: Sequence[str] | None, width: int, body: Body, expected: Expectation, n_titles: int = 0
    ) -> None:
        self.attrs = {UNTYPED: True}  # for each frame
        self.categories: list[str] = []  # the columns that the file declares as such
        self.notes = []
        if n_titles:
            self.notes.append(f"Skipped {counted(n_titles, 'row')} above the table. Override with --header.")
        self._body, self._is_for_training = body, expected.layout is None
        names = [name.strip() for name in header or ()][:width]
        names += [""] * (width - len(names))
        empty = _empty_places(body, {place for place, name in enumerate(names) if not name})
        self._places = [place for place in range(width) if place not in empty]
        if header is None:  # an empty column keeps its place, unless it is what a trailing separator leaves
            n_columns = max(max(self._places, default=-1) + 1, min(width, len(expected.layout or ())))
            self._places, names = list(range(n_columns)), positional_names(n_columns, expected)
        else:
            names = [names[place] or f"column{number}" for number, place in enumerate(self._places, 1)]
        check_unique(names)
        for name in names:
            check_cell(len(name), f"column {quoted(name)}")
        self.schema = pa.schema([(name, pa.large_string()) for name in names])

    def pointed(self) -> Records:
        """For a format that writes its numbers with a decimal point."""
        self.attrs[POINTED] = True
        return self

    def tables(self) -> Iterator[pa.Table]:
        n_blocks = n_empty = n_headers = 0
        for columns in self._body():
            table = pa.table([columns[place] for place in self._places], schema=self.schema)
            _check_cells(table)
            is_empty = _is_empty_row(table)
            n_empty += int(is_empty.sum())
            if self._is_for_training and is_empty.any():
                table = table.filter(~is_empty)
            records = without_repeated_headers(table)
            n_blocks, n_headers = n_blocks + 1, n_headers + len(table) - len(records)
            yield records
        if not n_blocks:
            yield self.schema.empty_table()
        self.notes += [note for note in self._describe(n_empty, n_headers) if note not in self.notes]

    def frame(self, table: pa.Table) -> pd.DataFrame:
        frame = table.to_pandas(split_blocks=True)
        for name in self.categories:
            frame[name] = frame[name].astype("category")
        frame.attrs.update(self.attrs)
        if pa.float64() in table.schema.types:
            frame.attrs[MEASURED] = True
        return frame

    def whole(self, measures: Collection[str] = ()) -> RawTable:
        table = join_measuring(self.tables, set(measures) - set(self.categories))
        if self._is_for_training and table.num_columns:
            table = without_totals(without_units(table, self.notes), self.notes)
        return RawTable(self.frame(table), self.notes)

    def _describe(self, n_empty: int, n_headers: int) -> Iterator[str]:
        if n_empty and self._is_for_training:
            yield f"Skipped {counted(n_empty, 'empty row')}."
        elif n_empty and len(self.schema) > 1:
            yield f"Read {counted(n_empty, 'empty row')} as missing in every column."
        if n_headers:
            yield f"Skipped {counted(n_headers, 'repeat')} of the header."


def records_in_grid(rows: list[list[str]], expected: Expectation) -> Records:
    """For a grid that is already in memory."""
    start, has_header = find_header(rows[:HEAD_ROWS], expected)
    width = max(map(len, rows[start:]))
    columns = columns_of(rows[start + has_header :], width)
    header = rows[start] if has_header else None
    return Records(header, width, lambda: [columns], expected, sum(map(any, rows[:start])))


def columns_of(rows: Sequence[Sequence[str]], width: int) -> list[pa.Array]:
    return [
        pa.array([(row[place] or None) if place < len(row) else None for row in rows], pa.large_string())
        for place in range(width)
    ]


def _empty_places(body: Body, suspects: set[int]) -> set[int]:
    for columns in body() if suspects else ():
        suspects = {place for place in suspects if not _is_filled(columns[place]).any()}
        if not suspects:
            break
    return suspects


def _check_cells(table: pa.Table) -> None:
    for name, column in zip(table.column_names, table.columns, strict=True):
        if column.nbytes > MAX_CELL_BYTES:
            check_cell(pc.max(pc.binary_length(column)).as_py() or 0, f"column {quoted(name)}")


def _is_filled(column: pa.Array) -> np.ndarray:
    return np.asarray(pc.invert(pc.utf8_is_space(column)).fill_null(False))


def _is_empty_row(table: pa.Table) -> np.ndarray:
    is_filled = np.zeros(len(table), bool)
    for column in table.itercolumns():
        is_filled |= _is_filled(column)
        if is_filled.all():
            break
    return ~is_filled
