"""Workbooks, JSON and ARFF."""

import datetime
import io
import json
import re
import zipfile
from collections.abc import Iterator
from typing import IO, Any

import pyarrow as pa

from automl.data.content import Text, end_of_lines, recut
from automl.data.layout import Expectation
from automl.data.limits import check_spread, check_unpacked
from automl.data.names import check_unique, counted, listed, match_columns, quoted
from automl.data.records import Records, columns_of, records_in_grid
from automl.errors import UserError, suggest

_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^<>]{0,200}?\br="([A-Z]{1,3})(\d{1,10})"[^<>/]{0,200}>')
_SPACE = re.compile(r"\s*")
_ARFF_VALUE = r"""(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
_ARFF_ATTRIBUTE = re.compile(rf"@attribute\s+({_ARFF_VALUE}|[^\s{{]+)\s*(.+)", re.IGNORECASE)
_ARFF_CELL = re.compile(rf"(?:^|,)\s*+({_ARFF_VALUE}(?=\s*(?:,|$))|[^,]*)")
_ARFF_SPARSE_CELL = re.compile(rf"(\d+)\s+({_ARFF_VALUE}|[^,]*)")
_ARFF_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}


def read_workbook(content: bytes, sheet: str | None, expected: Expectation) -> Records:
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
    table = records_in_grid([[_spelled(cell) for cell in row] for row in rows], expected)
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


def read_json(text: Text, expected: Expectation) -> Records:
    """JSON Lines, or one array of objects. Nested objects become columns such as `address.city`."""
    names: dict[str, None] = {}
    n_rows = n_cells = 0
    for records in _json_records(text):
        names |= dict.fromkeys(name for record in records for name in record)
        n_rows, n_cells = n_rows + len(records), n_cells + sum(map(len, records))
    if not n_rows:
        raise UserError("It is empty.")
    check_spread(n_rows, len(names), n_cells)

    def columns(records: list[dict[str, Any]]) -> list[pa.Array]:
        return [
            pa.array([_spelled(row.get(name)) or None for row in records], pa.large_string())
            for name in names
        ]

    if len(records) == n_rows:  # one block, which need not be parsed again
        only = columns(records)
        return Records(list(names), len(names), lambda: [only], expected)
    return Records(list(names), len(names), lambda: map(columns, _json_records(text)), expected)


def _json_records(text: Text) -> Iterator[list[dict[str, Any]]]:
    is_array = text.head(2**12).lstrip().startswith(b"[")
    pieces = [b"".join(text.pieces())] if is_array else recut(text.pieces(), end_of_lines)
    rest, lines_above = "", 0
    try:
        for piece in pieces:
            lines = rest + piece.decode()
            values, end = _json_values(lines)
            rest, lines_above = lines[end:], lines_above + lines.count("\n", 0, end)
            if not all(isinstance(value, dict) for value in values):
                raise UserError(
                    'It should hold one object for each row, such as {"age": 31, "city": "Oslo"}.'
                )
            if values:
                yield values
        if rest:
            json.loads(rest)  # fails, with the cause
    except json.JSONDecodeError as error:
        raise UserError(f"It is not valid JSON: {error.msg} (line {lines_above + error.lineno:,}).") from None
    except RecursionError:
        raise UserError("Its JSON is nested too deeply for a table.") from None


def _json_values(lines: str) -> tuple[list[Any], int]:
    """The values that end within these lines, and where the next one starts."""
    decoder = json.JSONDecoder(parse_float=str, parse_int=str, object_pairs_hook=_object)
    values: list[Any] = []
    position = 0
    try:
        while (position := _SPACE.match(lines, position).end()) < len(lines):  # type: ignore[union-attr]
            value, position = decoder.raw_decode(lines, position)
            values += value if isinstance(value, list) else [value]
    except json.JSONDecodeError as error:
        if error.pos < len(lines):
            raise
    return values, position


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


def read_arff(content: bytes, expected: Expectation) -> Records:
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
    columns = columns_of(rows, len(names))
    records = Records(names, len(names), lambda: [columns], expected)
    records.categories = nominal
    return records


def _arff_cells(line: str) -> list[str]:
    cells = _ARFF_CELL.findall(line) if "'" in line or '"' in line else line.split(",")
    return [_unquoted(cell) for cell in cells]


def _unquoted(cell: str) -> str:
    cell = cell.strip()
    if len(cell) > 1 and cell[0] == cell[-1] and cell[0] in "'\"":
        return re.sub(r"\\(.)", lambda escape: _ARFF_ESCAPES.get(escape[1], escape[1]), cell[1:-1])
    return "" if cell == "?" else cell
