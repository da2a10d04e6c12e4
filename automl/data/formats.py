"""Workbooks, Parquet, JSON and ARFF."""

import datetime
import io
import json
import re
import zipfile
from typing import IO, Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from automl.data.layout import Expectation, RawTable, assemble, table_from_rows
from automl.data.limits import check_columns, check_spread, check_unpacked
from automl.data.names import check_unique, counted, listed, match_columns, quoted
from automl.errors import UserError, suggest

_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^<>]{0,200}?\br="([A-Z]{1,3})(\d{1,10})"[^<>/]{0,200}>')
_TEXT_TYPES = (pa.string(), pa.large_string(), pa.binary(), pa.large_binary())
_ARFF_VALUE = r"""(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
_ARFF_ATTRIBUTE = re.compile(rf"@attribute\s+({_ARFF_VALUE}|[^\s{{]+)\s*(.+)", re.IGNORECASE)
_ARFF_CELL = re.compile(rf"(?:^|,)\s*+({_ARFF_VALUE}(?=\s*(?:,|$))|[^,]*)")
_ARFF_SPARSE_CELL = re.compile(rf"(\d+)\s+({_ARFF_VALUE}|[^,]*)")
_ARFF_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}


def read_workbook(content: bytes, sheet: str | None, expected: Expectation) -> RawTable:
    from python_calamine import CalamineError, CalamineWorkbook

    if zipfile.is_zipfile(io.BytesIO(content)):
        _check_workbook_size(content)
    try:
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
        names = workbook.sheet_names
        if sheet is not None and not match_columns([sheet], names):
            raise UserError(f"It has no sheet {sheet!r}. {suggest(sheet, names)}")
        chosen, rows = None, []
        for name in names if sheet is None else match_columns([sheet], names).values():
            cells = workbook.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
            fits = _has_columns(cells, expected.names)
            if fits or (chosen is None and cells):
                chosen, rows = name, cells
            if fits:
                break
    except CalamineError as error:
        raise UserError(f"It is not a readable workbook: {error}.") from None
    table = table_from_rows([[_spelled(cell) for cell in row] for row in rows], expected)
    if sheet is None and len(names) > 1:
        table.notes.insert(0, f"Read the sheet {quoted(chosen)} of {listed(names)}. Override with --sheet.")
    return table


def _has_columns(rows: list[list[Any]], names: tuple[str, ...]) -> bool:
    heads = ([_spelled(cell) for cell in row] for row in rows[:20])
    return len(rows) > 1 and any(len(match_columns(names, head)) == len(names) for head in heads)


def _check_workbook_size(content: bytes) -> None:
    """The reader fills the rectangle up to the farthest cell, however few cells there are."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        check_unpacked(sum(member.file_size for member in archive.infolist()), len(content))
        for name in archive.namelist():
            if name.startswith("xl/worksheets/"):
                with archive.open(name) as stream:
                    check_spread(*_sheet_extent(stream))


def _sheet_extent(stream: IO[bytes]) -> tuple[int, int, int]:
    """Its last row, its last column, and its number of filled cells."""
    n_rows = n_columns = n_filled = 0
    rest = b""
    while block := stream.read(2**22):
        whole, _, rest = (rest[-1000:] + block).rpartition(b">")
        places = _FILLED_CELL.findall(whole + b">")
        n_rows = max([n_rows, *map(int, {row for _, row in places})])
        n_columns = max([n_columns, *map(_column_number, {letters for letters, _ in places})])
        n_filled += len(places)
    return n_rows, n_columns, n_filled


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))


def _spelled(cell: Any) -> str:
    """A typed cell as a CSV file would hold it."""
    if isinstance(cell, str):
        return cell
    if isinstance(cell, float):
        return f"{cell:.0f}" if cell.is_integer() and abs(cell) < 1e16 else repr(cell)
    if isinstance(cell, datetime.timedelta):
        return _spelled(cell.total_seconds())
    if isinstance(cell, list | dict):
        return json.dumps(cell, ensure_ascii=False)
    return "" if cell is None else str(cell)


def read_parquet(content: bytes) -> RawTable:
    from pyarrow.parquet import ParquetFile

    file = ParquetFile(pa.BufferReader(content))
    metadata, schema = file.metadata, file.schema_arrow
    check_columns(metadata.num_columns)
    check_unique(schema.names)
    stored = sum(metadata.row_group(number).total_byte_size for number in range(metadata.num_row_groups))
    check_unpacked(max(stored, 2 * metadata.num_rows * metadata.num_columns), len(content))  # as "0," in CSV
    # A text is stored once however many rows repeat it, so measure texts before they are spelled out.
    texts = [field.name for field in schema if field.type in _TEXT_TYPES]
    table = ParquetFile(pa.BufferReader(content), read_dictionary=texts).read()
    chunks = [
        chunk for column in table.columns if pa.types.is_dictionary(column.type) for chunk in column.chunks
    ]
    lengths = [
        pc.binary_length(c.dictionary).take(c.indices) for c in chunks if c.dictionary.type in _TEXT_TYPES
    ]
    check_unpacked(sum(pc.sum(each, min_count=0).as_py() for each in lengths), len(content))
    return RawTable(_frame_from_arrow(table.cast(schema)), [])


def _frame_from_arrow(table: pa.Table) -> pd.DataFrame:
    """An index that pandas saved under a name is a column; a nameless one is none."""
    table = table.select([name for name in table.column_names if not name.startswith("__index_level_")])
    # Floats would round whole numbers above 2^53.
    nullable = [
        name for name in table.column_names if table[name].null_count and table[name].type == pa.int64()
    ]
    frame = table.to_pandas(ignore_metadata=True, split_blocks=True)
    for name in nullable:
        frame[name] = table[name].to_pandas(types_mapper={pa.int64(): pd.Int64Dtype()}.get)
    return frame


def read_json(content: bytes, expected: Expectation) -> RawTable:
    """JSON Lines, or one array of objects. Nested objects become columns such as `address.city`."""
    text, decoder = (
        content.decode(),
        json.JSONDecoder(parse_float=str, parse_int=str, object_pairs_hook=_object),
    )
    records, position, space = [], 0, re.compile(r"\s*")
    try:
        while (position := space.match(text, position).end()) < len(text):  # type: ignore[union-attr]
            value, position = decoder.raw_decode(text, position)
            records += value if isinstance(value, list) else [value]
    except json.JSONDecodeError as error:
        raise UserError(f"It is not valid JSON: {error.msg} (line {error.lineno:,}).") from None
    except RecursionError:
        raise UserError("Its JSON is nested too deeply for a table.") from None
    if not all(isinstance(record, dict) for record in records):
        raise UserError('It should hold one object for each row, such as {"age": 31, "city": "Oslo"}.')
    if not records:
        raise UserError("It is empty.")
    names = list(dict.fromkeys(name for record in records for name in record))
    check_spread(len(records), len(names), sum(map(len, records)))
    columns = [
        pa.array([_spelled(row.get(name)) or None for row in records], pa.large_string()) for name in names
    ]
    return assemble(names, columns, 0, expected)


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    flat: list[tuple[str, Any]] = []
    for name, value in pairs:
        flat += (
            [(f"{name}.{key}", inner) for key, inner in value.items()]
            if isinstance(value, dict)
            else [(name, value)]
        )
    record = dict(flat)
    if len(record) < len(flat):
        check_unique(name for name, _ in flat)
    return record


def read_arff(content: bytes, expected: Expectation) -> RawTable:
    numbered = enumerate(map(str.strip, io.StringIO(content.decode(), newline=None)), 1)
    lines = ((number, line) for number, line in numbered if line and not line.startswith("%"))
    names, zeros, nominal = [], [], []
    for _, line in lines:
        if line.lower().startswith("@data"):
            break
        if attribute := _ARFF_ATTRIBUTE.fullmatch(line):
            names.append(_unquoted(attribute[1]))
            is_nominal = attribute[2].startswith("{")
            zeros.append(_arff_cells(attribute[2].strip("{} "))[0] if is_nominal else "0")
            nominal += [names[-1].strip()] * is_nominal
    body = list(lines)
    check_spread(len(body), len(names), sum(line.count(",") + 1 for _, line in body))
    rows = []
    for number, line in body:
        if line.startswith("{"):  # a sparse row leaves out its zeros
            cells = dict(enumerate(zeros))
            cells |= {int(place): _unquoted(cell) for place, cell in _ARFF_SPARSE_CELL.findall(line[1:-1])}
            rows.append(list(cells.values()))
        else:
            rows.append(_arff_cells(line))
        if len(rows[-1]) != len(names):
            raise UserError(
                f"Line {number:,} has {counted(len(rows[-1]), 'value')} for {len(names):,} attributes."
            )
    columns = [
        pa.array([row[place] or None for row in rows], pa.large_string()) for place in range(len(names))
    ]
    table = assemble(names, columns, 0, expected)
    for name in nominal:
        table.frame[name] = table.frame[name].astype("category")
    return table


def _arff_cells(line: str) -> list[str]:
    cells = _ARFF_CELL.findall(line) if "'" in line or '"' in line else line.split(",")
    return [_unquoted(cell) for cell in cells]


def _unquoted(cell: str) -> str:
    cell = cell.strip()
    if len(cell) > 1 and cell[0] == cell[-1] and cell[0] in "'\"":
        return re.sub(r"\\(.)", lambda escape: _ARFF_ESCAPES.get(escape[1], escape[1]), cell[1:-1])
    return "" if cell == "?" else cell
