"""Numbers as people write them."""

import re
from collections import Counter
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

Mark = Literal[".", ","]
Question = list[np.ndarray]  # something that a column settles: for each answer, the texts that give it

_OTHER: dict[Mark, Mark] = {".": ",", ",": "."}
_CURRENCY = r"(?:r|us|au?|ca?|nz|hk)?\p{Sc}|^(?:eur|usd|gbp|chf|cad|aud|inr|jpy|cny)"
_BARE_HUNDREDS, _PADDED, _FOUR_DIGITS = r"^-?[1-9]\d\d$", r"\.\d\d0$", r"\d{4}"
_GLANCE_ROWS = 20
_SIGNS_OF_ONE_CURRENCY = [
    set(signs.split())
    for signs in (
        "$ us$ usd", "$ c$ ca$ cad", "$ a$ au$ aud", "$ nz$", "$ hk$", "$ r$",
        "€ eur", "£ gbp", "¥ jpy", "¥ cny", "₹ inr",
    )
]  # fmt: skip
_REWRITES = (
    (r"\x{2212}|\x{2013}", "-"),
    (r" ?%$", ""),
    (r"^\((.*)\)$", r"-\1"),  # accountants' negatives
    (r"^([\d.,' ]+)-$", r"-\1"),
)


def _pattern(mark: Mark) -> str:
    other = _OTHER[mark]
    whole = rf"\d+|[1-9]\d{{0,2}}([{other} '\x{{2019}}]\d{{3}})+|[1-9]\d?([{other}]\d\d)+[{other}]\d{{3}}"
    return rf"^[+-]?((({whole})([{mark}]\d*)?|[{mark}]\d+)(e[+-]?\d+)?|inf|infinity)$"


def matches(texts: pa.Array, pattern: str) -> np.ndarray:
    found = pc.match_substring_regex(texts, pattern)
    return (found.fill_null(False) if found.null_count else found).to_numpy(zero_copy_only=False)


def cast_plain(texts: pa.Array) -> np.ndarray | None:
    """The values, if all texts are numbers as a program writes them."""
    try:
        texts[:_GLANCE_ROWS].cast(pa.float64())  # a failing cast costs as much as the whole column
        return texts.cast(pa.float64()).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        return None


def could_all_be_grouped(texts: pa.Array) -> bool:
    """Whether each is a whole number, if dots may set off thousands as in 1.234."""
    return all(
        pc.all(pc.match_substring_regex(part, r"^[+-]?(\d+|[1-9]\d{0,2}\.\d{3})$"), min_count=0).as_py()
        for part in (texts[:_GLANCE_ROWS], texts)
    )


def has_leading_zeros(texts: pa.Array) -> bool:
    """Whether a text looks like 007, which no quantity does."""
    is_suspect = pc.or_(pc.starts_with(texts, "0"), pc.starts_with(texts, " "))
    is_suspect = pc.and_(is_suspect, pc.greater(pc.binary_length(texts), 1))
    return bool(
        matches(texts.filter(pc.and_not(is_suspect, pc.starts_with(texts, "0."))), r"^ *0\d+ *$").any()
    )


def _currency_signs(texts: pa.Array) -> pa.Array:
    return pc.struct_field(pc.extract_regex(texts, f"(?P<sign>{_CURRENCY})"), "sign")


def currency_question(texts: pa.Array) -> Question:
    signs = _currency_signs(texts)
    return [np.asarray(pc.equal(signs, sign).fill_null(False)) for sign in pc.unique(signs.drop_null())]


def without_any_currency(texts: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(texts, f" ?(?:{_CURRENCY}) ?", "")


def only_currency(texts: pa.Array) -> str:
    """The sign that the amounts have, if they have just one."""
    signs = pc.unique(_currency_signs(texts).drop_null())
    return signs[0].as_py() if len(signs) == 1 else ""


def may_be_one_currency(first: str, second: str) -> bool:
    return first == second or any({first, second} <= signs for signs in _SIGNS_OF_ONE_CURRENCY)


def _usual_currency(texts: pa.Array) -> str:
    signs = _currency_signs(texts).drop_null().to_pylist()
    return Counter(sorted(signs)).most_common(1)[0][0] if signs else ""


class Numerals:
    """Trimmed, lower-case texts, and how each reads under either decimal mark.

    >>> numerals = Numerals(pa.array(["1.234,5", "(2)", "50%", "oak"]))
    >>> numerals.evident_mark, numerals.read(",").tolist()
    (',', [1234.5, -2.0, 0.5, nan])
    """

    def __init__(self, texts: pa.Array, currency: str = "") -> None:
        """Only one sign goes, `currency` or else the usual: an amount in another is not the same number."""
        self.currency = currency
        self._percent = pc.ends_with(texts, "%").to_numpy(zero_copy_only=False)
        if matches(texts, rf"{_CURRENCY}|[%(\x{{2212}}\x{{2013}}]|-$").any():
            self.currency = currency or _usual_currency(texts)
            if self.currency:
                texts = pc.replace_substring_regex(texts, f" ?{re.escape(self.currency)} ?", "")
            for pattern, replacement in _REWRITES:
                texts = pc.replace_substring_regex(texts, pattern, replacement)
        self._texts = texts
        self._fits = {mark: matches(texts, _pattern(mark)) for mark in _OTHER}

    @property
    def readable(self) -> np.ndarray:
        return self._fits["."] | self._fits[","]

    @property
    def evident_mark(self) -> Mark | None:
        """The mark that reads more of the texts."""
        lead = int(self._fits["."].sum() - self._fits[","].sum())
        return None if lead == 0 else "." if lead > 0 else ","

    def ambiguous(self, mark: Mark) -> str | None:
        """A text such as 1,234, in which `mark` may set off either decimals or thousands."""
        found = np.flatnonzero(self._is_ambiguous(mark))
        return self._texts[found[0]].as_py() if len(found) else None

    def _is_ambiguous(self, mark: Mark) -> np.ndarray:
        return self._fits["."] & self._fits[","] & matches(self._texts, f"[{mark}]")

    def questions(self) -> list[Question]:
        """All that a text can contribute to the reading of the others."""
        point, comma = self._fits["."], self._fits[","]
        signs = [self._percent, *map(self._is_ambiguous, _OTHER)]
        signs += [matches(self._texts, pattern) for pattern in (_BARE_HUNDREDS, _PADDED, _FOUR_DIGITS)]
        return [[point & ~comma, comma & ~point], *([sign] for sign in signs)]

    @property
    def has_bare_hundreds(self) -> bool:
        """Whether 567 stands beside 1,234, which is how thousands look and decimals do not."""
        return bool(matches(self._texts, _BARE_HUNDREDS).any())

    @property
    def dots_group(self) -> bool:
        """Whether 567 stands beside 1.230: a writer of fractions would have put 567.000, or 1.23."""
        is_padded = matches(self._texts, _PADDED).any()
        return bool(is_padded and self.has_bare_hundreds and not matches(self._texts, _FOUR_DIGITS).any())

    def read(self, mark: Mark) -> np.ndarray:
        """NaN where a text is no number. One that only the other mark can read is read with that."""
        values = np.full(len(self._texts), np.nan)
        other = _OTHER[mark]
        for used, fits in ((mark, self._fits[mark]), (other, self._fits[other] & ~self._fits[mark])):
            if fits.any():
                digits = pc.replace_substring_regex(
                    self._texts.filter(fits), rf"[{_OTHER[used]} '\x{{2019}}]", ""
                )
                values[fits] = pc.replace_substring(digits, ",", ".").cast(pa.float64()).to_numpy()
        values[self._percent] /= 100
        return values
