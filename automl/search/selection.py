"""Greedy selection of trials whose held-out predictions blend well."""

from collections.abc import Callable

import numpy as np

from automl.metrics.formulas import probability_of_truth
from automl.metrics.metric import Metric, Truth
from automl.search.ledger import Ledger, Trial

_STEPS = 24
_SHARES = (0.1, 0.25, 0.5, 0.8)  # of the blend, that a newcomer may take
_MIN_GAIN = 2e-4
_MAX_ROWS = 30_000
_BEST_PER_MODEL = 5
_MAX_CANDIDATES = 48
# A user's metric is called once per candidate and step, at a cost that we cannot know.
_CUSTOM_STEPS, _CUSTOM_ROWS, _CUSTOM_CANDIDATES = 8, 10_000, 8
_ROW_LOSSES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "log_loss": lambda probability: -np.log(probability),
    "mse": np.square,
    "mae": np.abs,
}


def shortlist(ledger: Ledger, metric: Metric) -> list[Trial]:
    """The trials worth offering to the blend: the finalists, each model's best, and the varied portfolio."""
    places = {trial.key: place for model in ledger.models for place, trial in enumerate(ledger.ranked(model))}
    trials = [
        trial
        for trial in ledger.ranked()
        if trial.seeds or trial.portfolio_entry is not None or places[trial.key] < _BEST_PER_MODEL
    ]
    trials.sort(key=lambda trial: (not trial.seeds, places[trial.key]))
    return (ledger.grown() + trials)[
        : _MAX_CANDIDATES if metric.guide.name in _ROW_LOSSES else _CUSTOM_CANDIDATES
    ]


def held_out_predictions(
    ledger: Ledger, trial: Trial, rows: np.ndarray, *, finals: bool
) -> np.ndarray | None:
    """For each of the sorted `rows`, the mean of the fits that held it out; None if a row has none."""
    total, count = None, np.zeros(len(rows), np.float32)
    for stage, index, _ in trial.fits():
        if stage == "fold" or finals:
            held_out, prediction = ledger.read_fit(trial, stage, index, "rows", "valid")
            total = np.zeros((len(rows), *prediction.shape[1:]), prediction.dtype) if total is None else total
            positions = np.searchsorted(rows, held_out).clip(max=len(rows) - 1)
            wanted = rows[positions] == held_out
            total[positions[wanted]] += prediction[wanted]
            count[positions[wanted]] += 1
    return (total.T / count).T if total is not None and count.all() else None


def covering(ledger: Ledger, trials: list[Trial], rows: np.ndarray) -> tuple[list[Trial], np.ndarray] | None:
    """Those of the trials whose folds and finals held out all the `rows`, with their stacked predictions."""
    read = [(trial, held_out_predictions(ledger, trial, rows, finals=True)) for trial in trials]
    found = [(trial, prediction) for trial, prediction in read if prediction is not None]
    return ([trial for trial, _ in found], np.stack([each for _, each in found])) if found else None


def greedy_weights(predictions: np.ndarray, truth: Truth, metric: Metric) -> np.ndarray:
    """Add, with replacement, whichever candidate most lowers the loss of the average; keep the best step.

    predictions is (n_candidates, n_rows) or (n_candidates, n_rows, n_classes).

    >>> from automl.metrics.metric import METRICS
    >>> greedy_weights(np.array([[1.0], [-1.0], [5.0]]), Truth(np.zeros(1)), METRICS["mse"]).tolist()
    [0.5, 0.5, 0.0]
    """
    steps = _STEPS if metric.guide.name in _ROW_LOSSES else _CUSTOM_STEPS
    terms, losses_of = _linear_form(predictions, truth, metric.guide)
    picks, total = np.zeros(len(terms)), np.zeros_like(terms[0])
    best_loss, best_picks = np.inf, np.eye(len(terms))[0]
    for step in range(1, steps + 1):
        losses = np.nan_to_num(losses_of((total + terms) / step), nan=np.inf)
        choice = np.lexsort((-picks, losses))[0]  # on a tie, a candidate that is already in
        picks[choice] += 1
        total += terms[choice]
        if step == 1 or losses[choice] < best_loss - 1e-6 * abs(best_loss):
            best_loss, best_picks = losses[choice], picks.copy()
    return best_picks / best_picks.sum()


def affordable_blend(
    predictions: np.ndarray, truth: Truth, metric: Metric, costs: np.ndarray, budget: float
) -> dict[int, float]:
    """Weights by candidate: the best that `budget` pays for, and then each next by its gain for its cost.

    >>> from automl.metrics.metric import METRICS
    >>> predictions, costs = np.array([[0.5], [1.0], [-1.0]]), np.array([9.0, 1.0, 1.0])
    >>> affordable_blend(predictions, Truth(np.zeros(1)), METRICS["mse"], costs, budget=2)
    {1: 0.5, 2: 0.5}
    """
    terms, losses_of = _linear_form(predictions, truth, metric.guide)
    weights: dict[int, float] = {}
    blend, loss = np.zeros_like(terms[0]), np.inf
    while options := [i for i in range(len(terms)) if i not in weights and costs[i] <= budget]:
        shares = _SHARES if weights else (1.0,)
        losses = np.nan_to_num([losses_of(blend + s * (terms[options] - blend)) for s in shares], nan=np.inf)
        reached = losses.min(axis=0)
        worth = (
            (loss - reached - _MIN_GAIN * abs(loss)) / np.sqrt(costs[options] + 0.01) if weights else -reached
        )
        best = int(worth.argmax())
        if weights and not worth[best] > 0:
            break
        choice, share = options[best], shares[losses[:, best].argmin()]
        weights = {i: weight * (1 - share) for i, weight in weights.items()} | {choice: share}
        blend, loss, budget = blend + share * (terms[choice] - blend), reached[best], budget - costs[choice]
    return weights


def _linear_form(
    predictions: np.ndarray, truth: Truth, guide: Metric
) -> tuple[np.ndarray, Callable[[np.ndarray], np.ndarray]]:
    """The least of each candidate that must be averaged, and the losses of a stack of such averages."""
    max_rows = _MAX_ROWS if guide.name in _ROW_LOSSES else _CUSTOM_ROWS
    if len(truth.y) > max_rows:
        sample = np.sort(np.random.default_rng(0).choice(len(truth.y), max_rows, replace=False))
        predictions, truth = predictions[:, sample], truth.take(sample)
    if guide.name not in _ROW_LOSSES:
        return predictions, lambda blends: np.array([guide.loss(truth, blend) for blend in blends])
    if guide.name == "log_loss":
        terms = np.stack([probability_of_truth(truth.y, proba) for proba in predictions])
    else:
        terms = predictions - truth.y
        terms = terms / (np.abs(terms).mean() or 1)
    weight = (np.ones(len(truth.y)) if truth.weight is None else truth.weight).astype(np.float32)
    return terms.astype(np.float32), lambda blends: _ROW_LOSSES[guide.name](blends) @ weight
