"""A user's own model: any scikit-learn estimator, named in a search space by its import path."""

import inspect
import pickle
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, Self

import cloudpickle
import numpy as np

from automl.data.features.embedding import Embedding
from automl.data.rows import Shape
from automl.data.states import nested, part
from automl.models.contract import ESTIMATOR, Model, Params, State, Training

_MIN_PROBABILITY = 1e-6


def find_estimator(path: str) -> Callable[..., Any]:
    _look_in_working_folder()
    return resolve_name(path)


@dataclass(frozen=True)
class OwnModel(Model):
    """The estimator sees scaled numbers with no gaps, and indicators of each category's commonest levels."""

    embedding: Embedding
    estimator: Any
    n_classes: int

    length = "passes"

    @classmethod
    def fit(cls, training: Training) -> Self:
        rows, shape = training.rows, training.shape
        estimator = _build(training.params, training.seed, is_classifier=bool(shape.n_classes))
        embedding = Embedding.fit(rows.x, shape, np.ones(len(shape.cardinalities)))
        weights = {} if rows.weight is None else {"sample_weight": rows.weight}
        estimator.fit(embedding.transform(rows.x), rows.y, **weights)
        model = cls(embedding, estimator, shape.n_classes)
        training.watch.begin()
        training.watch.step(lambda: model.predict(np.asarray(training.valid_x)))
        return model

    def predict(self, x: np.ndarray) -> np.ndarray:
        if not self.n_classes:
            return np.ravel(self.estimator.predict(self.embedding.transform(x)))
        proba = np.maximum(self.estimator.predict_proba(self.embedding.transform(x)), _MIN_PROBABILITY)
        return proba / proba.sum(axis=1, keepdims=True)

    def state(self) -> State:
        pickled = np.frombuffer(cloudpickle.dumps(self.estimator), np.uint8)
        return {"pickle": pickled} | nested("embedding", self.embedding.state())

    @classmethod
    def restore(cls, state: State, shape: Shape, params: Params) -> Self:
        _look_in_working_folder()
        estimator = pickle.loads(state["pickle"].tobytes())
        return cls(Embedding.restore(part("embedding", state)), estimator, shape.n_classes)


def _build(params: Params, seed: int, *, is_classifier: bool) -> Any:
    from sklearn import base, calibration  # slow to import

    make = find_estimator(params[ESTIMATOR])
    options = {name: value for name, value in params.items() if name not in (ESTIMATOR, OwnModel.length)}
    seeded = {"random_state": seed} if "random_state" in inspect.signature(make).parameters else {}
    estimator = make(**seeded | options)
    if base.is_classifier(estimator) != is_classifier:
        raise TypeError(
            f"this task needs a {'classifier' if is_classifier else 'regressor'}, not {params[ESTIMATOR]}"
        )
    if is_classifier and not hasattr(estimator, "predict_proba"):
        return calibration.CalibratedClassifierCV(estimator, cv=3, ensemble=False)
    return estimator


def _look_in_working_folder() -> None:
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
