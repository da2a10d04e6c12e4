"""Numbers as people write them."""

import re
from collections import Counter
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

Mark = Literal[".", ","]

_OTHER: dict[Mark, Mark] = {".": ",", ",": "."}
_CURRENCY = r"(?:r|us|au?|ca?|nz|hk)?\p{Sc}|^(?:eur|usd|gbp|chf|cad|aud|inr|jpy|cny)"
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


def _without_currency(texts: pa.Array) -> pa.Array:
    """Only the usual sign goes: an amount in another currency is not the same number."""
    signs = pc.extract_regex(texts, f"(?P<sign>{_CURRENCY})").drop_null().field("sign").to_pylist()
    if not signs:
        return texts
    usual = Counter(sorted(signs)).most_common(1)[0][0]
    return pc.replace_substring_regex(texts, f" ?{re.escape(usual)} ?", "")


class Numerals:
    """Trimmed, lower-case texts, and how each reads under either decimal mark.

    >>> numerals = Numerals(pa.array(["1.234,5", "(2)", "50%", "oak"]))
    >>> numerals.evident_mark, numerals.read(",").tolist()
    (',', [1234.5, -2.0, 0.5, nan])
    """

    def __init__(self, texts: pa.Array) -> None:
        self._percent = pc.ends_with(texts, "%").to_numpy(zero_copy_only=False)
        if matches(texts, rf"{_CURRENCY}|[%(\x{{2212}}\x{{2013}}]|-$").any():
            texts = _without_currency(texts)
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
        found = np.flatnonzero(self._fits["."] & self._fits[","] & matches(self._texts, f"[{mark}]"))
        return self._texts[found[0]].as_py() if len(found) else None

    @property
    def has_bare_hundreds(self) -> bool:
        """Whether 567 stands beside 1,234, which is how thousands look and decimals do not."""
        return bool(matches(self._texts, r"^-?[1-9]\d\d$").any())

    @property
    def dots_group(self) -> bool:
        """Whether 567 stands beside 1.230: a writer of fractions would have put 567.000, or 1.23."""
        is_padded = matches(self._texts, r"\.\d\d0$").any()
        return bool(is_padded and self.has_bare_hundreds and not matches(self._texts, r"\d{4}").any())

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
