"""Sums, differences, products and ratios of the strongest numbers."""

from dataclasses import dataclass, replace
from itertools import combinations
from typing import Self

import numpy as np

from automl.data.features.fold import Fold, Generator
from automl.data.rows import Shape
from automl.data.states import State

_OPERATIONS = (np.add, np.subtract, np.multiply, np.divide)
_OPERANDS = 7
_SCREENING_ROWS = 6000
_CONTEXT_COLUMNS = 30


@dataclass(frozen=True)
class Arithmetic(Generator):
    formulas: np.ndarray  # (n_formulas, 3): operation, left column, right column

    @classmethod
    def fit(cls, fold: Fold, amount: int) -> tuple[Self, np.ndarray]:
        """Keep the `amount` formulas that trees find most useful beside the original columns."""
        operands = fold.strongest([column for column in fold.shape.numeric if fold.n_values[column] > 2])
        pairs = combinations(operands[:_OPERANDS], 2)
        formulas = [(operation, *pair) for pair in pairs for operation in range(len(_OPERATIONS))]
        candidates = cls(np.array(formulas, dtype=np.int64).reshape(-1, 3))
        if len(formulas) > amount:
            candidates = cls(
                candidates.formulas[np.argsort(-candidates._importance(fold), kind="stable")[:amount]]
            )
        return candidates, candidates.transform(fold.rows.x)

    def _importance(self, fold: Fold) -> np.ndarray:
        sample = fold.rows.take(
            np.random.default_rng(fold.seed).permutation(len(fold.rows))[:_SCREENING_ROWS]
        )
        context = fold.strongest(list(range(sample.x.shape[1])))[:_CONTEXT_COLUMNS]
        cardinalities = (0,) * len(self.formulas) + tuple(fold.shape.cardinalities[c] for c in context)
        widened = replace(sample, x=np.hstack([self.transform(sample.x), sample.x[:, context]]))
        return fold.measure(widened, Shape(cardinalities, fold.shape.n_classes))[: len(self.formulas)]

    def transform(self, x: np.ndarray) -> np.ndarray:
        columns = np.empty((len(x), len(self.formulas)), dtype=np.float32)
        with np.errstate(all="ignore"):
            for column, (operation, left, right) in zip(columns.T, self.formulas, strict=True):
                _OPERATIONS[operation](x[:, left], x[:, right], out=column)
        columns[np.isinf(columns)] = np.nan
        return columns

    def state(self) -> State:
        return {"formulas": self.formulas}

    @classmethod
    def restore(cls, state: State) -> Self:
        return cls(state["formulas"])
