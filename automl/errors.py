"""The errors that users are meant to read."""

from collections.abc import Iterable
from difflib import get_close_matches

_LISTED_NAMES = 12


class UserError(ValueError):
    """A mistake in what the user gave. The message names the cause and says what to do."""


class RunError(RuntimeError):
    """A run that was asked for correctly but could not deliver a predictor."""


def suggest(name: object, known: Iterable[object]) -> str:
    """A sentence that points from a mistyped name to the known ones.

    >>> suggest("lightgmb", ["lightgbm", "xgboost"])
    "Did you mean 'lightgbm'?"
    >>> suggest("forest", ["a", "b"])
    "Choose from 'a', 'b'."
    """
    names = [str(candidate) for candidate in known]
    by_folded = {candidate.casefold(): candidate for candidate in names}
    if close := get_close_matches(str(name).casefold(), by_folded, n=1):
        return f"Did you mean {by_folded[close[0]]!r}?"
    listed = ", ".join(map(repr, names[:_LISTED_NAMES]))
    rest = len(names) - _LISTED_NAMES
    return f"Choose from {listed}" + (f" and {rest} more." if rest > 0 else ".")
