"""A column as numbers or as moments, once its decimal mark or the order of its dates is settled."""

from dataclasses import dataclass

import numpy as np

from automl.data.cells import POINTED, Cells
from automl.data.dates import Order, seconds_from_serials
from automl.data.names import quoted
from automl.data.numbers import Mark
from automl.errors import UserError


@dataclass(frozen=True)
class Reading:
    values: np.ndarray  # (n_rows,) float64; NaN where missing or unreadable
    unreadable: np.ndarray  # positions of the filled cells that gave no value
    style: str | None = None  # the decimal mark or the date order, where the text showed one


def spread_reading(cells: Cells, per_spelling: np.ndarray, style: str | None = None) -> Reading:
    unreadable = np.isnan(per_spelling) & ~cells.means_no_number
    return Reading(cells.spread(per_spelling), np.flatnonzero(cells.spread(unreadable, False)), style)


def read_numbers(cells: Cells, trained: Mark | None = None, is_small: bool = False) -> Reading:
    """The training rows settle what this table leaves open: by their mark, or by holding no thousands."""
    if (values := cells.plain_numbers) is not None:
        reading = Reading(values, np.empty(0, np.int64))
    else:
        mark = _decimal_mark(cells, trained, is_small)
        reading = spread_reading(cells, cells.numerals.read(mark or "."), mark)
    if len(cells.table.missing_numbers):
        values = np.where(np.isin(reading.values, cells.table.missing_numbers), np.nan, reading.values)
        return Reading(values, reading.unreadable, reading.style)
    return reading


def _decimal_mark(cells: Cells, trained: Mark | None, is_small: bool) -> Mark | None:
    numerals = cells.evidence.numerals
    example = numerals.ambiguous(",")
    if mark := numerals.evident_mark:
        return mark
    if example is None and cells.table.frame.attrs.get(POINTED):  # unless its numbers were typed as text
        return None if is_small or cells.table.evident_mark != "," else ","
    if mark := cells.table.conventions.decimal:
        return mark
    if example is None and numerals.ambiguous(".") is None:
        return None
    if is_small:
        return "." if example is None else ","
    if mark := cells.table.evident_mark or trained:
        return mark
    if example is None and numerals.dots_group:
        return ","
    if example is None or numerals.has_bare_hundreds:
        return "."
    raise UserError(
        f"In column {quoted(cells.name)}, the comma in {quoted(example)} may mark decimals or thousands. "
        "Pass --decimal , for decimals or --decimal . for thousands, or write the numbers as 1234.5."
    )


def read_seconds(cells: Cells, trained: Order | None = None) -> Reading:
    """Seconds since 1970 in UTC, or since midnight. `trained` is the order of the training rows."""
    if cells.is_moment and cells.plain_numbers is not None:
        return Reading(cells.plain_numbers, np.empty(0, np.int64))
    evidence = cells.evidence.moments
    order = evidence.evident_order
    if clash := evidence.clash:
        order = cells.table.conventions.date_order
        if order is None:
            raise UserError(
                f"Column {quoted(cells.name)} has the day first in {quoted(clash[0])} and the month first in "
                f"{quoted(clash[1])}, so {quoted(evidence.ambiguous)} may be either. Write its dates "
                "alike, or pass --date-order dmy or --date-order mdy to read only those."
            )
    if order is None and (example := evidence.ambiguous):
        order = cells.table.conventions.date_order or cells.table.evident_order or trained
        if order is None:
            raise UserError(
                f"In column {quoted(cells.name)}, {quoted(example)} may have the day or the month first. "
                "Pass --date-order dmy or --date-order mdy, or write dates as 2024-12-31."
            )
    seconds = cells.moments.read(order or "dmy")
    if np.isnan(seconds).any():
        seconds = np.where(np.isnan(seconds), seconds_from_serials(cells.numerals.read(".")), seconds)
    return spread_reading(cells, seconds, order)
