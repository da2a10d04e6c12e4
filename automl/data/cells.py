"""A frame's columns, readable as numbers, moments or categories whatever type they were stored in."""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from automl.data.arrays import NUMBER_TYPES, as_arrow, tidy
from automl.data.dates import Moments, Order
from automl.data.limits import check_cell
from automl.data.names import quoted
from automl.data.numbers import Mark, Numerals, cast_plain, could_all_be_grouped, has_leading_zeros, matches

# Keys of DataFrame.attrs, in which a reader leaves what it knows of the file.
UNTYPED = "automl_untyped"  # its format has no column types
POINTED = "automl_pointed"  # its format writes numbers with a decimal point
MEASURED = "automl_measured"  # columns of text with decimal points were kept as numbers
SPELLING = "automl_spelling"  # the decimal mark and the date order that the user gave for it

# These mean missing in any column. The words below are values in a text column: None is a severity.
_NO_VALUE = ("", "?", "#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!")
_NO_NUMBER = pa.array(
    ["na", "n/a", "n.a.", "nan", "-nan", "nat", "<na>", "null", "none", "-", "--", ".", "\\n"]
)
_TICKS_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
EVIDENCE_ROWS = 1000


@dataclass(frozen=True)
class Conventions:
    """What the user said about how values are written."""

    missing: tuple[str, ...] = ()
    decimal: Mark | None = None
    date_order: Order | None = None


class Whole(Protocol):
    """What a file tells beyond one of its blocks."""

    @property
    def sample(self) -> Table:
        """`EVIDENCE_ROWS` of its rows, evenly spaced."""

    def is_plain(self, name: str) -> bool:
        """Whether the whole column has `plain_numbers`."""

    def witnesses(self, name: str) -> Table | None:
        """The cells that settle how the column is written, unless any block of it does."""


def evenly_spaced(n_rows: int, most: int) -> np.ndarray:
    return np.linspace(0, n_rows - 1, min(most, n_rows)).astype(np.int64)


class Table:
    """Some rows of a frame. The frame may be a block of a `whole`, with `rows_above` it."""

    def __init__(
        self,
        frame: pd.DataFrame,
        conventions: Conventions,
        rows: np.ndarray | None = None,
        whole: Whole | None = None,
        rows_above: int = 0,
    ) -> None:
        self.frame, self.conventions, self.rows = frame, conventions, rows
        self.whole, self.rows_above = whole, rows_above

    def __len__(self) -> int:
        return len(self.frame if self.rows is None else self.rows)

    def __getitem__(self, name: str) -> Cells:
        return Cells(self.frame[name], self)

    def take(self, positions: np.ndarray) -> Table:
        rows = positions if self.rows is None else self.rows[positions]
        return Table(self.frame, self.conventions, rows, self.whole, self.rows_above)

    def row_number(self, position: int) -> int:
        return self.rows_above + int(position if self.rows is None else self.rows[position]) + 1

    @cached_property
    def missing_texts(self) -> pa.Array:
        return pc.utf8_lower(tidy(pa.array([*_NO_VALUE, *self.conventions.missing], pa.large_string())))

    @cached_property
    def missing_numbers(self) -> np.ndarray:
        if not self.conventions.missing:
            return np.empty(0)
        return Numerals(self.missing_texts).read(self.conventions.decimal or ".")

    @cached_property
    def evident_mark(self) -> Mark | None:
        """The decimal mark on which the columns of numbers agree."""
        numerals = (cells.numerals for cells in self._text_samples())
        marks = {each.evident_mark for each in numerals if 2 * each.readable.sum() > len(each.readable)}
        if self.frame.attrs.get(MEASURED):
            marks.add(".")
        marks.discard(None)
        return marks.pop() if len(marks) == 1 else None

    @cached_property
    def evident_order(self) -> Order | None:
        orders = {cells.moments.evident_order for cells in self._text_samples()} - {None}
        return orders.pop() if len(orders) == 1 else None

    def _text_samples(self) -> list[Cells]:
        sample = self.sample(EVIDENCE_ROWS) if self.whole is None else self.whole.sample
        return [cells for name in sample.frame.columns if (cells := sample[name]).is_text]

    def sample(self, n_rows: int) -> Table:
        return self.take(evenly_spaced(len(self), n_rows))


class Cells:
    """One column. Text is parsed once for each distinct spelling."""

    def __init__(self, series: pd.Series, table: Table, removed_unit: str = "") -> None:
        self.name, self.table, self._removed_unit = str(series.name), table, removed_unit
        self.is_declared_category = isinstance(series.dtype, pd.CategoricalDtype)
        self._series = series

    def __len__(self) -> int:
        return len(self.table)

    @property
    def evidence(self) -> Cells:
        """The cells that settle how this column is written."""
        return self if self._witnesses is None else self._witnesses

    @cached_property
    def _witnesses(self) -> Cells | None:
        table = None if self.table.whole is None else self.table.whole.witnesses(self.name)
        if table is None or table is self.table:
            return None
        return table[self.name].without_unit(self._removed_unit)

    @cached_property
    def _array(self) -> pa.Array:
        array = as_arrow(self._series)
        return array if self.table.rows is None else array.take(self.table.rows)

    @cached_property
    def is_number(self) -> bool:
        dtype = self._series.dtype
        if isinstance(dtype, np.dtype) and dtype.kind in "biuf":
            return True
        return any(check(self._array.type) for check in NUMBER_TYPES)

    @property
    def is_boolean(self) -> bool:
        dtype = self._series.dtype
        return dtype.kind == "b" or (dtype.kind == "O" and pa.types.is_boolean(self._array.type))

    @property
    def is_moment(self) -> bool:
        return not self.is_number and pa.types.is_timestamp(self._array.type)

    @property
    def is_text(self) -> bool:
        return not (self.is_number or self.is_moment)

    @property
    def is_declared_text(self) -> bool:
        """Whether the source could have stored numbers here, and stored text."""
        stored = self._series.cat.categories if self.is_declared_category else self._series
        return not self.table.frame.attrs.get(UNTYPED) and pd.api.types.infer_dtype(stored) == "string"

    def sample(self, n_rows: int) -> Cells:
        return self if len(self) <= n_rows else Cells(self._series, self.table.sample(n_rows))

    @property
    def unit(self) -> str:
        """The unit that follows nearly all of the numbers, as in 12 kg."""
        found = pc.extract_regex(self.lower, r"^[+-]?[\d.,' ]*\d ?(?P<unit>[a-zμ°/]{1,10}[23]?)$").drop_null()
        units = pc.unique(found.field("unit"))
        n_words = len(self.lower) - self.means_no_number.sum()
        return units[0].as_py() if len(units) == 1 and len(found) >= 0.9 * n_words else ""

    def without_unit(self, unit: str) -> Cells:
        if not unit or not self.is_text:
            return self
        texts = tidy(as_arrow(self._series))
        bare = pc.replace_substring_regex(texts, rf"(?i)(\d) ?{unit}$", r"\1")
        return Cells(bare.to_pandas().rename(self.name), self.table, unit)

    @cached_property
    def _distinct(self) -> tuple[pa.Array, np.ndarray]:
        encoded = pc.dictionary_encode(self._array)
        spellings = encoded.dictionary.cast(pa.large_string())
        check_cell(pc.max(pc.binary_length(spellings)).as_py() or 0, f"column {quoted(self.name)}")
        spellings = tidy(spellings)
        lower = pc.utf8_lower(spellings)
        filled = ~pc.is_in(lower, self.table.missing_texts).to_numpy(zero_copy_only=False)
        if self.is_number:
            filled &= ~matches(lower, "nan")
        if len(self.table.missing_numbers):
            numbers = Numerals(lower).read(self.table.conventions.decimal or ".")
            filled &= ~np.isin(numbers, self.table.missing_numbers)
        renumbered = np.append(np.where(filled, np.cumsum(filled) - 1, -1), -1).astype(np.int32)
        return spellings.filter(filled), renumbered[encoded.indices.fill_null(-1).to_numpy()]

    @property
    def spellings(self) -> pa.Array:
        """The tidied texts of the filled cells, nearly free of repeats."""
        return self._distinct[0]

    @property
    def index(self) -> np.ndarray:
        """For each row its place in `spellings`, or -1 where it is missing."""
        return self._distinct[1]

    @cached_property
    def lower(self) -> pa.Array:
        return pc.utf8_lower(self.spellings)

    @cached_property
    def counts(self) -> np.ndarray:
        """Rows for each of `spellings`."""
        return np.bincount(self.index + 1, minlength=len(self.spellings) + 1)[1:]

    @property
    def first_rows(self) -> np.ndarray:
        """For each of `spellings`, the first row that has it."""
        rows = np.zeros(len(self.spellings) + 1, np.int64)
        rows[self.index[::-1]] = np.arange(len(self))[::-1]
        return rows[:-1]

    @cached_property
    def means_no_number(self) -> np.ndarray:
        """For each of `spellings`, whether it is a word such as NA."""
        return pc.is_in(self.lower, _NO_NUMBER).to_numpy(zero_copy_only=False)

    @property
    def has_leading_zeros(self) -> bool:
        return has_leading_zeros(self._array)

    @property
    def has_percent_signs(self) -> bool:
        return (
            self.is_text
            and self.plain_numbers is None
            and bool(pc.any(pc.ends_with(self.lower, "%")).as_py())
        )

    def placeholders(self) -> pa.Array:
        """The cells that say, as ? and NA do, that there is no number."""
        if not self.is_text:
            return pa.array([], pa.large_string())
        texts = self._array
        if (values := self.cast_numbers) is not None:
            texts = texts.filter(np.isnan(values))
        texts = pc.ascii_trim_whitespace(texts)
        return texts.filter(
            pc.is_in(pc.ascii_lower(texts), pa.array([*_NO_VALUE[1:], *_NO_NUMBER.to_pylist()]))
        )

    @cached_property
    def numerals(self) -> Numerals:
        return Numerals(self.lower, "" if self._witnesses is None else self._witnesses.numerals.currency)

    @cached_property
    def moments(self) -> Moments:
        return Moments(self.lower, None if self._witnesses is None else self._witnesses.moments.are_times)

    def objects(self) -> np.ndarray:
        """The cells as they were given."""
        objects = self._series.to_numpy(dtype=object)
        return objects if self.table.rows is None else objects[self.table.rows]

    def cell(self, position: int) -> str:
        return str(self._array[int(position)].as_py())

    def spread(self, per_spelling: np.ndarray, missing: float = np.nan) -> np.ndarray:
        """One value for each row, from one for each of `spellings`."""
        return np.append(per_spelling, missing)[self.index]

    @cached_property
    def plain_numbers(self) -> np.ndarray | None:
        """The quick way: the values, if stored as such or written as a program would. Times are seconds."""
        dtype = self._series.dtype
        if isinstance(dtype, np.dtype) and dtype.kind in "biuf":
            values = self._series.to_numpy()
            return (values if self.table.rows is None else values[self.table.rows]).astype(np.float64)
        if not self.is_text:
            return self._ticks()
        if self.table.whole is not None:
            return self.cast_numbers if self.table.whole.is_plain(self.name) else None
        return (
            None
            if self.cast_numbers is None or (self.has_dots and self.could_all_be_grouped)
            else self.cast_numbers
        )

    @cached_property
    def cast_numbers(self) -> np.ndarray | None:
        """The values of a column of text, if a program could have written it."""
        return None if self.table.conventions.decimal == "," else cast_plain(self._array)

    @property
    def has_dots(self) -> bool:
        values = self.cast_numbers
        has_fractions = values is not None and (np.floor(values) < values).any()
        return bool(has_fractions or pc.any(pc.match_substring(self._array, ".")).as_py())

    @property
    def could_all_be_grouped(self) -> bool:
        return could_all_be_grouped(self._array)

    def _ticks(self) -> np.ndarray:
        array, per_second = self._array, _TICKS_PER_SECOND.get(getattr(self._array.type, "unit", ""))
        if per_second is None:
            return array.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
        seconds, rest = np.divmod(array.cast(pa.int64()).fill_null(0).to_numpy(), per_second)
        return np.where(array.is_null().to_numpy(zero_copy_only=False), np.nan, seconds + rest / per_second)
