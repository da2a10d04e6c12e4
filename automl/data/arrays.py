"""Any pandas column as an Arrow array of numbers, booleans, times or text."""

import unicodedata

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from automl.data.names import quoted
from automl.data.numbers import matches
from automl.errors import UserError

NUMBER_TYPES = (pa.types.is_integer, pa.types.is_floating, pa.types.is_boolean, pa.types.is_duration)
_PLAIN_OBJECTS = ("string", "floating", "boolean", "empty")


def as_arrow(series: pd.Series) -> pa.Array:
    if pd.api.types.is_complex_dtype(series.dtype):
        raise UserError(f"Complex data not supported: column {quoted(series.name)} holds complex numbers.")
    if isinstance(series.dtype, pd.CategoricalDtype):
        codes = series.cat.codes.to_numpy()
        return as_arrow(pd.Series(series.cat.categories)).take(pa.array(codes, mask=codes < 0))
    if isinstance(series.dtype, pd.SparseDtype):
        series = series.sparse.to_dense()
    if isinstance(series.dtype, pd.PeriodDtype | pd.IntervalDtype):
        series = series.astype(object)
    if series.dtype == object and pd.api.types.infer_dtype(series) not in _PLAIN_OBJECTS:
        return _spelled(series.where(series.notna(), None).tolist())
    array = pa.array(series, from_pandas=True)
    array = array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array
    if pa.types.is_dictionary(array.type):
        array = array.dictionary_decode()
    if pa.types.is_float16(array.type) or pa.types.is_decimal(array.type):
        return array.cast(pa.float64())
    if pa.types.is_timestamp(array.type) or any(check(array.type) for check in NUMBER_TYPES):
        return array
    is_text = pa.types.is_string(array.type) or pa.types.is_large_string(array.type)
    return array.cast(pa.large_string()) if is_text else _spelled(array.to_pylist())


def _spelled(cells: list[object]) -> pa.Array:
    decoded = (cell.decode(errors="backslashreplace") if isinstance(cell, bytes) else cell for cell in cells)
    return pa.array([None if cell is None else str(cell) for cell in decoded], pa.large_string())


def tidy(texts: pa.Array) -> pa.Array:
    """Without padding, doubled spaces or differences of Unicode form. Gaps stay gaps."""
    if not pc.all(pc.string_is_ascii(texts), min_count=0).as_py():
        texts = pa.array(
            [text and unicodedata.normalize("NFKC", text) for text in texts.to_pylist()], texts.type
        )
        texts = pc.replace_substring_regex(texts, r"[\x{200B}\x{FEFF}]", "")
    if matches(texts, r"\s\s|[\t\r\n\x00]").any():
        texts = pc.replace_substring_regex(texts, r"[\s\x00]+", " ")
    return pc.utf8_trim_whitespace(texts)
