"""Deciding what each column is."""

import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from automl.data.cells import Cells
from automl.data.columns import (
    FALSE_WORDS,
    TRUE_WORDS,
    BooleanColumn,
    CategoryColumn,
    Column,
    DateColumn,
    Encoded,
    NumberColumn,
    PhraseColumn,
    TextColumn,
    category_keys,
)
from automl.data.names import quoted
from automl.data.numbers import matches, only_currency
from automl.data.readings import read_numbers
from automl.data.text import MAX_COMPONENTS, common_words, split_words
from automl.errors import UserError

EMPTY, CONSTANT, IDENTIFIER = "empty", "constant", "identifier"

_GLANCE_ROWS = 300
_FEW_ROWS = 20  # below this, values differ by chance
_FEW_NUMBERS = 10
_STRAY_SHARE = 0.05
_STRAY_SPELLINGS = 3
_UNIQUE_SHARE = 0.95
_CASED_LETTERS = 8
_MOST_PHRASES, _PHRASE_WORDS = 2000, 8
_IDENTIFIER_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uuid|guid|idx)$|^id[\W_]"
    r"|^(index|row[\W_]?(no|num|number|id)?|unnamed: \d+)$)|[a-z]I[Dd]$"
)


@dataclass(frozen=True)
class Decision:
    kind: str  # that of the column, or the reason to leave it out
    column: Column | None = None
    encoded: Encoded | None = None  # the rows that it was fitted on


def decide(cells: Cells, kind: str | None = None, keep: bool = False) -> Decision:
    """Fit a column as `kind`, or as what it looks like. With `keep` it is never an identifier."""
    told = kind is not None
    kind = kind or guess_kind(cells)
    if kind == NumberColumn.kind:
        return _decide_number(cells, told, keep)
    if not cells.is_moment and not len(cells.spellings):
        return Decision(EMPTY)
    if kind == IDENTIFIER and not keep:
        return Decision(IDENTIFIER)
    column: Column
    if kind == BooleanColumn.kind:
        column = BooleanColumn(cells.name)
    elif kind == DateColumn.kind:
        column = DateColumn.fit(cells)
    elif kind == TextColumn.kind:
        column = (TextColumn if told or not _holds_few_phrases(cells) else PhraseColumn).fit(cells)
    else:
        column = CategoryColumn.fit(cells, keep_case=_case_matters(cells, told))
    return _unless_constant(cells, column, column.encode(cells))


def guess_kind(cells: Cells) -> str:
    if cells.is_declared_category:
        return BooleanColumn.kind if holds_booleans(cells) else CategoryColumn.kind
    if cells.is_moment:
        return DateColumn.kind
    if cells.is_boolean:
        return BooleanColumn.kind
    if cells.is_number or holds_numbers(cells):
        return NumberColumn.kind
    if holds_booleans(cells):
        return BooleanColumn.kind
    if _holds_dates(cells):
        return DateColumn.kind
    if (unit := cells.sample(_GLANCE_ROWS).unit) and cells.unit == unit:
        return NumberColumn.kind
    n_filled, n_distinct = int(cells.counts.sum()), len(pc.unique(cells.lower))
    if n_distinct < _FEW_ROWS:
        return CategoryColumn.kind
    n_words = _words_per_text(cells.sample(_GLANCE_ROWS))
    if (n_words >= 2 and 2 * n_distinct > n_filled) or (n_words >= 5 and n_distinct > 200):
        return IDENTIFIER if _is_named_identifier(cells.name, n_distinct, n_filled) else TextColumn.kind
    return IDENTIFIER if n_distinct >= _UNIQUE_SHARE * n_filled else CategoryColumn.kind


def holds_numbers(cells: Cells) -> bool:
    """Whether a text column holds quantities, perhaps with stray words, and not codes."""
    if cells.plain_numbers is not None:
        return not (cells.has_leading_zeros or _holds_declared_codes(cells))
    glance = cells.sample(_GLANCE_ROWS)
    if not glance.numerals.readable.any() and (glance.counts @ ~glance.means_no_number) > _FEW_ROWS:
        return False
    readable = cells.numerals.readable
    if not readable.any() or cells.has_leading_zeros:
        return False
    stray = ~readable & ~cells.means_no_number
    if not stray.any():
        return True
    if readable.sum() <= _FEW_NUMBERS:  # 1, 2, 3+ loses nothing as categories
        return False
    n_numbers, n_stray = cells.counts @ readable, cells.counts @ stray
    is_placeholder = stray.sum() <= _STRAY_SPELLINGS and readable.sum() > 2 * _FEW_NUMBERS
    return bool(n_stray <= max(1, _STRAY_SHARE * (n_numbers + n_stray)) or is_placeholder)


def _holds_declared_codes(cells: Cells) -> bool:
    """Digits that repeat and were stored as text on purpose, such as postcodes in a Parquet file."""
    return (
        cells.is_declared_text
        and bool(matches(cells.spellings, r"^\d+$").all())
        and 2 * len(cells.spellings) <= cells.counts.sum()
    )


def holds_booleans(cells: Cells) -> bool:
    if len(cells.spellings) > _FEW_ROWS:
        return False
    words = set(category_keys(cells).filter(~cells.means_no_number).to_pylist())
    if "none" in cells.lower.to_pylist():  # a third answer, beside yes and no
        return False
    pairs = ({"t", "f"}, {"y", "n"}, {"true", "false", "yes", "no", "1", "0"})
    answers = words & set(TRUE_WORDS) and words & set(FALSE_WORDS)
    return bool(answers and words - {"0", "1"}) and any(words <= pair for pair in pairs)


def _holds_dates(cells: Cells) -> bool:
    glance = cells.sample(_GLANCE_ROWS)
    if len(glance.lower) and not matches(glance.lower, r"\d[-/.: ]|[- ]\d").any():
        return False
    if len(glance.lower) > _FEW_ROWS and not glance.moments.readable.any():
        return False
    readable = cells.moments.readable
    stray = ~readable & ~cells.means_no_number
    n_dates, n_stray = cells.counts @ readable, cells.counts @ stray
    is_placeholder = stray.sum() <= _STRAY_SPELLINGS and readable.sum() > _FEW_NUMBERS
    return bool(n_dates and (n_stray <= _STRAY_SHARE * (n_dates + n_stray) or is_placeholder))


def _words_per_text(cells: Cells) -> float:
    if not len(cells.lower):
        return 0.0
    # Only spaces part words here, or a code such as 7590-vhveg would count as two.
    joined = pc.replace_substring_regex(cells.lower, r"[^\pL\pN ,;|]+", "")
    return float(pc.mean(pc.list_value_length(split_words(joined))).as_py())


def _holds_few_phrases(cells: Cells) -> bool:
    """Whether flags would lose little: the texts are few and short, seldom repeat, and share few words."""
    n_filled = cells.counts.sum()
    if n_filled > _MOST_PHRASES or len(texts := pc.unique(cells.lower)) < _UNIQUE_SHARE * n_filled:
        return False
    lengths_vary = len(pc.unique(pc.utf8_length(texts))) > 1  # or they might encode as a constant
    is_short = pc.mean(pc.list_value_length(split_words(texts))).as_py() <= _PHRASE_WORDS
    return lengths_vary and is_short and len(common_words(texts)) <= MAX_COMPONENTS


def _case_matters(cells: Cells, told: bool) -> bool:
    """Oak and oak are one category, unless the user says otherwise or the column spells out an alphabet."""
    spellings: pa.Array = cells.spellings if told else cells.spellings.filter(matches(cells.spellings, "^.$"))
    n_clashes = len(pc.unique(spellings)) - len(pc.unique(pc.utf8_lower(spellings)))
    return n_clashes > (0 if told else _CASED_LETTERS)


def _decide_number(cells: Cells, told: bool, keep: bool) -> Decision:
    is_spelled = cells.is_text and cells.plain_numbers is None
    unit, currency = (cells.unit, only_currency(cells.lower)) if is_spelled else ("", "")
    reading = read_numbers(cells.without_unit(unit))
    ordered = np.sort(reading.values[np.isfinite(reading.values)])
    if not (told or keep) and _numbers_identify(cells, ordered):
        return Decision(IDENTIFIER)
    if not told and _are_long_codes(cells, ordered):
        return decide(cells, CategoryColumn.kind)
    column = NumberColumn.fit(cells.name, ordered, reading.style, unit, cells.has_percent_signs, currency)
    return _unless_constant(cells, column, column.encode_reading(reading))


def _are_long_codes(cells: Cells, ordered: np.ndarray) -> bool:
    """Whole numbers that a float cannot tell apart, such as 19-digit account numbers."""
    if not len(ordered) or max(-ordered[0], ordered[-1]) < 2**53:
        return False
    return len(np.unique(ordered)) < len(pc.unique(cells.spellings)) <= len(ordered) / 2


def _numbers_identify(cells: Cells, ordered: np.ndarray) -> bool:
    n_filled = len(ordered)
    if n_filled < _FEW_ROWS:
        return False
    n_distinct = 1 + int(np.count_nonzero(ordered[1:] != ordered[:-1]))
    if n_distinct < _UNIQUE_SHARE * n_filled or (ordered != np.floor(ordered)).any():
        return False
    counts_rows = n_distinct == len(cells) and ordered[-1] - ordered[0] < len(cells.table.frame)
    # A short run that starts elsewhere may be years.
    is_row_number = counts_rows and (0 <= ordered[0] <= 10 or n_filled >= 200)
    return bool(is_row_number or _is_named_identifier(cells.name, n_distinct, n_filled))


def _is_named_identifier(name: str, n_distinct: int, n_filled: int) -> bool:
    return n_distinct >= _UNIQUE_SHARE * n_filled and bool(_IDENTIFIER_NAME.search(name))


def _unless_constant(cells: Cells, column: Column, encoded: Encoded) -> Decision:
    values = encoded.values
    if np.isnan(values[0, 0]) and np.isnan(values[:, 0]).all():
        if len(encoded.lost) and cells.is_text:
            raise UserError(
                f"Column {quoted(cells.name)} holds no {column.kind}: "
                f"row {cells.table.row_number(encoded.lost[0]):,} has {quoted(cells.cell(encoded.lost[0]))}."
            )
        return Decision(EMPTY)
    # A value beside gaps is no constant: NaN differs from it.
    return Decision(CONSTANT if (values == values[0]).all() else column.kind, column, encoded)
