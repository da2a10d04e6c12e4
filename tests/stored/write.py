"""Writes format-N.zip: `python -m tests.stored.write`. Never rewrite that of a released format."""

import shutil
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import yaml

from automl import AutoClassifier, AutoRegressor
from automl.models.registry import AUTOMATIC, MODELS
from automl.results.folder import FORMAT
from automl.search.space_files import built_in_space
from tests.tables import make_xy

SEARCH = {"models": "lightgbm,linear", "trials": 2, "seeds": 3, "folds": 3, "holdout": 0.2, "workers": 1}
TIMED = {"time": "10m", "trials": 1, "seeds": 1, "folds": 2, "workers": 1}
SMALL = {
    "width": 16,
    "trees": 6,
    "rounds": 12,
    "members": 2,
    "formulas": 4,
    "landmarks": 20,
    "stages": 2,
    "epochs": 4,
}
SMALL |= {"embedding_width": 2, "bins": 4, "max_inputs": 64, "number_units": 4, "head_width": 8}
GENERATED = {
    "target_encoding": True,
    "crosses": 12,
    "arithmetic": 8,
    "neighbours": True,
    "linear_start": True,
    "tuning_steps": 10,
    "ramps": 4,
    "column_selection": 1,
}


def rich_table(seed):
    """With every kind of column."""
    X, y = make_xy("regression", n_rows=120, seed=seed)
    rng = np.random.default_rng(seed)
    words = ["late", "quick", "broken", "parcel", "arrived", "friendly", "driver", "again", "never", "box"]
    X["note"] = [" ".join(rng.choice(words, 7)) for _ in y]
    X["day"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(400, size=len(y)), "D")
    X["size"] = rng.choice(["S", "M", "L"], len(y))
    X["paid"] = rng.random(len(y)) < 0.5
    return X, y


def floored(seed):
    X, y = make_xy("regression", n_rows=150, seed=seed)
    return X, y.clip(lower=100)


def write(folder):
    (folder / "spaces.yaml").write_text("lightgbm: {params: {rounds: 12, learning_rate: 0.25}}\n")
    run = AutoClassifier(**SEARCH, spaces=folder / "spaces.yaml", out=folder / "run").fit(
        *make_xy("multiclass", n_rows=150)
    )
    configs = {
        model: {name: v for name, v in (SMALL | GENERATED).items() if name in built_in_space(model).params}
        for model in MODELS
    }
    every = AutoRegressor(configs=configs, seeds=1, folds=1).fit(*rich_table(0))
    every.save(folder / "every_model")
    expected = {model: every.only(model).predict(rich_table(1)[0]) for model in (*MODELS, "ensemble")}
    np.savez(folder / "expected.npz", run=run.predict_proba(make_xy("multiclass", seed=1)[0]), **expected)

    small = {
        model: {"params": {n: v for n, v in SMALL.items() if n in configs[model]}} for model in AUTOMATIC
    }
    (folder / "small.yaml").write_text(yaml.safe_dump(small))
    automatic = AutoRegressor(**TIMED, spaces=folder / "small.yaml", out=folder / "automatic").fit(
        *floored(0)
    )
    np.save(folder / "automatic.npy", automatic.predict(floored(1)[0]))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        write(Path(scratch))
        shutil.make_archive(str(Path(__file__).with_name(f"format-{FORMAT}")), "zip", scratch)
