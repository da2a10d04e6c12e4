"""A user's function as a metric."""

import inspect
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from automl.errors import UserError
from automl.metrics.formulas import Weight
from automl.metrics.metric import METRICS, Metric, Reading, Truth

_PROBE_ROWS = 2000


@dataclass(frozen=True)
class _Call:
    """Calls `function(y_true, prediction)` as scikit-learn's scorers do, in the user's own labels."""

    function: Callable[..., float]
    reads: Reading
    classes: np.ndarray
    options: dict[str, Any]
    column: int  # whose probability a binary metric gets

    def __call__(self, y: np.ndarray, prediction: np.ndarray, weight: Weight) -> float:
        if self.reads == "labels":
            prediction = self.classes[prediction.argmax(axis=1)]
        elif self.reads == "probabilities":
            prediction = prediction / prediction.sum(axis=1, keepdims=True, dtype=np.float64)
            prediction = prediction[:, self.column] if len(self.classes) == 2 else prediction
        options = self.options if weight is None else self.options | {"sample_weight": weight}
        return float(self.function(y if self.reads == "values" else self.classes[y], prediction, **options))


def custom_metric(
    function: Callable[..., float],
    truth: Truth,
    classes: np.ndarray,
    positive: int | None,
    *,
    positive_is_a_guess: bool = False,
) -> Metric:
    """Learn what the function reads, and which way is better, from a good and a bad prediction."""
    name = getattr(function, "__name__", "custom").strip("<>")
    name = f"custom_{name}" if name in METRICS else name
    truth, good, bad = _probe(truth, len(classes))
    readings: tuple[Reading, ...] = ("probabilities", "labels") if len(classes) else ("values",)
    cause = "it gives a good and a bad prediction the same score, or no number"
    for reads in readings:
        call = _call(function, reads, classes, positive)
        try:
            with warnings.catch_warnings(action="ignore"):
                gain = call(truth.y, good, truth.weight) - call(truth.y, bad, truth.weight)
        except Exception as error:
            cause = f"{type(error).__name__}: {error}"
            continue
        if not (np.isfinite(gain) and gain):
            continue
        is_ambiguous = reads == "probabilities" and call.column == 0 and "pos_label" not in call.options
        if is_ambiguous and positive_is_a_guess:
            raise UserError(
                f"The metric {name} reads one class's probability, and either of {classes.tolist()} "
                "could be meant. Name that class with `positive`."
            )
        return Metric(name, call, reads, higher_is_better=gain > 0, positive=positive)
    weights = "" if truth.weight is None else ", sample_weight=weights"
    raise UserError(f"The metric cannot be used as {name}(y_true, prediction{weights}): {cause}")


def probe_scores(metric: Metric, truth: Truth, n_classes: int) -> list[float]:
    """Scores that tell two functions of the same name apart."""
    truth, good, bad = _probe(truth, n_classes)
    return [float(f"{metric.score(truth, prediction):.6g}") for prediction in (good, bad)]


def _call(function: Callable[..., float], reads: Reading, classes: np.ndarray, positive: int | None) -> _Call:
    accepted = inspect.signature(function).parameters
    options: dict[str, Any] = {}
    if "labels" in accepted and reads == "probabilities":
        options["labels"] = classes  # a fold may lack a class
    if "pos_label" in accepted and positive is not None:
        return _Call(function, reads, classes, options | {"pos_label": classes[positive]}, positive)
    # scikit-learn's scores without `pos_label` always read the probability of the greater label.
    is_scikit_learns = getattr(function, "__module__", "").startswith("sklearn.")
    return _Call(function, reads, classes, options, 1 if is_scikit_learns or positive is None else positive)


def _probe(truth: Truth, n_classes: int) -> tuple[Truth, np.ndarray, np.ndarray]:
    rng = np.random.default_rng(0)
    one_of_each = np.unique(truth.y, return_index=True)[1] if n_classes else np.zeros(0, int)
    truth = truth.take(np.union1d(rng.permutation(len(truth.y))[:_PROBE_ROWS], one_of_each))
    if not n_classes:
        ranks = np.argsort(np.argsort(truth.y))
        reversed_order = np.sort(truth.y)[::-1][ranks]
        return truth, 0.99 * truth.y + 0.01 * reversed_order, reversed_order
    right, wrong = np.eye(n_classes)[truth.y], np.eye(n_classes)[(truth.y + 1) % n_classes]
    return truth, 0.9 * right + 0.1 / n_classes, 0.9 * wrong + 0.1 / n_classes
