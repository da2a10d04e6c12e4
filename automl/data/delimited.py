"""CSV and its relatives."""

import codecs
import csv
import io
import math
import re
from collections import Counter
from collections.abc import Iterable
from itertools import islice

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from automl.data.layout import HEAD_ROWS, Expectation, RawTable, assemble, find_header, table_from_rows
from automl.data.limits import MAX_CELL_BYTES, check_cell, check_columns
from automl.data.names import counted, match_columns
from automl.errors import UserError

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_SEPARATORS = ["\t", ";", ",", "|"]  # the first wins a tie
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";", "pipe": "|"}
_NO_SEPARATOR = "\x1f"
_SNIFFED_LINES = 40
_SNIFFED_CHARACTERS = 100_000
_HEAD_BYTES = 2**24


def to_utf8(content: bytes, encoding: str | None) -> bytes:
    if encoding is None and content.isascii():
        return content
    if encoding is None:
        from charset_normalizer import from_bytes

        # Its ranking can prefer Windows-1252 for valid UTF-8, so take the first of ours that decodes.
        found = from_bytes(content, cp_isolation=_ENCODINGS, threshold=math.inf, preemptive_behaviour=False)
        encoding = min((match.encoding for match in found), key=_ENCODINGS.index, default=None)
        if encoding is None:
            raise UserError(
                "It is not text in UTF-8, UTF-16 or Windows-1252. Name its encoding with --encoding."
            )
    try:
        content = content.decode(encoding).encode()
    except LookupError:
        raise UserError(f"--encoding {encoding!r} is not known. Try utf-8, cp1252 or shift_jis.") from None
    except UnicodeError as error:
        raise UserError(f"It is not {encoding} text: {error}. Check --encoding.") from None
    return content.removeprefix(codecs.BOM_UTF8)


def read_delimited(content: bytes, separator: str | None, expected: Expectation) -> RawTable:
    """`content` is UTF-8."""
    if hint := re.match(rb'"?sep=(.)"?\r?\n', content):  # Excel's own first line
        content, separator = content[hint.end() :], separator or hint[1].decode()
    content = content.removesuffix(b"\x1a")  # DOS's end of file, which `copy a+b` still writes
    head_text = content[:_HEAD_BYTES].decode(errors="ignore")
    if "\0" in head_text[:100]:
        raise UserError(
            "It is not a table in a known format. If it is text, name its encoding with --encoding."
        )
    lines = list(islice(io.StringIO(head_text, newline=""), 20 * HEAD_ROWS))
    separator = _given_separator(separator) if separator else _find_separator(lines, expected)
    check_columns(max((line.count(separator) for line in lines[:HEAD_ROWS] if '"' not in line), default=0))
    head, ends = _parse(lines, separator, HEAD_ROWS)
    start, has_header = find_header(head, expected)
    widths = Counter(len(row) for row in head[start + has_header :] if any(map(str.strip, row)))
    width = widths.most_common(1)[0][0] if widths else len(head[start])
    check_columns(width)
    header = head[start] if has_header else None
    if header is not None:
        _check_header_fits(header, head[start + 1 :], width)
    if separator == " " or any(
        f'{separator} "' in line for line in lines
    ):  # Arrow takes these quotes as text
        rows = _parse(io.StringIO(content.decode(), newline=""), separator)[0]
        for number, row in enumerate(rows[start + has_header :], start + has_header + 1):
            if len(row) != width and any(map(str.strip, row)):
                raise _ragged(number, len(row), width)
        return table_from_rows([row[:width] for row in rows], expected)
    n_lines = [0, *ends][start + has_header]
    offset = sum(len(line.encode()) for line in lines[:n_lines])
    columns = _read_body(content, offset, separator, width, n_lines)
    return assemble(header, columns, sum(map(any, head[:start])), expected)


def _given_separator(separator: str) -> str:
    separator = _SEPARATOR_NAMES.get(separator.lower(), separator)
    if len(separator) != 1 or not separator.isascii() or separator in '"\r\n':
        raise UserError(f"--separator takes one character, tab or space, not {separator!r}.")
    return separator


def _find_separator(lines: list[str], expected: Expectation) -> str:
    from clevercsv.consistency import ConsistencyDetector
    from clevercsv.dialect import SimpleDialect

    if expected.layout is not None and expected.names == tuple(map(str.strip, lines[:1])):
        return _NO_SEPARATOR  # the one column that the predictor needs, whose cells may hold commas
    sample = "\n".join(line.rstrip("\r\n") for line in lines[:_SNIFFED_LINES])
    # Only a separator that sets off the columns we came for can be the right one.
    fitting = [each for each in _SEPARATORS if _sets_off(expected.names, lines[:_SNIFFED_LINES], each)]
    dialects = [SimpleDialect(separator, '"', "") for separator in fitting or _SEPARATORS]
    scores = ConsistencyDetector().compute_consistency_scores(
        sample[:_SNIFFED_CHARACTERS].replace("\0", ""), dialects
    )
    return str(max(dialects, key=lambda dialect: scores[dialect].Q or 0).delimiter)


def _sets_off(names: tuple[str, ...], lines: list[str], separator: str) -> bool:
    rows = (line[:_SNIFFED_CHARACTERS].replace('"', "").strip("\r\n").split(separator) for line in lines)
    return any(len(row) > 1 and len(match_columns(names, row)) == len(names) > 0 for row in rows)


def _parse(
    lines: Iterable[str], separator: str, n_rows: int | None = None
) -> tuple[list[list[str]], list[int]]:
    """Rows, and the line on which each ends."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_BYTES))
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows, ends = [], []
    try:
        for row in islice(reader, n_rows):
            rows.append(row)
            ends.append(reader.line_num)
    except csv.Error:
        check_cell(MAX_CELL_BYTES + 1, f"line {reader.line_num:,}")
    return rows, ends


def _check_header_fits(header: list[str], body: list[list[str]], width: int) -> None:
    has_nameless_cells = any(cell.strip() for row in body if len(row) == width for cell in row[len(header) :])
    if has_nameless_cells or any(name.strip() for name in header[width:]):
        raise UserError(
            f"Its header has {counted(len(header), 'name')}, but its rows have {counted(width, 'cell')}. "
            "Name every column, or check --separator and --header."
        )


def _ragged(line: int, n_cells: int, width: int) -> UserError:
    return UserError(
        f"Row {line:,} has {counted(n_cells, 'cell')} where the others have {width:,}. "
        "Put quotes around a cell that holds the separator, or check --separator."
    )


def _read_body(content: bytes, offset: int, separator: str, width: int, lines_above: int) -> list[pa.Array]:
    if offset >= len(content):
        return [pa.array([], pa.large_string())] * width
    ragged = []

    def skip_if_blank(row: pyarrow.csv.InvalidRow) -> str:
        if not row.text.replace(separator, "").strip():
            return "skip"
        ragged.append(_ragged(lines_above + (row.number or 0), row.actual_columns, width))
        return "error"

    names = [str(place) for place in range(width)]
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(pa.py_buffer(content)[offset:]),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=_HEAD_BYTES),
            pyarrow.csv.ParseOptions(
                delimiter=separator,
                newlines_in_values=True,
                ignore_empty_lines=width > 1,
                invalid_row_handler=skip_if_blank,
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.large_string()),
                null_values=[""],
                strings_can_be_null=True,
            ),
        )
    except pa.ArrowInvalid as error:
        if ragged:
            raise ragged[0] from None
        if "straddl" in str(error):
            raise UserError(
                f"A row is longer than {_HEAD_BYTES:,} bytes, the limit. Is a quote left open?"
            ) from None
        raise
    last = table.columns[-1][-1].as_py() if len(table) else None
    if last and re.search("[\r\n]", last) and not content[-100:].rstrip().endswith(b'"'):
        raise UserError(
            f"A quote in row {lines_above + len(table):,} is never closed, and swallows the rows below."
        )
    if content.find(b'"', offset) >= 0 and any(
        pc.any(pc.match_substring(column, "\n")).as_py() for column in table.columns
    ):
        _check_quotes(content[offset:], separator, lines_above)
    return table.columns


def _check_quotes(body: bytes, separator: str, lines_above: int) -> None:
    """A stray quote at the start of a cell joins all rows up to the next quote into one."""
    lines = io.TextIOWrapper(io.BytesIO(body), "utf-8", newline="")
    reader = csv.reader(lines, delimiter=separator, strict=True)
    while True:
        first = reader.line_num + 1
        try:
            if next(reader, None) is None:
                return
        except csv.Error as error:
            if reader.line_num > first and "expected after" in str(error):
                raise UserError(
                    f"A quote in line {lines_above + first:,} swallows the rows down to line "
                    f"{lines_above + reader.line_num:,}. Remove it, or write it as two quotes within quotes."
                ) from None
