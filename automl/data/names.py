"""Finding columns by name, and naming them in messages."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence

from automl.errors import UserError, suggest

_SHOWN_CHARACTERS = 60


def fold(text: str) -> str:
    """What is left of a name without its letter case, padding and Unicode form.

    >>> fold("  Total  Charges ")
    'total charges'
    """
    return " ".join(unicodedata.normalize("NFKC", text).casefold().replace("_", " ").split())


def match_columns(wanted: Iterable[str], present: Sequence[str]) -> dict[str, str]:
    """The present column for each wanted name that has one: the same name, or the only one like it."""
    wanted, exact = list(wanted), set(present)
    found = {name: name for name in wanted if name in exact}
    if len(found) < len(wanted):
        alike: dict[str, list[str]] = {}
        for column in present:
            if column not in found:
                alike.setdefault(fold(column), []).append(column)
        for name in wanted:
            if name not in found and len(alike.get(fold(name), ())) == 1:
                found[name] = alike.pop(fold(name))[0]
    return found


def find_column(name: str, present: Sequence[str], flag: str) -> str:
    if found := match_columns([name], present):
        return found[name]
    if name.isdecimal() and f"x{name}" in present:  # a position in an array
        return f"x{name}"
    splitter = r"[,;|\t ]" if len(present) == 1 else r"[,;|\t]"
    is_glued = any(name in re.split(splitter, column) for column in present)
    hint = " If the columns were not told apart, pass --separator." if is_glued else ""
    raise UserError(f"There is no column {name!r} ({flag}). {suggest(name, present)}{hint}")


def check_unique(names: Iterable[str]) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise UserError(f"{count} columns are named {quoted(name)}. Give each column its own name.")


def numbered(n_columns: int) -> list[str]:
    """The names of the columns of a file without a header."""
    return [f"column{number}" for number in range(1, n_columns + 1)]


def quoted(value: object) -> str:
    text = str(value)
    return repr(text if len(text) <= _SHOWN_CHARACTERS else text[:_SHOWN_CHARACTERS] + "...")


def listed(values: Iterable[object], most: int = 5) -> str:
    """
    >>> listed("abc", most=2)
    "'a', 'b' and 1 more"
    """
    values = list(values)
    rest = len(values) - most
    return ", ".join(map(quoted, values[:most])) + (f" and {rest:,} more" if rest > 0 else "")


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"
