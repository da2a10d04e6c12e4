"""Each column's part in one prediction: Shapley values, sampled along a few orders of the columns."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from automl.results.held_out import source_numbers
from automl.results.predictor import Predictor

_BATCH_CELLS = 4_000_000
_MOST_STEPS = 4096  # predictions for one row; a wide table gets fewer orders


@dataclass(frozen=True)
class Explanation:
    """For every row, `base` plus its `contributions` is its `prediction`.

    A classifier's prediction is the probability of `label`: the positive class if there are two, and
    otherwise the row's predicted class.
    """

    contributions: pd.DataFrame  # one column for each of the user's columns that the predictor reads
    base: np.ndarray  # the mean prediction for typical values of the columns
    prediction: np.ndarray
    label: np.ndarray | None


def explain(predictor: Predictor, x: np.ndarray, index: pd.Index | None = None) -> Explanation:
    """Every encoded row gets the same orders, so its explanation does not depend on the rows beside it."""
    background, target = predictor.background, predictor.target
    estimate, typical = predictor.estimate_encoded(x), predictor.estimate_encoded(background)
    outputs = np.zeros(len(x), int)  # which column of its estimate a row explains
    if target.task != "regression":
        outputs = predictor.codes(estimate) if target.positive is None else outputs + target.positive
    prediction = _pick(estimate, outputs)
    paths = _paths(len(background), len(predictor.schema.inputs))
    starts = typical.reshape(len(background), -1)[[start for start, _ in paths]][
        :, outputs
    ]  # (n_paths, n_rows)
    values = np.zeros((len(x), len(predictor.schema.inputs)))
    size = max(_BATCH_CELLS // (values.shape[1] * x.shape[1]), 1)
    for first in range(0, len(x), size):
        batch = slice(first, first + size)
        for (start, turns), base in zip(paths, starts, strict=True):
            between = _walk(predictor, background[start], x[batch], turns, outputs[batch])
            # Both ends are fixed, so the steps sum to their difference whatever the rounding between them.
            steps = np.diff(np.column_stack([base[batch], between, prediction[batch]]), axis=1)
            values[batch] += steps[:, turns] / len(paths)
    return Explanation(
        contributions=pd.DataFrame(values, index=index, columns=list(predictor.schema.inputs)),
        base=starts.mean(axis=0),
        prediction=prediction,
        label=None if target.task == "regression" else target.decode(outputs),
    )


def _paths(n_background: int, n_columns: int) -> list[tuple[int, np.ndarray]]:
    """A background row and each column's turn. An order and its reverse are exact for pairs of columns."""
    rng = np.random.default_rng(0)
    n_starts = np.clip(_MOST_STEPS // (2 * n_columns), 2, n_background)
    orders = [rng.permutation(n_columns) for _ in range(n_starts)]
    return [(start, turns) for start, order in enumerate(orders) for turns in (order, n_columns - 1 - order)]


def _walk(
    predictor: Predictor, start: np.ndarray, x: np.ndarray, turns: np.ndarray, outputs: np.ndarray
) -> np.ndarray:
    """(n_rows, n_columns - 1): the predictions as one column after another takes the row's own value."""
    n_steps = len(turns) - 1
    is_own = turns[source_numbers(predictor.schema)] <= np.arange(n_steps)[:, None]  # (n_steps, n_encoded)
    mixed = np.where(is_own, x[:, None], start).reshape(len(x) * n_steps, x.shape[1])
    return _pick(predictor.estimate_encoded(mixed), np.repeat(outputs, n_steps)).reshape(len(x), n_steps)


def _pick(estimate: np.ndarray, outputs: np.ndarray) -> np.ndarray:
    return estimate if estimate.ndim == 1 else estimate[np.arange(len(estimate)), outputs]
