"""Small tables, and short ways to prepare them."""

import numpy as np
import pandas as pd

from automl.data.prepare import prepare
from automl.data.read import read_for_prediction, read_table
from automl.settings import validated


def prepared(columns, *, y=None, classify=False, test_frame=None, **settings):
    """All rows train, unless a holdout is asked for."""
    defaults = {"holdout": 0} | ({"target": "y"} if y is None else {})
    return prepare(
        pd.DataFrame(columns),
        validated(defaults | settings),
        y=None if y is None else pd.Series(y),
        classify=classify,
        test_frame=test_frame,
    )


def prepared_file(path, **settings):
    settings = validated({"holdout": 0, "target": "y"} | settings)
    return prepare(read_table(str(path), settings).frame, settings)


def encoded_file(path, schema, **settings):
    return schema.encode(read_for_prediction(str(path), validated(settings), schema).frame)


def written(folder, text, name="table.csv"):
    path = folder / name
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def noise(n_rows, seed=0):
    return np.random.default_rng(seed).normal(size=n_rows)


def two_classes(n_rows):
    return np.random.default_rng(99).permutation(np.arange(n_rows) % 2)


def with_target(cells, name="a"):
    return {name: cells, "y": two_classes(len(cells))}


def said(dataset):
    return " ".join(dataset.notes)


def warned(dataset):
    return " ".join(dataset.warnings)


def customers(n_rows=60):
    """A column of each kind."""
    random = np.random.default_rng(0)
    words = ["good", "bad", "late", "fast", "food,", "service", "don't", "café"]
    table = pd.DataFrame(
        {
            "y": random.choice(["churned", "stayed"], n_rows),
            "amount": random.normal(500, 3000, n_rows).round(2),
            "visits": random.integers(0, 5000, n_rows),
            "city": random.choice(["New York", "Zürich", "São Paulo"], n_rows),
            "active": random.random(n_rows) < 0.5,
            "joined": pd.Timestamp("2023-01-01") + pd.to_timedelta(random.integers(0, 500, n_rows), "D"),
            "review": [" ".join(random.choice(words, 6)) for _ in range(n_rows)],
        }
    )
    table.loc[3, ["amount", "city"]] = np.nan
    return table
