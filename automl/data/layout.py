"""Finding the table in a grid of text: its header, or the names of its columns without one."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from automl.data.names import counted, listed, match_columns, numbered
from automl.errors import UserError

HEAD_ROWS = 100
_NUMBER = re.compile(r"[+-]?[\d.,]*\d(e[+-]?\d+)?", re.IGNORECASE)
_NUMBERED = re.compile(r"column\d+")


@dataclass(frozen=True)
class Expectation:
    """What is known of a file before it is read."""

    header: str | None = None
    names: tuple[str, ...] = ()  # columns that it should have
    layout: tuple[str, ...] | None = None  # at prediction: the training file's columns but the target


def find_header(head: Sequence[Sequence[str]], expected: Expectation) -> tuple[int, bool]:
    """The first row of the table among the first rows of a file, and whether it holds names."""
    rows = [[cell.strip() for cell in row] for row in head]
    if not any(map(any, rows)):
        raise UserError("It is empty.")
    if expected.layout is not None:
        for number, row in enumerate(rows):
            if len(match_columns(expected.names, row)) == len(expected.names):
                return number, True
    if expected.header is not None and expected.header.lower() != "none":
        if not expected.header.isdecimal() or not 1 <= int(expected.header) <= len(rows):
            raise UserError(f"--header takes none or a row from 1 to {len(rows)}, not {expected.header!r}.")
        return int(expected.header) - 1, True
    start = _skip_titles(rows, expected.names)
    wants_numbered = bool(expected.names) and all(map(_NUMBERED.fullmatch, expected.names))
    is_named = bool(match_columns(expected.names, rows[start]))
    if wants_numbered and not is_named and (expected.layout is not None or _looks_like_data(rows[start:])):
        return start, False
    if expected.header is not None:
        return start, False
    if _looks_like_data(rows[start:]) and not (is_named and not _names_recur(rows[start:], expected.names)):
        if expected.layout is not None:
            raise UserError(
                f"Row {start + 1} looks like data, not column names. Add a header, or pass --header none "
                f"if its columns are {listed(expected.layout)} in that order."
            )
        names = numbered(len(rows[start]))
        raise UserError(
            f"Row {start + 1} looks like data, not column names. If the file has no header, "
            f"pass --header none and call the columns {names[0]} to {names[-1]}; "
            f"otherwise pass --header {start + 1}."
        )
    return start, True


def _skip_titles(rows: list[list[str]], names: tuple[str, ...]) -> int:
    filled = [{place for place, cell in enumerate(row) if cell} for row in rows]
    numbers = [number for number, places in enumerate(filled) if places]
    used = set().union(*(filled[number] for number in numbers[len(numbers) // 2 :]))
    needed = used - {min(used)} or used  # an index column has no name
    wide = [
        number for number in numbers if needed <= filled[number] or 2 * len(filled[number] & used) > len(used)
    ]
    if not wide:
        return numbers[0]
    # Lines such as "Exported, 2024-05-01" stand above a full row of names.
    is_full = needed <= filled[wide[0]]
    for number in [] if is_full and match_columns(names, rows[wide[0]]) else wide[1:10]:
        is_names = needed <= filled[number] and not any(map(_NUMBER.fullmatch, rows[number]))
        has_numbers_below = any(map(_NUMBER.fullmatch, rows[min(number + 1, len(rows) - 1)]))
        follows_gap, follows_pairs = not filled[number - 1], max(map(len, filled[:number])) <= 2
        signs = (follows_gap, follows_pairs and has_numbers_below, not is_full)
        if is_names and sum(signs) >= 2:
            return number
    # A sparse first row of a file without a header is no title.
    return min(
        [wide[0], *(n for n in numbers if n < wide[0] and _is_sparse_data(rows[n], len(rows[wide[0]])))]
    )


def _is_sparse_data(row: list[str], width: int) -> bool:
    return (
        len(row) == width and all(_NUMBER.fullmatch(cell) for cell in row if cell) and sum(map(bool, row)) > 1
    )


def _looks_like_data(rows: list[list[str]]) -> bool:
    first, body = rows[0], rows[1:30]
    if (
        len(first) > 2
        and [cell for cell in first if cell][:3] == ["0", "1", "2"]
        and len(set(first)) == len(first)
    ):
        return False  # the names that pandas gives an array's columns
    columns = [[row[place] for row in body if place < len(row) and row[place]] for place in range(len(first))]
    pairs = [(name, cells) for name, cells in zip(first, columns, strict=True) if name and cells]
    over_numbers = [
        name for name, cells in pairs if 2 * sum(bool(_NUMBER.fullmatch(c)) for c in cells) > len(cells)
    ]
    if over_numbers:
        return all(_NUMBER.fullmatch(name) or name in ("?", "NA") for name in over_numbers)
    return 2 * sum(name in cells for name, cells in pairs) > len(pairs)


def _names_recur(rows: list[list[str]], names: tuple[str, ...]) -> bool:
    places = [rows[0].index(name) for name in match_columns(names, rows[0]).values()]
    return any(
        place < len(row) and row[place].strip() == rows[0][place] for place in places for row in rows[1:]
    )


def positional_names(n_columns: int, expected: Expectation) -> list[str]:
    layout = expected.layout
    # Only numbered names tell where the target stood.
    if layout is None or (n_columns == len(layout) + 1 and all(map(_NUMBERED.fullmatch, layout))):
        return numbered(n_columns)
    if n_columns != len(layout):
        raise UserError(
            f"It has no header and {counted(n_columns, 'column')}. "
            f"The training file had {len(layout)} beside the target."
        )
    return list(layout)
