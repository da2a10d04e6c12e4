"""Columns of plain fractions in a large text file, kept as numbers: their text takes twice the memory."""

from collections.abc import Callable, Iterator

import numpy as np
import pyarrow as pa

from automl.data.blocks import GrowingColumn
from automl.data.numbers import cast_plain, could_all_be_grouped, has_leading_zeros

_LEAST_BYTES = 2**22  # of the first block
_GLANCE_ROWS = 20


def join_measuring(tables: Callable[[], Iterator[pa.Table]], candidates: set[str]) -> pa.Table:
    """The blocks as one table, in which a candidate is float64 if its text tells no more than that."""
    columns: dict[str, GrowingColumn] = {}
    measured, spoilt = set[str](), set[str]()
    for table in tables():
        if not columns:
            if table.nbytes >= _LEAST_BYTES:
                measured = {name for name in candidates if _holds_fractions(table[name])}
            columns = {
                name: GrowingColumn(pa.float64() if name in measured else pa.large_string())
                for name in table.column_names
            }
        for name, block in zip(columns, table.columns, strict=True):
            if name in measured and name not in spoilt and (block := _as_measures(block)) is None:
                spoilt.add(name)
                columns[name] = GrowingColumn(pa.large_string())
            if name not in spoilt:
                columns[name].extend(block)
    for table in tables() if spoilt else ():
        for name in spoilt:
            columns[name].extend(table[name])
    return pa.table({name: column.joined() for name, column in columns.items()})


def _holds_fractions(texts: pa.ChunkedArray) -> bool:
    """Whether the column leaves no doubt that a point marks its decimals."""
    glance = texts[:_GLANCE_ROWS].combine_chunks()
    values = cast_plain(glance)
    if values is None or could_all_be_grouped(glance):
        return False
    return bool(2 * np.count_nonzero(np.floor(values) < values) > len(values))


def _as_measures(texts: pa.ChunkedArray) -> pa.ChunkedArray | None:
    """None if a cell is a word, such as nan, or may be a code."""
    values = cast_plain(texts)
    if values is None or np.count_nonzero(np.abs(values) < 2**53) < len(texts) - texts.null_count:
        return None
    is_whole = np.floor(values) == values
    if is_whole.any() and has_leading_zeros(texts.filter(is_whole)):
        return None
    return pa.chunked_array([values])
