"""Data sets that scikit-learn loads by name."""

import inspect
from typing import Any

import pandas as pd

from automl.data.blocks import RawTable
from automl.data.frames import as_frame
from automl.data.names import listed
from automl.errors import UserError, suggest


def load_named(source: str) -> RawTable:
    from sklearn import datasets

    origin, name = source.split(":", 1)
    try:
        if origin == "openml":
            key = {"data_id": int(name)} if name.isdecimal() else {"name": name}
            bunch = datasets.fetch_openml(**key, as_frame=True)
        else:
            bunch = _loader(datasets, name)(as_frame=True)
    except UserError:
        raise
    except (OSError, ValueError) as error:
        raise UserError(f"Cannot load {source}: {error}") from None
    if not isinstance(bunch.get("frame"), pd.DataFrame):
        raise UserError(f"{source} is not a table.")
    targets = [name for name in bunch.frame.columns if name not in bunch.data.columns]
    return RawTable(
        as_frame(bunch.frame), [f"The usual target of {source} is {listed(targets)}."] if targets else []
    )


def _loader(datasets: Any, name: str) -> Any:
    functions = {
        key: getattr(datasets, key) for key in datasets.__all__ if key.startswith(("load_", "fetch_"))
    }
    loaders = {
        key.split("_", 1)[1]: function
        for key, function in functions.items()
        if key != "fetch_openml" and "as_frame" in inspect.signature(function).parameters
    }
    if name not in loaders:
        raise UserError(f"scikit-learn has no table {name!r}. {suggest(name, sorted(loaders))}")
    return loaders[name]
