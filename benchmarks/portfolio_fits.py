"""Fit candidate configs on each table, and keep their held-out predictions for portfolio.py.

    OMP_NUM_THREADS=1 python benchmarks/portfolio_fits.py FOLDER STORE CANDIDATES.yaml TABLE[:ROWS[+NOISE]]...

FOLDER is laid out as for race.py. CANDIDATES maps each model to a list of portfolio entries. A fit that STORE
already has is not repeated, so several processes may each take some of the tables. With ROWS, a large table
stands in for a small one: that many of its rows are for training. NOISE adds that many random columns,
since public tables were cleared of the useless columns that users' tables have.
"""

import hashlib
import json
import re
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import yaml

from automl.data.dataset import Dataset
from automl.data.prepare import prepare
from automl.metrics.metric import named_metric
from automl.models.contract import Params
from automl.models.learner import Learner
from automl.search.job import Job, Workload
from automl.search.plan import Plan
from automl.search.space import Config
from automl.search.space_files import built_in_space
from automl.settings import Settings

MOST_ROWS = 32_000  # of a larger table, as a short run searches on a subsample too
SCORED_ROWS = 2_500  # a small table gets more folds, until this many rows are held out
ALLOWANCE = 3.0  # seconds: about what a 30 s run on two cores gives one fit


def read_dataset(folder: Path, case: str) -> tuple[Dataset, Settings]:
    name, rows, noise = [*re.split("[:+]", case), "", ""][:3]
    entry = next(e for e in json.loads((folder / "manifest.json").read_text()) if e["name"] == name)
    table = pd.read_parquet(folder / entry["file"])
    size, holdout = (2 * int(rows), 0.5) if rows else (MOST_ROWS, 0.25)
    settings = Settings(target=entry["target"], task=entry["task"], holdout=holdout, seed=7)
    table = table.sample(min(len(table), size), random_state=0)
    useless = np.random.default_rng(0).standard_normal((len(table), int(noise or 0)))
    table = table.join(pd.DataFrame(useless, table.index).add_prefix("noise"))
    return prepare(table, settings), settings


def held_out(workload: Workload, model: str, params: Params) -> dict[str, np.ndarray] | None:
    """The folds' predictions and then the bag's for the test rows, with the processor time of a fit."""
    Learner.warm_up(model, params)  # imports are no cost of the config
    started, fits = time.process_time(), []
    for fold in range(workload.plan.search_folds):
        job = Job(model, 0, "fold", fold, params, stops_early=True, allowance=ALLOWANCE, seconds_left=10)
        outcome = workload.run(job)
        if outcome.fitted is None:
            print(model, outcome.reason, file=sys.stderr)
            return None
        fits.append(outcome.fitted)
    return {
        "valid": np.concatenate([fit.valid for fit in fits]),
        "valid_y": workload.rows.y[np.concatenate([fit.rows for fit in fits])],
        "test": np.mean([fit.test for fit in fits], axis=0),
        "seconds": np.array((time.process_time() - started) / len(fits)),
    }


def main(folder: Path, store: Path, candidates: dict[str, list[Params]], names: list[str]) -> None:
    for name in names:
        dataset, settings = read_dataset(folder, name)
        n_rows, metric = len(dataset.train), named_metric(None, dataset.target.task)
        folds = int(np.clip(np.ceil((SCORED_ROWS - len(dataset.test)) / (n_rows / 5)), 1, 5))
        table = (dataset.train, dataset.test.x, dataset.shape, dataset.splitter)
        workload = Workload(*table, Plan(5, folds), metric, settings.seed, "cpu")
        (store / name).mkdir(parents=True, exist_ok=True)
        for model, entries in candidates.items():
            for entry in map(Config.model_validate, entries):
                config = json.dumps([model, entry.values], sort_keys=True)
                file = store / name / f"{hashlib.sha256(config.encode()).hexdigest()[:12]}.npz"
                if file.exists() or not entry.suits(n_rows, dataset.shape):
                    continue
                if arrays := held_out(workload, model, built_in_space(model).complete(entry.values)):
                    np.savez(file, config=config, rows=n_rows, test_y=dataset.test.y, **arrays)


if __name__ == "__main__":
    if len(sys.argv) < 5:
        sys.exit(__doc__)
    main(Path(sys.argv[1]), Path(sys.argv[2]), yaml.safe_load(Path(sys.argv[3]).read_text()), sys.argv[4:])
