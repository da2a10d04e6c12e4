"""Stored times as text that is alike in all blocks: pandas drops the clock from a block of midnights."""

import numpy as np
import pandas as pd
import pyarrow as pa

from automl.data.read import Stream

_UNITS = ("D", "s", "ms", "us", "ns")


def finest_units(stream: Stream, names: list[str]) -> dict[str, str]:
    """For each of these columns that holds durations or times without a zone, the unit that loses nothing."""
    kinds = {name: stream.types[name] for name in names}
    units = {
        name: _UNITS[0]
        for name, kind in kinds.items()
        if pa.types.is_duration(kind) or (pa.types.is_timestamp(kind) and kind.tz is None)
    }
    for frame in stream.frames() if units else ():
        for name, unit in units.items():
            values = frame[name].dropna().to_numpy()
            finer = _UNITS[_UNITS.index(unit) :]
            units[name] = next(
                u for u in finer if (values.astype(f"{values.dtype.kind}8[{u}]") == values).all()
            )
    return units


def with_stamps_spelled(frame: pd.DataFrame, units: dict[str, str]) -> pd.DataFrame:
    return frame.assign(**{name: _spelled(frame[name], unit) for name, unit in units.items()})


def _spelled(column: pd.Series, unit: str) -> pd.Series:
    if column.dtype.kind == "m":
        return column.map((lambda span: f"{span.days} days") if unit == "D" else str, na_action="ignore")
    texts = np.datetime_as_string(column.to_numpy().astype(f"M8[{unit}]"))
    return pd.Series(texts, column.index).str.replace("T", " ").where(column.notna())
