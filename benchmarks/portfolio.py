"""Measure configs on one split of each table: their test loss, their cost, and their weight in a blend.

    OMP_NUM_THREADS=1 python benchmarks/portfolio.py FOLDER lightgbm,linear,kernel_ridge [TABLE...]
    OMP_NUM_THREADS=1 python benchmarks/portfolio.py FOLDER features [TABLE...]

The first form fits every portfolio entry of those models. The second fits LightGBM's first config with each
generated feature in turn. FOLDER is laid out as for race.py. Losses are relative to the first config's.
"""

import json
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from automl.data.dataset import Dataset
from automl.data.prepare import prepare
from automl.metrics.metric import Truth, named_metric
from automl.models.contract import Params
from automl.models.learner import Learner, Lesson
from automl.models.registry import model_class
from automl.models.watch import Judge
from automl.search.selection import greedy_weights
from automl.search.space_files import built_in_space
from automl.settings import Settings

SWITCHES = {
    "target_encoding": True,
    "crosses": 40,
    "arithmetic": 8,
    "neighbours": True,
    "linear_start": True,
    "unskew_target": True,
}


def candidates(what: str, dataset: Dataset) -> dict[str, tuple[str, Params]]:
    def portfolio(model: str) -> list[Params]:
        return built_in_space(model).first_configs(len(dataset.train), dataset.shape)

    if what == "features":
        plain = portfolio("lightgbm")[0]
        switched = {name: ("lightgbm", plain | {name: value}) for name, value in SWITCHES.items()}
        return {"plain": ("lightgbm", plain)} | switched
    return {
        f"{model} {place}": (model, params)
        for model in what.split(",")
        for place, params in enumerate(portfolio(model), 1)
    }


def measure(dataset: Dataset, configs: dict[str, tuple[str, Params]]) -> pd.DataFrame:
    metric, split = named_metric(None, dataset.target.task), dataset.splitter.split(5, 0, 0)
    train, valid, test = dataset.train.take(split.train), dataset.train.take(split.valid), dataset.test
    valid_loss = partial(metric.loss, Truth(valid.y))
    on_valid, on_test, seconds = [], [], []
    for model, params in configs.values():
        model_class(model)  # its import is no cost of the config
        lesson = Lesson(train, dataset.shape, 0, valid.x, Judge(valid_loss, valid_loss))
        started = time.process_time()
        learner = Learner.fit(model, params, lesson)
        seconds.append(time.process_time() - started)
        on_valid.append(learner.predict(valid.x))
        on_test.append(learner.predict(test.x))
    weights = greedy_weights(np.stack(on_valid), Truth(valid.y), metric)
    on_test.append(np.tensordot(weights, np.stack(on_test), axes=1))
    losses = np.array([metric.loss(Truth(test.y), prediction) for prediction in on_test])
    columns = {"loss": losses / losses[0], "seconds": [*seconds, sum(seconds)], "weight": [*weights, 1]}
    return pd.DataFrame(columns, index=[*configs, "blend"])


def main(folder: Path, what: str, names: list[str]) -> None:
    tables = {entry["name"]: entry for entry in json.loads((folder / "manifest.json").read_text())}
    for name in names or tables:
        entry = tables[name]
        settings = Settings(target=entry["target"], task=entry["task"], holdout=0.25)
        dataset = prepare(pd.read_parquet(folder / entry["file"]), settings)
        print(name, measure(dataset, candidates(what, dataset)).round(3).to_string(), sep="\n", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], sys.argv[3:])
