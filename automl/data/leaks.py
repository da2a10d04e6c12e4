"""Signs that a score will mislead: a column that gives the target away, or a code that stands for missing."""

import re
from collections import defaultdict

import numpy as np

from automl.data.columns import NumberColumn
from automl.data.names import listed, quoted
from automl.data.schema import Schema
from automl.data.target import Target

_SAMPLE_ROWS = 4000
_LEAK_RATIO = 0.02  # of the disagreement that is left between neighbours
_LEAST_EVIDENCE = 10  # disagreements that chance would give
_LEAST_FILLED = 5
_NEAR_ROWS = 50
_RARE_ROWS = 5


def find_leaks(schema: Schema, x: np.ndarray, y: np.ndarray, is_class: bool) -> list[str]:
    rows = _sample(y, is_class)
    y = y[rows] if is_class else np.unique(y[rows], return_inverse=True)[1] / len(rows)
    telling, filled = {}, {}
    for source, levels, values in zip(schema.sources, schema.cardinalities, x[rows].T.copy(), strict=True):
        order = np.argsort(values, kind="stable")
        if _neighbours_agree(y[order], is_class):
            telling[source] = True
        elif is_class and not levels and _has_class_means(values[order], y[order]):
            filled[source] = True
    advice = "If that is not known at prediction time, the scores are too good: leave it out with --drop."
    warnings = []
    if telling:
        alone = "alone" if len(telling) == 1 else "each"
        warnings.append(f"Possible leak: {listed(telling)} {alone} gives the target away. {advice}")
    if filled:
        warnings.append(
            f"Possible leak: gaps in {listed(filled)} seem to be filled with the mean "
            "of each row's own class, which gives the target away. "
            "Restore the gaps, or leave the column out with --drop."
        )
    return warnings


def _sample(y: np.ndarray, is_class: bool) -> np.ndarray:
    """Rows in random order, with rare classes in full, as they hold the evidence."""
    random = np.random.default_rng(0)
    if len(y) <= _SAMPLE_ROWS:
        return random.permutation(len(y))
    if not is_class:
        return random.choice(len(y), _SAMPLE_ROWS, replace=False)
    counts = np.bincount(y)
    chances = _SAMPLE_ROWS / np.count_nonzero(counts) / counts[y]
    return random.permutation(np.flatnonzero(random.random(len(y)) < chances))


def _neighbours_agree(y: np.ndarray, is_class: bool) -> bool:
    """Whether rows that are next to each other in a column nearly always share their target."""
    if not is_class:
        return len(y) >= 5 * _LEAST_EVIDENCE and np.mean(np.diff(y) ** 2) < 0.25 * _LEAK_RATIO * 2 * y.var()
    counts = np.bincount(y)
    unavoidable = np.count_nonzero(counts) - 1
    by_chance = len(y) - counts @ counts / len(y) - unavoidable
    return (
        by_chance >= _LEAST_EVIDENCE and np.count_nonzero(np.diff(y)) - unavoidable <= _LEAK_RATIO * by_chance
    )


def _has_class_means(ordered: np.ndarray, y: np.ndarray) -> bool:
    """Whether two classes each have a common value of their own that lies at their mean or median."""
    starts = np.flatnonzero(np.append(True, ordered[1:] != ordered[:-1]))
    sizes = np.diff(starts, append=len(y))
    owners = np.minimum.reduceat(y, starts)
    shares = np.bincount(y) / len(y)
    is_own = (owners == np.maximum.reduceat(y, starts)) & (sizes >= _LEAST_FILLED)
    is_own &= (shares[owners] ** sizes < 0.05) & (sizes >= 0.005 * len(y) * shares[owners])
    if len(set(owners[is_own])) < 2:
        return False
    found = set()
    for start, size, owner in zip(starts[is_own], sizes[is_own], owners[is_own], strict=True):
        others = ordered[(y == owner) & (ordered != ordered[start]) & ~np.isnan(ordered)].astype(np.float64)
        if len(others) < _LEAST_FILLED:
            continue
        value, error = ordered[start], others.std() / np.sqrt(len(others))
        near = np.r_[y[max(0, start - _NEAR_ROWS) : start], y[start + size :][:_NEAR_ROWS]]
        stands_out = (
            size > _spike_rows(others, value)
            or ((np.sum(near == owner) + 1) / (len(near) + 1)) ** size
            < 1e-8  # its neighbours' classes are mixed
            or (
                abs(value - others.mean()) < 1e-3 * error and value != round(value, 2)
            )  # the mean, to the digit
        )
        if stands_out and min(abs(value - others.mean()), abs(value - np.median(others))) <= 3 * error:
            found.add(owner)
    return len(found) >= 2


def _spike_rows(others: np.ndarray, value: float) -> float:
    """How many rows a value needs to stand out from its neighbours by more than chance."""
    distinct, counts = np.unique(others, return_counts=True)
    place = int(np.searchsorted(distinct, value))
    usual = counts[max(0, place - 3) : place + 3].mean()
    return usual + 6 * np.sqrt(usual)


def missing_code(values: np.ndarray) -> float | None:
    """A value such as -200 or 9999 that is common, and far from all others."""
    values = values[:: len(values) // _SAMPLE_ROWS + 1]
    values = values[np.isfinite(values)]
    for code in (values.min(), values.max()) if len(values) else ():
        is_round = code <= -7 and code == round(code)
        if not (is_round or re.fullmatch(r"9{3,}(\.9*)?", f"{code:.10g}")):
            continue
        others = np.unique(values[values != code])
        if len(others) < 10 or np.count_nonzero(values == code) < max(3, 0.005 * len(values)):
            continue
        gap, steps = np.abs(others - code).min(), np.diff(others)
        lone_negative = code < 0 <= others[0] and gap > 5 * np.median(steps)
        if lone_negative or gap > others[-1] - others[0]:
            return float(code)
    return None


def shared_missing_code(schema: Schema, x: np.ndarray, y: np.ndarray) -> str | None:
    """A negative code that a numeric target has in common with several columns, which no measurement is."""
    code = missing_code(y)
    is_shared = code is not None and code < 0 and len(_code_holders(schema, x)[code]) > 1
    return f"{code:.10g}" if is_shared else None


def describe_shared_code(code: str) -> str:
    return (
        f"Read {code} as missing: the target and several columns have it, far from their other values. "
        "To keep it as a number, pass --missing=NA."
    )


def _code_holders(schema: Schema, x: np.ndarray) -> dict[float, list[str]]:
    plain = {c.name for c in schema.columns if isinstance(c, NumberColumn) and not c.offset and c.scale == 1}
    sample = x[:: len(x) // _SAMPLE_ROWS + 1]
    holders = defaultdict(list)
    for place, source in enumerate(schema.sources):
        if source in plain and (code := missing_code(sample[:, place])) is not None:
            holders[code].append(source)
    return holders


def find_missing_codes(schema: Schema, x: np.ndarray, target: str, y: np.ndarray | None) -> list[str]:
    """`y` is the target, if it is a quantity."""
    holders = _code_holders(schema, x)
    warnings = []
    if y is not None and (code := missing_code(y)) is not None:
        warnings.append(
            f"The target {quoted(target)} is {code:.10g} in {np.mean(y == code):.0%} of the rows, "
            "far from its other values. If that means missing, the predictor and its scores are wrong: "
            f"pass --missing={code:.10g}."
        )
    return warnings + [
        f"{code:.10g} looks like a code for missing in {listed(names)}. If it is, pass --missing={code:.10g}."
        for code, names in list(holders.items())[:3]
    ]


def find_rare_classes(target: Target, y: np.ndarray) -> list[str]:
    if target.task == "regression":
        return []
    rare = target.classes[np.bincount(y, minlength=len(target.classes)) < _RARE_ROWS]
    message = (
        f"Rare classes, with fewer than {_RARE_ROWS} training rows: {listed(rare)}. Expect little of them."
    )
    return [message] if len(rare) else []
