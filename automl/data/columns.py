"""The kinds of column. Each is fitted once on training rows, and then encodes any rows alike."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from automl.data import text
from automl.data.cells import Cells
from automl.data.dates import DAY, SERIAL_DAYS, SPREADSHEET_1970, ZERO_DAYS
from automl.data.limits import MAX_CATEGORIES
from automl.data.names import quoted
from automl.data.numbers import matches, may_be_one_currency
from automl.data.readings import Reading, read_numbers, read_seconds, spread_reading
from automl.errors import UserError

TRUE_WORDS = ("true", "yes", "t", "y", "1")
FALSE_WORDS = ("false", "no", "f", "n", "0")
_LARGEST = 1e30  # leaves the models room below float32's limit
_NONE = np.empty(0, np.int64)


@dataclass(frozen=True)
class Encoded:
    values: np.ndarray  # (n_rows, n_encoded_columns)
    lost: np.ndarray  # positions of the filled cells that became missing


def category_keys(cells: Cells, keep_case: bool = False) -> pa.Array:
    """For each spelling, the text that names its category. 1 and 1.0 share one; 7 and 007 do not."""
    keys = cells.spellings if keep_case else cells.lower
    if cells.is_number and matches(keys, r"e\+").any():
        keys = pa.array([f"{float(key):.0f}" if "e+" in key else key for key in keys.to_pylist()], keys.type)
    if matches(keys, r"^-?\d+[.,]\d+$").any():
        keys = pc.replace_substring_regex(keys, r"^(-?\d+),(\d\d?|\d{4,})$", r"\1.\2")
        keys = pc.replace_substring_regex(keys, r"^(-?\d+)\.0+$", r"\1")
    if cells.is_moment:
        keys = pc.replace_substring_regex(keys, r"( 00:00:00)?(\.0+)?$", "")
    return keys


def _centre(ordered: np.ndarray) -> float:
    """What to subtract from sorted values so that float32 tells them apart, such as 1e9 + 1 and 1e9 + 2."""
    low, middle, high = (float(ordered[len(ordered) * quarter // 4]) for quarter in (1, 2, 3))
    spread = high - low or float(ordered[-1]) - float(ordered[0])
    return middle if abs(middle) > 1000 * spread > 0 else 0.0


def _filled_in(reading: Reading, others: np.ndarray) -> Reading:
    """With `others` in place of the unreadable cells."""
    values, lost = reading.values.copy(), reading.unreadable
    values[lost] = others[lost]
    return Reading(values, lost[np.isnan(values[lost])], reading.style)


@dataclass(frozen=True)
class NumberColumn:
    kind: ClassVar[str] = "number"
    cardinalities: ClassVar[tuple[int, ...]] = (0,)
    name: str
    decimal: Any = None
    unit: str = ""
    is_small: bool = False  # so that 1,234 cannot mean thousands
    offset: float = 0.0
    scale: float = 1.0
    in_percent: bool = False
    span: tuple[float, float] | None = None  # the least and the greatest training value
    currency: str = ""  # the one sign that the training rows had

    @classmethod
    def fit(
        cls, name: str, ordered: np.ndarray, decimal: str | None, unit: str, in_percent: bool, currency: str
    ) -> NumberColumn:
        """`ordered` holds the finite training values, sorted."""
        if not len(ordered):
            return cls(name)
        offset = _centre(ordered)
        sizes = np.abs(ordered[:: len(ordered) // 64 + 1] - offset)
        size = float(np.sort(sizes[sizes > 0])[np.count_nonzero(sizes) // 2]) if sizes.any() else 1.0
        is_small = bool(max(-ordered[0], ordered[-1]) < 100)
        scale, span = 1.0 if 1e-20 < size < 1e20 else size, (float(ordered[0]), float(ordered[-1]))
        return cls(name, decimal, unit, is_small, offset, scale, in_percent, span, currency)

    @property
    def may_be_serial(self) -> bool:
        return self.span is not None and SERIAL_DAYS[0] <= self.span[0] and self.span[1] < SERIAL_DAYS[1]

    def _read_numbers(self, cells: Cells) -> Reading:
        return read_numbers(cells.without_unit(self.unit), self.decimal, self.is_small)

    def read(self, cells: Cells) -> Reading:
        reading = self._read_numbers(cells)
        if self.span is None:
            return reading
        low, high = self.span
        if cells.evidence.has_percent_signs != self.in_percent:
            self._check_percent(cells.evidence, max(-low, high))
        if self.currency and cells.plain_numbers is None:
            self._check_currency(cells)
        # A spreadsheet shows the same cells as 1 or TRUE, and as 45000 or a date.
        if len(reading.unreadable) and (low, high) == (0, 1):
            return _filled_in(reading, BooleanColumn(self.name).encode(cells).values[:, 0])
        if self.may_be_serial and (
            cells.is_moment or (len(reading.unreadable) and cells.moments.readable.any())
        ):
            days = read_seconds(cells).values / DAY + SPREADSHEET_1970
            return Reading(days, np.empty(0, np.int64)) if cells.is_moment else _filled_in(reading, days)
        return reading

    def _check_currency(self, cells: Cells) -> None:
        found = cells.numerals.currency
        if found and not may_be_one_currency(found, self.currency):
            raise UserError(
                f"Column {quoted(cells.name)} had amounts in {self.currency.upper()} in training, but these "
                f"are in {found.upper()}. Convert them to {self.currency.upper()}."
            )

    def _check_percent(self, cells: Cells, largest: float) -> None:
        """12% is 0.12, so a sign that only one of two files has may put them a hundredfold apart."""
        sizes = np.abs(np.nan_to_num(self._read_numbers(cells).values))
        if not sizes.any():
            return
        # Ten is as far from 1 as from 100.
        if sizes.max() > 10 * largest if self.in_percent else sizes.max() < largest / 10 > 0.2:
            had, advice = ("a", "Add") if self.in_percent else ("no", "Remove")
            raise UserError(
                f"Column {quoted(cells.name)} had {had} percent sign in training, so "
                f"{quoted(cells.cell(int(sizes.argmax())))} would be a hundredfold off. {advice} the signs."
            )

    def encode(self, cells: Cells) -> Encoded:
        return self.encode_reading(self.read(cells))

    def encode_reading(self, reading: Reading) -> Encoded:
        values, lost = reading.values, reading.unreadable
        if (infinite := np.isinf(values)).any():
            values, lost = np.where(infinite, np.nan, values), np.union1d(lost, np.flatnonzero(infinite))
        return Encoded(rescaled(values, self.offset, self.scale)[:, None], lost)


def rescaled(values: np.ndarray, offset: float | np.ndarray, scale: float | np.ndarray) -> np.ndarray:
    """Finite numbers and gaps as the models get them: of one column, or of several side by side."""
    with np.errstate(over="ignore"):
        values = values - offset
        values /= scale
    return values.clip(-_LARGEST, _LARGEST, out=values)


@dataclass(frozen=True)
class BooleanColumn:
    kind: ClassVar[str] = "boolean"
    cardinalities: ClassVar[tuple[int, ...]] = (0,)
    name: str

    def encode(self, cells: Cells) -> Encoded:
        truth = dict.fromkeys(TRUE_WORDS, 1.0) | dict.fromkeys(FALSE_WORDS, 0.0)
        reading = spread_reading(
            cells, np.array([truth.get(key, np.nan) for key in category_keys(cells).to_pylist()])
        )
        return Encoded(reading.values[:, None], reading.unreadable)


@dataclass(frozen=True)
class CategoryColumn:
    kind: ClassVar[str] = "category"
    name: str
    levels: list[str]  # sorted; the code of a category is its place
    keep_case: bool = False

    @classmethod
    def fit(cls, cells: Cells, keep_case: bool = False) -> CategoryColumn:
        levels = pc.unique(category_keys(cells, keep_case))
        if len(levels) > MAX_CATEGORIES:
            raise UserError(
                f"Column {quoted(cells.name)} has {len(levels):,} categories; "
                f"the limit is {MAX_CATEGORIES:,}. Leave it out with --drop."
            )
        return cls(cells.name, levels.sort().to_pylist(), keep_case)

    @property
    def cardinalities(self) -> tuple[int, ...]:
        return (max(len(self.levels), 1),)

    @cached_property
    def _codes(self) -> dict[str, int]:
        codes = {level: code for code, level in enumerate(self.levels)}
        # A spreadsheet saves the postcode 02134 as 2134. Among codes of one width, that names no other.
        digits = [level for level in self.levels if level.isdecimal()]
        if len(set(map(len, digits))) == 1:
            codes |= {level.lstrip("0") or "0": codes[level] for level in digits}
        return codes

    def encode(self, cells: Cells) -> Encoded:
        codes, keys = self._codes, category_keys(cells, self.keep_case).to_pylist()
        reading = spread_reading(cells, np.array([codes.get(key, np.nan) for key in keys], np.float64))
        return Encoded(reading.values[:, None], reading.unreadable)


def _date_parts(seconds: np.ndarray, origin: float) -> dict[str, np.ndarray]:
    days = np.floor(seconds / DAY).astype(np.int64)
    dates = days.astype("M8[D]")
    months = dates.astype("M8[M]")
    return {
        "days": (seconds - origin) / DAY,
        "month": months.astype(np.int64) % 12 + 1,
        "day_of_year": (dates - dates.astype("M8[Y]")).astype(np.int64) + 1,
        "day_of_month": (dates - months).astype(np.int64) + 1,
        "weekday": (days + 3) % 7,
        "hour": (seconds - days * DAY) / 3600,
    }


@dataclass(frozen=True)
class DateColumn:
    kind: ClassVar[str] = "date"
    name: str
    order: Any
    origin: float  # in seconds; float32 would round seconds since 1970 to two minutes
    parts: list[str]

    @classmethod
    def fit(cls, cells: Cells) -> DateColumn:
        reading = read_seconds(cells)
        seconds = np.unique(reading.values[np.isfinite(reading.values)])
        origin = float(seconds[len(seconds) // 2]) if len(seconds) else 0.0
        varying = [
            part for part, values in _date_parts(seconds, origin).items() if (values != values[:1]).any()
        ]
        return cls(cells.name, reading.style, origin, ["days"] if len(varying) < 3 else varying)

    @property
    def cardinalities(self) -> tuple[int, ...]:
        return (0,) * len(self.parts)

    def encode(self, cells: Cells) -> Encoded:
        reading = read_seconds(cells, self.order)
        parts = _date_parts(self._on_own_day(np.nan_to_num(reading.values)), self.origin)
        values = np.stack([parts[part] for part in self.parts], axis=1, dtype=np.float32)
        values[np.isnan(reading.values)] = np.nan
        return Encoded(values, reading.unreadable)

    def _on_own_day(self, seconds: np.ndarray) -> np.ndarray:
        """Times of day, which programs save with their day zero or with no date, as training had them."""
        if self.parts != ["days"] or (day := self.origin // DAY) not in ZERO_DAYS:
            return seconds
        days = seconds // DAY
        return np.where(np.isin(days, ZERO_DAYS), seconds + (day - days) * DAY, seconds)


@dataclass(frozen=True)
class TextColumn:
    kind: ClassVar[str] = "text"
    name: str
    terms: np.ndarray
    rarity: np.ndarray
    loadings: np.ndarray

    @classmethod
    def fit(cls, cells: Cells) -> TextColumn:
        return cls(cells.name, *text.fit_terms(cells.lower))

    @property
    def cardinalities(self) -> tuple[int, ...]:
        return (0,) * (self.loadings.shape[1] + 1)

    def encode(self, cells: Cells) -> Encoded:
        return _with_length(text.project(cells.lower, self.terms, self.rarity, self.loadings), cells)


@dataclass(frozen=True)
class PhraseColumn:
    """A short text in a small table, where components would mostly be noise that models learn by heart."""

    kind: ClassVar[str] = "text"
    name: str
    words: list[int]  # hashed, as they may be names

    @classmethod
    def fit(cls, cells: Cells) -> PhraseColumn:
        return cls(cells.name, text.common_words(pc.unique(cells.lower)))

    @property
    def cardinalities(self) -> tuple[int, ...]:
        return (0,) * (len(self.words) + 1)

    def encode(self, cells: Cells) -> Encoded:
        return _with_length(text.word_flags(cells.lower, self.words), cells)


def _with_length(by_spelling: np.ndarray, cells: Cells) -> Encoded:
    values = np.full((len(by_spelling) + 1, by_spelling.shape[1] + 1), np.nan, np.float32)
    values[:-1, :-1], values[:-1, -1] = by_spelling, pc.utf8_length(cells.lower).to_numpy()
    return Encoded(values[cells.index], _NONE)


Column = NumberColumn | BooleanColumn | CategoryColumn | DateColumn | TextColumn | PhraseColumn
KINDS: dict[str, Any] = {
    kind.kind: kind for kind in (NumberColumn, BooleanColumn, CategoryColumn, DateColumn, TextColumn)
}
