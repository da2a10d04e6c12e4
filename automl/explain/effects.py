"""The mean prediction when one column is set to each of its usual values: partial dependence."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from automl.data.columns import BooleanColumn, CategoryColumn, Column, DateColumn, NumberColumn
from automl.data.dates import DAY
from automl.explain.probe import Probe
from automl.results.held_out import source_numbers

_POINTS, _LEVELS = 12, 8


@dataclass(frozen=True)
class Effect:
    column: str
    kind: str
    values: list[float] | list[str]  # as the user knows them
    means: np.ndarray  # (n_values,) or (n_values, n_classes)


def effects(probe: Probe, names: Sequence[str], seconds: float) -> list[Effect]:
    """Free text has no order and no usual values, so it has no effect to show."""
    schema, found = probe.predictor.schema, []
    few = probe.within(seconds, _POINTS * len(names) or 1)
    for name in names:
        number = schema.inputs.index(name)
        column, block = schema.columns[number], np.flatnonzero(source_numbers(schema) == number)
        grid = _usual_values(column, probe.rows.x[:, block])
        if len(grid) > 1 and (values := decoded(column, grid[:, 0])):
            estimates = few.predict([(block, point) for point in grid])
            means = np.average(estimates, axis=1, weights=few.rows.weight)
            found.append(Effect(name, column.kind, values, means))
    return found


def decoded(column: Column, codes: np.ndarray) -> list[float] | list[str]:
    """The first encoded part of filled cells, back in the user's terms; empty where there is no way back."""
    if isinstance(column, NumberColumn):
        return [float(str(code)) * column.scale + column.offset for code in codes]  # float32's own digits
    if isinstance(column, CategoryColumn):
        return [column.levels[int(code)] for code in codes]
    if isinstance(column, BooleanColumn):
        return ["yes" if code else "no" for code in codes]
    if isinstance(column, DateColumn):
        return [str(np.datetime64(round(column.origin + float(code) * DAY), "s")) for code in codes]
    return []


def _usual_values(column: Column, block: np.ndarray) -> np.ndarray:
    """Rows of the block: those of the commonest categories, or those at even quantiles."""
    block = block[~np.isnan(block[:, 0])]
    distinct, firsts, counts = np.unique(block[:, 0], return_index=True, return_counts=True)
    if isinstance(column, CategoryColumn):
        return block[firsts[np.argsort(-counts, kind="stable")[:_LEVELS]]]
    if len(distinct) <= _POINTS:
        return block[firsts]
    places = np.searchsorted(np.cumsum(counts), np.linspace(0.02, 0.98, _POINTS) * len(block))
    return block[firsts[np.unique(places)]]
