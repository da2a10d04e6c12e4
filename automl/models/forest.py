"""Random forests and extremely randomised trees: scikit-learn grows each tree, and we keep its arrays."""

import math
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from automl.data.rows import Shape
from automl.models.contract import Model, Params, State, Training
from automl.models.levels import Levels
from automl.models.tree_arrays import Trees

_CHECKPOINTS = (10, 25, 50)
_MOST_LEVELS = 2**24
_MOST_LEAVES = 20_000  # per tree: bounds the saved size
_PRIOR_TREES = 0.1  # the class shares get this many votes, so that no class is ruled out


@dataclass(frozen=True)
class _Forest(Model):
    trees: Trees
    levels: Levels  # trees split a category's rank by frequency
    prior: np.ndarray  # (n_classes,) class shares; empty for regression

    length = "trees"
    splitter: ClassVar[str]
    bootstrap: ClassVar[bool]

    @classmethod
    def fit(cls, training: Training) -> Self:
        rows, n_classes = training.rows, training.shape.n_classes
        levels = Levels.fit(rows.x, training.shape, most=_MOST_LEVELS)
        x = levels.transform(rows.x)
        valid_x = x[:0] if training.valid_x is None else levels.transform(training.valid_x)
        totals = np.bincount(rows.y, rows.weight, n_classes) if n_classes else np.zeros(0)
        prior = totals / totals.sum()
        grown: list[Trees] = []

        def predict() -> np.ndarray:
            return _average(Trees.joined(grown), valid_x, prior)

        random = np.random.default_rng(training.seed)
        training.watch.begin(checkpoints=_CHECKPOINTS)
        going = True
        while going:
            grown.append(cls._grow(x, training, random))
            going = training.watch.step(predict)
        return cls(Trees.joined(grown), levels, prior)

    @classmethod
    def _grow(cls, x: np.ndarray, training: Training, random: np.random.Generator) -> Trees:
        from sklearn import config_context, tree  # slow to import, and not needed to predict

        rows, params = training.rows, training.params
        size = min(max(round(len(rows) * params["max_samples"]), 2), params["max_rows"], len(rows))
        drawn, repeats = np.unique(random.choice(len(rows), size, replace=cls.bootstrap), return_counts=True)
        kind = tree.DecisionTreeClassifier if training.shape.n_classes else tree.DecisionTreeRegressor
        grower = kind(
            splitter=cls.splitter,
            max_features=float(params["max_features"]),
            min_samples_leaf=max(params["min_samples_leaf"], math.ceil(size / _MOST_LEAVES)),
            random_state=random.integers(2**31),
        )
        weight = repeats if rows.weight is None else repeats * rows.weight[drawn]
        with config_context(skip_parameter_validation=True):
            grower.fit(x[drawn], rows.y[drawn], sample_weight=weight)
        trees = Trees.from_sklearn(grower.tree_)
        if training.shape.n_classes:  # the draw may lack a class
            trees.output[:] = grower.classes_[trees.output]
        return trees

    def predict(self, x: np.ndarray) -> np.ndarray:
        return _average(self.trees, self.levels.transform(x), self.prior)

    def state(self) -> State:
        return self.trees.state() | self.levels.state() | {"prior": self.prior}

    @classmethod
    def restore(cls, state: State, shape: Shape, params: Params) -> Self:
        return cls(Trees.restore(state), Levels.restore(state, shape), state["prior"])


class RandomForest(_Forest):
    splitter, bootstrap = "best", True


class ExtraTrees(_Forest):
    splitter, bootstrap = "random", False


def _average(trees: Trees, x: np.ndarray, prior: np.ndarray) -> np.ndarray:
    if not len(prior):
        return trees.sum(x, 1)[:, 0] / len(trees.roots)
    votes = trees.sum(x, len(prior)) + _PRIOR_TREES * prior
    return votes / votes.sum(axis=1, keepdims=True)
