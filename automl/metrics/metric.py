"""A score with its direction, so that every stage can minimise a loss and show the natural sign."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from automl.data.rows import Task
from automl.errors import UserError, suggest
from automl.metrics import formulas
from automl.metrics.formulas import Weight

Formula = Callable[[np.ndarray, np.ndarray, Weight], float]
Reading = Literal["probabilities", "labels", "values"]


@dataclass(frozen=True)
class Truth:
    y: np.ndarray
    weight: Weight = None

    def take(self, index: np.ndarray) -> Truth:
        return Truth(self.y[index], None if self.weight is None else self.weight[index])


@dataclass(frozen=True)
class Metric:
    name: str
    formula: Formula
    reads: Reading
    higher_is_better: bool = False
    # Scores of ranks and labels are flat or jumpy from one round to the next, so early stopping and
    # blend weights follow this smooth loss in their place.
    guided_by: str | None = None
    positive: int | None = None  # of two classes

    def score(self, truth: Truth, prediction: np.ndarray) -> float:
        if self.positive == 0 and self.name in _NEED_A_POSITIVE:
            # Reversing the columns would hand ties to the other class than `predict` does.
            prediction = np.eye(2)[prediction.argmax(axis=1)] if self.reads == "labels" else prediction
            return self.formula(1 - truth.y, prediction[:, ::-1], truth.weight)
        return self.formula(truth.y, prediction, truth.weight)

    def loss(self, truth: Truth, prediction: np.ndarray) -> float:
        return self.as_loss(self.score(truth, prediction))

    def as_loss(self, score: float) -> float:
        return -score if self.higher_is_better else score

    as_score = as_loss

    @property
    def guide(self) -> Metric:
        return METRICS[self.guided_by] if self.guided_by else self


_NEED_A_POSITIVE = ("f1", "average_precision")
METRICS = {
    metric.name: metric
    for metric in (
        Metric("log_loss", formulas.log_loss, "probabilities"),
        Metric("roc_auc", formulas.roc_auc, "probabilities", True, "log_loss"),
        Metric("average_precision", formulas.average_precision, "probabilities", True, "log_loss"),
        Metric("accuracy", formulas.accuracy, "labels", True, "log_loss"),
        Metric("balanced_accuracy", formulas.balanced_accuracy, "labels", True, "log_loss"),
        Metric("f1", formulas.f1, "labels", True, "log_loss"),
        Metric("rmse", formulas.rmse, "values", False, "mse"),
        Metric("mse", formulas.mse, "values"),
        Metric("mae", formulas.mae, "values"),
        Metric("r2", formulas.r2, "values", True, "mse"),
        Metric("rmsle", formulas.rmsle, "values"),
    )
}


def check_metric_name(name: str) -> str:
    if name not in METRICS:
        raise UserError(f"There is no metric {name!r}. {suggest(name, METRICS)}")
    return name


def metric_names(task: Task) -> list[str]:
    """Those that suit the task, its default first."""
    return [name for name, metric in METRICS.items() if (metric.reads == "values") == (task == "regression")]


def named_metric(name: str | None, task: Task, positive: int | None = None) -> Metric:
    """
    >>> named_metric(None, "regression").name, named_metric("r2", "regression").as_loss(0.5)
    ('rmse', -0.5)
    """
    suitable = metric_names(task)
    if name is not None and check_metric_name(name) not in suitable:
        raise UserError(
            f"The metric {name} does not score a {task} task. "
            f"Choose from {', '.join(suitable)}, or set --task."
        )
    return replace(METRICS[name or suitable[0]], positive=positive)
