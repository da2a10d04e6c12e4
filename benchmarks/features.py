"""What each generated feature does to LightGBM's first config, on one split of each table.

    OMP_NUM_THREADS=1 python benchmarks/features.py FOLDER [TABLE...]

FOLDER is laid out as for race.py. Test losses are relative to that of the config with none.
"""

import json
import sys
import time
from functools import partial
from pathlib import Path

import pandas as pd

from automl.data.dataset import Dataset
from automl.data.prepare import prepare
from automl.metrics.metric import Truth, named_metric
from automl.models.learner import Learner, Lesson
from automl.models.registry import model_class
from automl.models.watch import Judge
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


def measure(dataset: Dataset) -> pd.DataFrame:
    metric, split = named_metric(None, dataset.target.task), dataset.splitter.split(5, 0, 0)
    train, valid, test = dataset.train.take(split.train), dataset.train.take(split.valid), dataset.test
    valid_loss = partial(metric.loss, Truth(valid.y))
    plain = built_in_space("lightgbm").first_configs(len(dataset.train), dataset.shape)[0]
    model_class("lightgbm").warm_up()
    measured = {}
    for name, change in ({"plain": {}} | {name: {name: value} for name, value in SWITCHES.items()}).items():
        lesson = Lesson(train, dataset.shape, 0, valid.x, Judge(valid_loss, valid_loss))
        started = time.process_time()
        learner = Learner.fit("lightgbm", plain | change, lesson)
        measured[name] = (time.process_time() - started, metric.loss(Truth(test.y), learner.predict(test.x)))
    table = pd.DataFrame(measured, index=["seconds", "loss"]).T
    return table.assign(loss=table.loss / table.loss["plain"])


def main(folder: Path, names: list[str]) -> None:
    tables = {entry["name"]: entry for entry in json.loads((folder / "manifest.json").read_text())}
    for name in names or tables:
        entry = tables[name]
        settings = Settings(target=entry["target"], task=entry["task"], holdout=0.25)
        dataset = prepare(pd.read_parquet(folder / entry["file"]), settings)
        print(name, measure(dataset).round(3).to_string(), sep="\n", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
