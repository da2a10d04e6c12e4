"""What makes two calls the same run."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any

import numpy as np

from automl.data.dataset import Dataset
from automl.metrics.custom import probe_scores
from automl.metrics.metric import METRICS, Metric, Truth
from automl.settings import Settings

_SETTINGS = (
    "folds",
    "search_rows",
    "seed",
    "features",
    "configs",
    "weight",
    "group",
    "time_column",
    "fold_column",
    "duplicates",
)


def identity_of(
    settings: Settings, dataset: Dataset, metric: Metric, overrides: Mapping[str, Any]
) -> dict[str, Any]:
    """Keys are named as users know them, since a refusal lists those that differ.

    Time, trials, seeds, finalists and models are left out: changing them extends a run.
    """
    train, test = dataset.train, dataset.test
    schema_info, schema_arrays = dataset.schema.to_state()
    arrays = [*vars(train).values(), *(vars(test).values() if test else ()), *schema_arrays.values()]
    if dataset.splitter.fixed_folds:
        folds = dataset.splitter.fixed_folds
        arrays += [dataset.splitter.split(folds, 0, fold).valid for fold in range(folds)]
    is_custom = metric.name not in METRICS
    identity = {name: getattr(settings, name) for name in _SETTINGS} | {
        "data or column settings": _digest([schema_info, dataset.target.classes.tolist()], arrays),
        "holdout": len(test) if test else 0,
        "target": dataset.target.name,
        "task": dataset.target.task,
        "positive": dataset.target.positive,
        "metric": [
            metric.name,
            *(probe_scores(metric, Truth(train.y), dataset.shape.n_classes) if is_custom else ()),
        ],
        "spaces": _digest(overrides, []),
    }
    return json.loads(json.dumps(identity))


def _digest(info: Any, arrays: list[np.ndarray | None]) -> str:
    digest = hashlib.sha256(json.dumps(info, sort_keys=True, default=str).encode())
    for array in arrays:
        digest.update(b"none" if array is None else np.ascontiguousarray(array).data)
    return digest.hexdigest()[:32]
