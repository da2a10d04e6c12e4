"""Rows of a file that are no records: the header again, units, ruled lines and totals."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from automl.data.arrays import tidy
from automl.data.names import fold
from automl.data.numbers import Numerals

_TOTAL = re.compile(r"(grand )?(totals?|sum):?")
_UNIT = re.compile(r"[\[(].{1,20}[\])]|[^\d\s][^\s]{0,11}|1/\w{1,5}")
_RULE = re.compile(r":?[-=_]{3,}:?")
_NO_UNIT = {"?", "na", "n/a", "nan", "null", "none", "-", "--", ".", "#n/a", "\\n"}
_GLANCE_ROWS = 20
_FOOTER_ROWS = 6
_LEAST_TERMS = 10  # of a sum that is not labelled as one
_SEARCHED_COLUMNS = 200


def without_repeated_headers(table: pa.Table) -> pa.Table:
    """Files that were joined end to end each bring their header."""
    if table.num_columns < 2:
        return table
    rows = np.arange(len(table))
    # The first name may carry its file's byte-order mark, so look at it last, on few rows.
    for name in reversed(table.column_names):
        cells = table[name] if len(rows) == len(table) else table[name].take(rows)
        rows = rows[np.asarray(pc.equal(pc.utf8_trim(cells, ' \t"\ufeff'), name).fill_null(False))]
        if not len(rows):
            return table
    return table.filter(~np.isin(np.arange(len(table)), rows))


def without_units(table: pa.Table, notes: list[str]) -> pa.Table:
    """A first row without a number, and with short words above the numbers, holds units."""
    if len(table) <= _GLANCE_ROWS:
        return table
    texts, values = _glance(table, _GLANCE_ROWS + 1)
    is_numeric = (np.isfinite(values) | (texts == ""))[1:].all(axis=0) & np.isfinite(values[1:]).any(axis=0)
    above = [cell for cell in texts[0, is_numeric] if cell]
    units = [cell for cell in above if cell not in _NO_UNIT]
    is_rule = all(map(_RULE.fullmatch, texts[0]))
    # One word in every column, such as "unknown", marks the gaps of a record.
    is_units = len(set(units)) > 1 and all(map(_UNIT.fullmatch, units))
    if not (is_rule or (is_units and np.isnan(values[0]).all())):
        return table
    notes.append(f"Skipped the row below the header, which holds {'a line' if is_rule else 'units'}.")
    return table.slice(1)


def without_totals(table: pa.Table, notes: list[str]) -> pa.Table:
    """Totals stand first, or last but for a few rows such as averages and sources, which go with them."""
    n_rows = len(table)
    if n_rows < 3:
        return table
    for row in range(max(2, n_rows - _FOOTER_ROWS), n_rows):
        if _holds_sums(table.slice(0, row), table.slice(row, 1)):
            what = "row, which holds" if row == n_rows - 1 else f"{n_rows - row} rows, which begin with"
            notes.append(f"Skipped the last {what} totals.")
            return table.slice(0, row)
    if _holds_sums(table.slice(1), table.slice(0, 1)):
        notes.append("Skipped the first row, which holds totals.")
        return table.slice(1)
    return table


def _holds_sums(records: pa.Table, row: pa.Table) -> bool:
    """Whether `row` says Total and holds the sum of a column, or holds a sum that cannot be chance."""
    texts, (totals,) = _glance(row, 1)
    is_labelled = any(_TOTAL.fullmatch(fold(cell)) for cell in texts[0])
    sample = _glance(records, min(len(records), _GLANCE_ROWS))[1]
    # Only a number that dwarfs these few is worth reading a whole column for.
    is_large = np.abs(totals) / 3 > np.nan_to_num(np.abs(sample)).max(axis=0)
    suspects = np.flatnonzero(np.isfinite(totals) if is_labelled else is_large)
    if not is_labelled and 2 * len(suspects) <= np.isfinite(totals).sum():
        return False
    for place in suspects:
        cells = _as_text(pa.concat_tables([records, row]).column(int(place)))
        values = np.nan_to_num(_numbers(pc.utf8_trim_whitespace(cells.fill_null("")))).clip(-1e200, 1e200)
        terms, total = values[:-1], values[-1]
        least_terms, tolerance = (2, 1e-3) if is_labelled else (_LEAST_TERMS, 1e-5)
        if np.count_nonzero(terms) >= least_terms and np.isclose(terms.sum(), total, tolerance, 0):
            return True
    return False


def _glance(table: pa.Table, n_rows: int) -> tuple[np.ndarray, np.ndarray]:
    """The first rows as lower-case texts and as numbers, each (n_rows, n_columns)."""
    columns = table.slice(0, n_rows).columns[:_SEARCHED_COLUMNS]
    cells = pa.concat_arrays([_as_text(column) for column in columns])
    texts = pc.utf8_lower(tidy(cells.fill_null("")))
    shape = (len(columns), n_rows)
    return texts.to_numpy(zero_copy_only=False).reshape(shape).T, _numbers(texts).reshape(shape).T


def _as_text(column: pa.ChunkedArray) -> pa.Array:
    if column.type == pa.float64():  # it was kept as measures
        return pa.array(column.to_numpy(), from_pandas=True).cast(pa.large_string())
    return column.combine_chunks()


def _numbers(texts: pa.Array) -> np.ndarray:
    numerals = Numerals(texts)
    return numerals.read(numerals.evident_mark or ".")
