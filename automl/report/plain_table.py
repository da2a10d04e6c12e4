"""Whether pandas alone reads a table as the run did, and with which call."""

import itertools
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from automl.data.columns import CategoryColumn, Column, DateColumn, NumberColumn, TextColumn
from automl.data.dataset import Dataset
from automl.data.read import RawTable
from automl.data.target import Target, cells_of
from automl.settings import Settings

_AGREEMENT = 0.99  # a few odd cells move no score
_DIALECTS: tuple[dict[str, str], ...] = (
    {},
    {"sep": ";"},
    {"sep": ";", "decimal": ","},
    {"sep": "\t"},
    {"sep": "|"},
)
_ENCODINGS: tuple[dict[str, str], ...] = ({}, {"encoding": "cp1252"}, {"encoding": "utf-16"})


@dataclass(frozen=True)
class PlainReading:
    function: str  # of pandas
    options: dict[str, Any]
    frame: pd.DataFrame


def plain_reading(settings: Settings, table: RawTable, dataset: Dataset) -> PlainReading | None:
    """Each candidate call is tried, and what it gives is compared with the run's own encoding."""
    if any(column.kind == TextColumn.kind for column in dataset.schema.columns):
        return None
    roles = (settings.weight, settings.group, settings.time_column, settings.fold_column)
    needed = {*dataset.schema.inputs, dataset.target.name, *filter(None, roles)}
    with warnings.catch_warnings(action="ignore"):
        x = dataset.schema.encode(table.frame)
        firsts = [dataset.schema.sources.index(name) for name in dataset.schema.inputs]
        for reading in _readings(settings):
            frame = reading.frame
            if len(frame) == len(x) and needed <= set(frame.columns):
                pairs = zip(dataset.schema.columns, firsts, strict=True)
                if all(_agrees(column, frame[column.name], x[:, first]) for column, first in pairs):
                    return reading if _has_target(frame, table.frame, dataset.target) else None
    return None


def _readings(settings: Settings) -> Iterator[PlainReading]:
    missing = {"na_values": list(settings.missing)} if settings.missing else {}
    calls = [("read_csv", a | b | missing) for a, b in itertools.product(_ENCODINGS, _DIALECTS)]
    for function, options in [("read_parquet", {}), *calls]:
        try:
            yield PlainReading(function, options, getattr(pd, function)(settings.data, **options))
        except ValueError, OSError:
            continue


def _agrees(column: Column, cells: pd.Series, encoded: np.ndarray) -> bool:
    if isinstance(column, NumberColumn):
        values = pd.to_numeric(cells, errors="coerce").to_numpy(float, na_value=np.nan)
        same = np.isclose((values - column.offset) / column.scale, encoded, 1e-4, 1e-6, equal_nan=True)
        return bool(same.mean() >= _AGREEMENT and not np.isinf(values).any())
    if isinstance(column, DateColumn):
        dates = pd.to_datetime(
            cells, format="mixed", dayfirst=column.order == "dmy", errors="coerce", utc=True
        )
        days = ((dates - pd.Timestamp(column.origin, unit="s", tz="UTC")) / pd.Timedelta(days=1)).to_numpy(
            float
        )
        return bool(np.isclose(days, encoded, atol=1, equal_nan=True).mean() >= _AGREEMENT)
    n_levels = len(column.levels) if isinstance(column, CategoryColumn) else 2
    return cells[~np.isnan(encoded)].nunique() <= n_levels / _AGREEMENT


def _has_target(frame: pd.DataFrame, original: pd.DataFrame, target: Target) -> bool:
    y, cells = (
        target.read(cells_of(original[target.name], target.name, target.conventions)),
        frame[target.name],
    )
    if target.task == "regression":
        return pd.api.types.is_numeric_dtype(cells) and np.allclose(cells.astype(float), y, equal_nan=True)
    return cells.nunique() == len(target.classes) and np.array_equal(cells.isna(), np.isnan(y))
