"""CSV and its relatives: finding the separator and the header."""

import io
import re
from collections import Counter
from itertools import islice

from automl.data.content import Text
from automl.data.delimited_body import END_OF_FILE, Body, parse_lines
from automl.data.layout import HEAD_ROWS, Expectation, find_header
from automl.data.limits import check_columns
from automl.data.names import counted, match_columns
from automl.data.records import Records
from automl.errors import UserError

_SEPARATORS = ["\t", ";", ",", "|"]  # the first wins a tie
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";", "pipe": "|"}
_NO_SEPARATOR = "\x1f"
_SNIFFED_LINES = 40
_SNIFFED_CHARACTERS = 100_000


def read_delimited(text: Text, start_of_text: bytes, separator: str | None, expected: Expectation) -> Records:
    offset = 0
    if hint := re.match(rb'"?sep=(.)"?\r?\n', start_of_text):  # Excel's own first line
        offset, separator = hint.end(), separator or hint[1].decode()
    head_text = start_of_text[offset:].removesuffix(END_OF_FILE).decode(errors="ignore")
    if "\0" in head_text[:100]:
        raise UserError(
            "It is not a table in a known format. If it is text, name its encoding with --encoding."
        )
    lines = list(islice(io.StringIO(head_text, newline=""), 20 * HEAD_ROWS))
    separator = _given_separator(separator) if separator else _find_separator(lines, expected)
    check_columns(max((line.count(separator) for line in lines[:HEAD_ROWS] if '"' not in line), default=0))
    head, ends = _parse_head(lines, separator)
    start, has_header = find_header(head, expected)
    widths = Counter(len(row) for row in head[start + has_header :] if any(map(str.strip, row)))
    width = widths.most_common(1)[0][0] if widths else len(head[start])
    check_columns(width)
    header = head[start] if has_header else None
    if header is not None:
        _check_header_fits(header, head[start + 1 :], width)
    n_lines = [0, *ends][start + has_header]
    offset += sum(len(line.encode()) for line in lines[:n_lines])
    body = Body(text, offset, separator, width, n_lines, keeps_blanks=expected.layout is None or width == 1)
    # Arrow takes a quote that follows a space as text.
    is_padded = separator == " " or any(f'{separator} "' in line for line in lines)
    return Records(
        header, width, body.read_padded if is_padded else body.read, expected, sum(map(any, head[:start]))
    )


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


def _parse_head(lines: list[str], separator: str) -> tuple[list[list[str]], list[int]]:
    """Rows, and the line on which each ends."""
    parsed = list(islice(parse_lines(lines, separator), HEAD_ROWS))
    return [row for row, _ in parsed], [end for _, end in parsed]


def _check_header_fits(header: list[str], body: list[list[str]], width: int) -> None:
    has_nameless_cells = any(cell.strip() for row in body if len(row) == width for cell in row[len(header) :])
    if has_nameless_cells or any(name.strip() for name in header[width:]):
        raise UserError(
            f"Its header has {counted(len(header), 'name')}, but its rows have {counted(width, 'cell')}. "
            "Name every column, or check --separator and --header."
        )
