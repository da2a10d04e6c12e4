"""The rows of a delimited file whose separator and header are known, read in blocks."""

import codecs
import csv
import io
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from automl.data import content
from automl.data.content import Text, end_of_lines, recut
from automl.data.limits import MAX_CELL_BYTES, check_cell
from automl.data.names import counted
from automl.data.records import columns_of
from automl.errors import UserError

HEAD_BYTES = 2**24  # also the longest row
END_OF_FILE = b"\x1a"  # DOS's, which `copy a+b` still writes
_COLUMNS_PER_PIECE = 500  # a wider table is read in larger pieces, as each column of each has its cost
_MOST_PIECES = 8
_PARSING_THREADS = 2


def parse_lines(
    lines: Iterable[str], separator: str, lines_above: int = 0
) -> Iterator[tuple[list[str], int]]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_BYTES))
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        for row in reader:
            yield row, lines_above + reader.line_num
    except csv.Error:
        check_cell(MAX_CELL_BYTES + 1, f"line {lines_above + reader.line_num:,}")


def _ragged(line: int, n_cells: int, width: int) -> UserError:
    return UserError(
        f"Row {line:,} has {counted(n_cells, 'cell')} where the others have {width:,}. "
        "Put quotes around a cell that holds the separator, or check --separator."
    )


@dataclass(frozen=True)
class _Parsed:
    piece: bytes
    table: pa.Table | None  # None if the last of `invalid` has cells
    invalid: list[pyarrow.csv.InvalidRow]  # rows of another length


@dataclass(frozen=True)
class Body:
    """The rows below the header."""

    text: Text
    offset: int
    separator: str
    width: int
    lines_above: int
    keeps_blanks: bool  # whether `read_padded` gives a blank line as an empty row

    def read(self) -> Iterator[list[pa.Array]]:
        rows_above = self.lines_above
        for number, parsed in enumerate(self._parse_ahead()):
            piece, table, invalid = parsed.piece, parsed.table, parsed.invalid
            if table is None:
                raise _ragged(rows_above + (invalid[-1].number or 0), invalid[-1].actual_columns, self.width)
            rows_above += len(table) + len(invalid)
            if b'"' in piece and any(
                pc.any(pc.match_substring_regex(c, "[\r\n]")).as_py() for c in table.columns
            ):
                if self._end_of_rows(piece + b"\n") <= len(piece):
                    raise UserError(
                        f"A quote in row {rows_above:,} is never closed, and swallows the rows below."
                    )
                if joined := _find_joined_lines(piece, self.separator):
                    raise self._swallowing(number, *joined)
            yield table.columns

    def read_padded(self) -> Iterator[list[pa.Array]]:
        lines = (
            line for piece in self._pieces(end_of_lines) for line in io.StringIO(piece.decode(), newline="")
        )
        rows, n_bytes = [], 0
        for number, (row, _) in enumerate(
            parse_lines(lines, self.separator, self.lines_above), self.lines_above + 1
        ):
            if len(row) != self.width and any(map(str.strip, row)):
                raise _ragged(number, len(row), self.width)
            if len(row) == self.width or self.keeps_blanks:
                rows.append(row)
                n_bytes += sum(map(len, row)) + 8 * self.width
            if n_bytes >= content.PIECE_BYTES:
                yield columns_of(rows, self.width)
                rows, n_bytes = [], 0
        yield columns_of(rows, self.width)

    def _pieces(self, find_end: Callable[[bytes], int]) -> Iterator[bytes]:
        def end_within_limit(data: bytes) -> int:
            if len(data) - (end := find_end(data)) > HEAD_BYTES:
                raise UserError(
                    f"A row is longer than {HEAD_BYTES:,} bytes, the limit. Is a quote left open?"
                )
            return end

        n_bytes = content.PIECE_BYTES * min(self.width // _COLUMNS_PER_PIECE + 1, _MOST_PIECES)
        pieces = recut(self.text.pieces(n_bytes, self.offset), end_within_limit)
        return filter(None, (piece.removesuffix(END_OF_FILE) for piece in pieces))

    def _end_of_rows(self, data: bytes) -> int:
        end = end_of_lines(data)
        return self._whole_rows.match(data, 0, end).end() if b'"' in data else end  # type: ignore[union-attr]

    @cached_property
    def _whole_rows(self) -> re.Pattern[bytes]:
        """As in Arrow, a quote counts only at the start of a cell."""
        within = rf"[^{re.escape(self.separator)}\r\n]"
        quoted = rf'(?<!{within})"[^"]*+(?:""[^"]*+)*+"'
        return re.compile(rf'(?:(?:[^"\r\n]++|{quoted}|(?<={within})")*+[\r\n])*+'.encode())

    def _parse_ahead(self) -> Iterator[_Parsed]:
        with ThreadPoolExecutor(_PARSING_THREADS) as threads:
            pending: deque[Future[_Parsed]] = deque()
            for number, piece in enumerate(self._pieces(self._end_of_rows)):
                if number and piece.startswith(codecs.BOM_UTF8):
                    piece = codecs.BOM_UTF8 + piece  # Arrow drops one
                pending.append(threads.submit(self._parse, piece))
                if len(pending) > _PARSING_THREADS:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()

    def _parse(self, piece: bytes) -> _Parsed:
        invalid: list[pyarrow.csv.InvalidRow] = []

        def skip_if_blank(row: pyarrow.csv.InvalidRow) -> str:
            invalid.append(row)
            return "error" if row.text.replace(self.separator, "").strip() else "skip"

        names = [str(place) for place in range(self.width)]
        try:
            table = pyarrow.csv.read_csv(
                pa.BufferReader(piece),
                pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(piece) + 1),
                pyarrow.csv.ParseOptions(
                    delimiter=self.separator,
                    newlines_in_values=True,
                    ignore_empty_lines=self.width > 1,
                    invalid_row_handler=skip_if_blank,
                ),
                pyarrow.csv.ConvertOptions(
                    column_types=dict.fromkeys(names, pa.large_string()),
                    null_values=[""],
                    strings_can_be_null=True,
                    check_utf8=False,
                ),
            )
        except pa.ArrowInvalid:
            if not invalid:
                raise
            table = None
        return _Parsed(piece, table, invalid)

    def _swallowing(self, n_pieces_above: int, first: int, last: int) -> UserError:
        pieces = islice(self._pieces(self._end_of_rows), n_pieces_above)
        above = self.lines_above + sum(len(piece.splitlines()) for piece in pieces)
        return UserError(
            f"A quote in line {above + first:,} swallows the rows down to line {above + last:,}. "
            "Remove it, or write it as two quotes within quotes."
        )


def _find_joined_lines(piece: bytes, separator: str) -> tuple[int, int] | None:
    """A stray quote at the start of a cell joins all rows up to the next quote into one."""
    lines = io.TextIOWrapper(io.BytesIO(piece), "utf-8", newline="")
    reader = csv.reader(lines, delimiter=separator, strict=True)
    while True:
        first = reader.line_num + 1
        try:
            if next(reader, None) is None:
                return None
        except csv.Error as error:
            if reader.line_num > first and "expected after" in str(error):
                return first, reader.line_num
