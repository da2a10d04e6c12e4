"""From raw scores to predictions."""

import numpy as np


def from_scores(scores: np.ndarray, n_classes: int) -> np.ndarray:
    """Values (n_rows,) or class probabilities from raw scores (n_rows, n_outputs).

    >>> from_scores(np.zeros((1, 1)), n_classes=2).tolist()
    [[0.5, 0.5]]
    """
    scores = np.asarray(scores, dtype=np.float64)
    if not n_classes:
        return scores.reshape(-1)
    if n_classes == 2:
        odds = np.exp(np.clip(scores.reshape(-1), -35, 35))
        return np.stack([1 / (1 + odds), odds / (1 + odds)], axis=1)
    scores = scores.reshape(-1, n_classes)
    odds = np.exp(np.maximum(scores - scores.max(axis=1, keepdims=True), -70))  # above 0 even as float32
    return odds / odds.sum(axis=1, keepdims=True)
