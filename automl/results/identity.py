"""What makes two calls the same run."""

import hashlib
import json
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from automl.metrics.custom import probe_scores
from automl.metrics.metric import METRICS, Metric, Truth
from automl.models.contract import ESTIMATOR
from automl.search.space import Space
from automl.settings import Settings

if TYPE_CHECKING:
    from automl.data.dataset import Dataset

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
    settings: Settings, dataset: Dataset, metric: Metric, spaces: Mapping[str, Any]
) -> dict[str, Any]:
    """Keys are named as users know them, since a refusal lists those that differ.

    Time, trials, seeds, finalists and models are left out: changing them extends a run.
    """
    train, test = dataset.train, dataset.test
    schema_info, schema_arrays = dataset.schema.to_state()
    for column in schema_info["columns"]:
        column.pop("currency", None)  # it only guards prediction, and shapes no fit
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
        "spaces": spaces,
    }
    return json.loads(json.dumps(identity, default=str))


def differences(stored: dict[str, Any], given: dict[str, Any], searched: Mapping[str, Space]) -> list[str]:
    """The keys in which two identities differ. `searched` are the spaces of the run that has the first."""
    if isinstance(stored["spaces"], str):  # format 1 has a digest, which covers the built-in spaces too
        had_none = stored["spaces"] == _digest({}, [])
        agrees = all(_has(searched[m], space) for m, space in given["spaces"].items() if m in searched)
        stored = stored | {
            "spaces": given["spaces"] if agrees and had_none != bool(given["spaces"]) else None
        }
    return sorted(key for key in stored.keys() | given.keys() if stored.get(key) != given.get(key))


def _has(space: Space, declared: dict[str, Any]) -> bool:
    given = Space.model_validate({key: value for key, value in declared.items() if key != ESTIMATOR})
    if ESTIMATOR in declared:
        return space.params | given.params == space.params
    return given.params.keys() <= space.params.keys() and space.overridden(given) == space


def _digest(info: Any, arrays: list[np.ndarray | None]) -> str:
    digest = hashlib.sha256(json.dumps(info, sort_keys=True, default=str).encode())
    for array in arrays:
        digest.update(b"none" if array is None else np.ascontiguousarray(array).data)
    return digest.hexdigest()[:32]
