"""Dates and times as people write them, read as seconds since 1970 in UTC."""

from functools import cached_property
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from automl.data.numbers import Question, matches

Order = Literal["dmy", "mdy"]

DAY = 86_400
SPREADSHEET_1970 = 25_569
SERIAL_DAYS = (1e4, 1e5)
ZERO_DAYS = (-SPREADSHEET_1970, 1 - SPREADSHEET_1970, 0)  # 1899-12-30, 1899-12-31 and 1970-01-01
TYPO_SHARE = 0.02
_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()  # noqa: SIM905
_MONTH = (
    "(?P<name>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    "|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_ZONE = r" ?(?:z|utc|gmt)?(?:(?P<sign>[+-])(?P<zone_hour>\d\d):?(?P<zone_minute>\d\d)?)?"
_SECOND = r"(?P<second>\d\d(?:[.,]\d+)?)"
_CLOCK = rf"(?P<hour>\d\d?)[:.](?P<minute>\d\d)(?:[:.]{_SECOND})? ?(?P<half>am|pm)?{_ZONE}"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_CALENDARS = (
    r"(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)",
    r"(?P<first>\d\d?)[-/](?P<middle>\d\d?)[-/]" + _YEAR,
    r"(?P<day>\d\d?)\. ?(?P<month>\d\d?)\. ?(?P<year>\d{4})",  # dots are only used with the day first
    r"(?P<day>\d\d)\.(?P<month>\d\d)\.(?P<year>\d\d)",
    rf"{_DAY}\.?[-/ ]?{_MONTH}\.?,?[-/ ]?{_YEAR}",
    rf"{_MONTH}\.?[-/ ]{_DAY},?[-/ ]{_YEAR}",
    r"(?P<year>(?:19|20)\d\d)[-/](?P<month>\d\d)",
    r"(?P<year>(?:19|20)\d\d)(?P<month>\d\d)(?P<day>\d\d)",
    rf"{_MONTH}[- ](?P<year>\d{{4}})",
)
_DATES = tuple(rf"^{_WEEKDAY}{calendar}(?:(?:t|,? ){_CLOCK})?$" for calendar in _CALENDARS)
_TIME = rf"^{_CLOCK}$"
_TIME_HINT = r":|\.\d\d\.|[ap]m"  # 18.30 alone is a number
_FIELDS = ("year", "month", "day", "first", "middle", "hour", "minute", "second", "zone_hour", "zone_minute")


class Moments:
    """Trimmed, lower-case texts, and how each reads with the day or the month first.

    >>> moments = Moments(pa.array(["13/01/1970", "2 jan 1970 01:00", "soon"]))
    >>> moments.evident_order, moments.read("dmy").tolist()
    ('dmy', [1036800.0, 90000.0, nan])
    """

    def __init__(self, texts: pa.Array, are_times: bool | None = None) -> None:
        """18.00.00 and 18.03.04 look alike, so a column holds either dates or times of day."""
        self._texts = texts
        self._readings = self._dates = _read_all(texts, _DATES)
        self._is_date = self.readable
        if are_times is None:
            are_times = bool(not self._is_date.all() and np.isfinite(self._times).sum() > self._is_date.sum())
        self.are_times = are_times
        if are_times:
            self._readings = {"dmy": self._times, "mdy": self._times}

    @cached_property
    def _times(self) -> np.ndarray:
        times = _read_all(self._texts, (_TIME,))["dmy"] % DAY
        return np.where(matches(self._texts, _TIME_HINT), times, np.nan)

    def questions(self) -> list[Question]:
        """All that a text can contribute to the reading of the others."""
        dmy, mdy, is_time = np.isfinite([self._dates["dmy"], self._dates["mdy"], self._times])
        return [
            [self._is_date & ~is_time, is_time & ~self._is_date],
            [dmy & ~mdy, mdy & ~dmy],
            [np.abs(self._dates["dmy"] - self._dates["mdy"]) > 0],
        ]

    @property
    def readable(self) -> np.ndarray:
        return np.isfinite(self._readings["dmy"]) | np.isfinite(self._readings["mdy"])

    @property
    def evident_order(self) -> Order | None:
        lead = int(np.isfinite(self._readings["dmy"]).sum() - np.isfinite(self._readings["mdy"]).sum())
        return None if lead == 0 else "dmy" if lead > 0 else "mdy"

    @property
    def ambiguous(self) -> str | None:
        """A text such as 01/02/2024, which the two orders read as different days."""
        found = np.flatnonzero(np.abs(self._readings["dmy"] - self._readings["mdy"]) > 0)
        return self._texts[found[0]].as_py() if len(found) else None

    @property
    def clash(self) -> tuple[str, str] | None:
        """A text of each order, if both occur too often for typing errors and other texts could be either."""
        dmy, mdy = np.isfinite(self._readings["dmy"]), np.isfinite(self._readings["mdy"])
        day_first, month_first = np.flatnonzero(dmy & ~mdy), np.flatnonzero(mdy & ~dmy)
        fewer, more = sorted((len(day_first), len(month_first)))
        if fewer < max(2, TYPO_SHARE * more) or not self.ambiguous:
            return None
        return self._texts[day_first[0]].as_py(), self._texts[month_first[0]].as_py()

    def read(self, order: Order) -> np.ndarray:
        return self._readings[order]


def seconds_from_serials(numbers: np.ndarray) -> np.ndarray:
    """Dates stored as numbers: a spreadsheet's days, or Unix seconds or milliseconds. Their sizes differ.

    >>> seconds_from_serials(np.array([25570.5, 1e9, 1e12, 7])).tolist()
    [129600.0, 1000000000.0, 1000000000.0, nan]
    """
    ranges = (SERIAL_DAYS, (1e8, 1e10), (1e11, 1e13))
    fits = [(low <= numbers) & (numbers < high) for low, high in ranges]
    with np.errstate(over="ignore"):
        return np.select(
            fits, [np.round((numbers - SPREADSHEET_1970) * DAY), numbers, numbers / 1000], np.nan
        )


def _read_all(texts: pa.Array, patterns: tuple[str, ...]) -> dict[Order, np.ndarray]:
    readings: dict[Order, np.ndarray] = {
        "dmy": np.full(len(texts), np.nan),
        "mdy": np.full(len(texts), np.nan),
    }
    unread = np.arange(len(texts))
    for pattern in patterns:
        if not len(unread):
            break
        fits = matches(texts.take(unread), pattern)
        if fits.any():
            fields = _fields(pc.extract_regex(texts.take(unread[fits]), pattern))
            orders = {"dmy": ("first", "middle"), "mdy": ("middle", "first")}
            for order, seconds in readings.items():
                day, month = orders[order] if "first" in fields else ("day", "month")
                seconds[unread[fits]] = _seconds(fields, fields.get(day, 1), fields.get(month, 1))
            unread = unread[~fits]
    return readings


def _fields(groups: pa.StructArray) -> dict[str, np.ndarray]:
    texts = {field.name: groups.field(field.name) for field in groups.type}
    fields = {
        name: pc.replace_substring(pc.utf8_lpad(texts[name], 1, "0"), ",", ".").cast(pa.float64()).to_numpy()
        for name in _FIELDS
        if name in texts
    }
    if "name" in texts:
        months = pc.index_in(pc.utf8_slice_codeunits(texts["name"], 0, 3), pa.array(_MONTHS))
        fields["month"] = months.to_numpy() + 1
    if "year" in texts:
        year = fields["year"]
        fields["year"] = year + np.where(
            matches(texts["year"], r"^\d\d$"), np.where(year < 69, 2000, 1900), 0
        )
    twelve_hours = fields["hour"] % 12 + 12 * matches(texts["half"], "pm")
    fields["hour"] = np.where(matches(texts["half"], "m"), twelve_hours, fields["hour"])
    zone = 3600 * fields["zone_hour"] + 60 * fields["zone_minute"]
    fields["zone"] = np.where(matches(texts["sign"], "-"), -zone, zone)
    return fields


def _seconds(fields: dict[str, np.ndarray], day: np.ndarray | int, month: np.ndarray | int) -> np.ndarray:
    months = np.asarray((fields.get("year", 1970) - 1970) * 12 + month - 1).astype(np.int64)
    start, end = ((months + step).astype("M8[M]").astype("M8[D]").astype(np.int64) for step in (0, 1))
    hour, minute, second = fields["hour"], fields["minute"], fields["second"]
    on_calendar = (month >= 1) & (month <= 12) & (day >= 1) & (day <= end - start)
    on_clock = (hour <= 24) & (minute < 60) & (second < 61)
    whole = (start + day - 1) * DAY + 3600 * hour + 60 * minute - fields["zone"]
    return np.where(on_calendar & on_clock, whole + second, np.nan)
