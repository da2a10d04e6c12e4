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
    prediction, n_columns = _pick(estimate, outputs), len(predictor.schema.inputs)
    starts, turns = _paths(len(background), n_columns)
    bases = typical.reshape(len(background), -1)[starts]  # (n_paths, n_outputs)
    values = np.zeros((len(x), n_columns))
    n_walks, size = len(x) * len(starts), max(_BATCH_CELLS // (n_columns * x.shape[1]), 1)
    for first in range(0, n_walks, size):
        rows, paths = np.divmod(np.arange(first, min(first + size, n_walks)), len(starts))
        ends = bases[paths, outputs[rows]], prediction[rows]
        walked = _walk(predictor, background[starts[paths]], x[rows], turns[paths], outputs[rows], ends)
        np.add.at(values, rows, np.take_along_axis(np.diff(walked), turns[paths], axis=1) / len(starts))
    return Explanation(
        contributions=pd.DataFrame(values, index=index, columns=list(predictor.schema.inputs)),
        base=bases.mean(axis=0)[outputs],
        prediction=prediction,
        label=None if target.task == "regression" else target.decode(outputs),
    )


def _paths(n_background: int, n_columns: int) -> tuple[np.ndarray, np.ndarray]:
    """For each path: its background row, and each column's turn (n_paths, n_columns).

    Every order comes with its reverse, which makes the result exact for interactions of two columns.
    """
    n_starts = np.clip(_MOST_STEPS // (2 * n_columns), 2, n_background)
    turns = np.random.default_rng(0).permuted(np.tile(np.arange(n_columns), (n_starts, 1)), axis=1)
    return np.tile(np.arange(n_starts), 2), np.vstack([turns, n_columns - 1 - turns])


def _walk(
    predictor: Predictor,
    start: np.ndarray,
    x: np.ndarray,
    turns: np.ndarray,
    outputs: np.ndarray,
    ends: tuple[np.ndarray, np.ndarray],
) -> np.ndarray:
    """(n_walks, n_columns + 1): the predictions as one column after another goes from `start` to `x`.

    Both `ends` are given, so the steps sum to their difference whatever the rounding between them.
    """
    encoded_turns = turns[:, source_numbers(predictor.schema)]
    # Among flags and categories, most steps change no value and need no prediction.
    walks, columns = np.nonzero((start != x) & ~(np.isnan(start) & np.isnan(x)))
    changes = np.zeros((len(x), turns.shape[1] + 1), bool)
    changes[walks, 1 + encoded_turns[walks, columns]] = True
    n_changed = changes.cumsum(axis=1)
    has_arrived = n_changed == n_changed[:, -1:]

    walks, steps = np.nonzero(changes & ~has_arrived)
    mixed = np.where(encoded_turns[walks] < steps[:, None], x[walks], start[walks])
    by_changes = np.tile(ends[0][:, None], changes.shape[1])
    by_changes[walks, n_changed[walks, steps]] = _pick(predictor.estimate_encoded(mixed), outputs[walks])
    return np.where(has_arrived, ends[1][:, None], np.take_along_axis(by_changes, n_changed, axis=1))


def _pick(estimate: np.ndarray, outputs: np.ndarray) -> np.ndarray:
    return estimate if estimate.ndim == 1 else estimate[np.arange(len(estimate)), outputs]
