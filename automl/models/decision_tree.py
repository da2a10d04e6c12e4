"""One decision tree: scikit-learn grows it, and each node's value is shrunk towards its parent's."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from automl.data.rows import Shape
from automl.models.contract import Model, Params, State, Training
from automl.models.levels import Levels
from automl.models.sampling import sampled_rows
from automl.models.tree_arrays import Trees

_MOST_LEVELS = 2**24
_LEAST_PROBABILITY = 1e-9


@dataclass(frozen=True)
class DecisionTree(Model):
    tree: Trees
    levels: Levels  # the tree splits a category's rank by frequency
    n_classes: int

    length = "trees"

    @classmethod
    def fit(cls, training: Training) -> Self:
        from sklearn import tree  # slow to import, and not needed to predict

        rows, params, n_classes = sampled_rows(training), training.params, training.shape.n_classes
        levels = Levels.fit(rows.x, training.shape, most=_MOST_LEVELS)
        grower = (tree.DecisionTreeClassifier if n_classes else tree.DecisionTreeRegressor)(
            criterion="entropy" if n_classes else "squared_error",
            max_depth=params["depth"],
            min_samples_leaf=min(params["min_samples_leaf"], max(len(rows) // 10, 1)),
            random_state=training.seed,
        )
        training.watch.begin()
        training.watch.check_deadline()
        grower.fit(levels.transform(rows.x), rows.y, sample_weight=rows.weight)
        _shrink(grower.tree_, params["shrinkage"])
        model = cls(Trees.from_sklearn(grower.tree_), levels, n_classes)
        training.watch.step(lambda: model.predict(np.asarray(training.valid_x)))
        return model

    def predict(self, x: np.ndarray) -> np.ndarray:
        values = self.tree.sum(self.levels.transform(x), self.n_classes or 1)
        if not self.n_classes:
            return values[:, 0]
        values += _LEAST_PROBABILITY
        return values / values.sum(axis=1, keepdims=True)

    def state(self) -> State:
        return self.tree.state() | self.levels.state()

    @classmethod
    def restore(cls, state: State, shape: Shape, params: Params) -> Self:
        tree = Trees.restore(state)
        return cls(tree, Levels.restore(state, shape), shape.n_classes)


def _shrink(tree: Any, prior_rows: float) -> None:
    """Hierarchical shrinkage (Agarwal et al., 2022): a split of few rows moves the value less."""
    values, exact = tree.value, tree.value.copy()
    trust = tree.n_node_samples / (tree.n_node_samples + prior_rows)
    children = np.column_stack([tree.children_left, tree.children_right])
    for parent in np.flatnonzero(children[:, 0] >= 0):  # parents come before their children
        values[children[parent]] = values[parent] + trust[parent] * (exact[children[parent]] - exact[parent])
