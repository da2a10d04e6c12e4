"""The table that a run learns from: reading it, and finding it again afterwards."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from automl.data.blocks import release_memory
from automl.data.dataset import Dataset
from automl.data.prepare import Preparer, prepare
from automl.data.read import RawTable, read_table
from automl.errors import UserError
from automl.metrics.metric import METRICS
from automl.results.archive import Summary
from automl.settings import NAMED_PREFIXES, Settings, validated


@contextmanager
def opened_data(settings: Settings) -> Iterator[Preparer]:
    """The files are read once, as they may be pipes, and their memory is given back on leaving."""
    tables = {"table": read_table(str(settings.data), settings, compact=True)}
    if settings.test:
        tables["test"] = read_table(settings.test, settings)
    yield lambda settings: prepared(settings=settings, **tables)
    tables.clear()
    release_memory()


def prepared(table: RawTable, settings: Settings, test: RawTable | None = None) -> Dataset:
    dataset = prepare(table.frame, settings, test_frame=test.frame if test else None)
    columns = tuple(name for name in table.frame.columns if name != dataset.target.name)
    return replace(dataset, notes=table.notes + dataset.notes, columns=columns)


def settings_of(summary: Summary, **changes: Any) -> Settings:
    """The settings of a finished run. A metric that was a Python function gives way to the default."""
    metric = summary.settings["metric"]
    return validated(summary.settings | {"metric": metric if metric in METRICS else None} | changes)


def data_of(summary: Summary, remedy: str) -> str:
    """Where the run's table is. `remedy` is the sentence that ends the error if it is gone."""
    data = summary.settings.get("data")
    if data is None:
        raise UserError(f"This predictor was fitted on a table in memory, not on a file. {remedy}")
    if not data.startswith(NAMED_PREFIXES) and not Path(data).is_file():
        raise UserError(f"The run's table is no longer at {data}. {remedy}")
    return data
