"""A bound on the rows of a model whose cost would outgrow a large table."""

import numpy as np

from automl.data.rows import Rows
from automl.models.contract import Training


def sampled_rows(training: Training, *, most: float = np.inf) -> Rows:
    """Up to `max_rows` and `most` training rows, shuffled, and one more for each class that these lack."""
    rows, most = training.rows, min(training.params["max_rows"], most)
    order = np.random.default_rng(training.seed).permutation(len(rows))
    firsts = np.unique(rows.y[order], return_index=True)[1] if training.shape.n_classes else order[:0]
    return rows.take(np.r_[order[:most], order[firsts[firsts >= most]]])
