"""How much worse the predictor scores when one column is shuffled among the rows."""

import math
from dataclasses import dataclass

import numpy as np

from automl.explain.probe import Probe
from automl.metrics.metric import METRICS, Metric, Truth, named_metric
from automl.results.archive import Summary
from automl.results.held_out import source_numbers

SECONDS = 10.0  # on one core; it sets how many rows are used
_SHUFFLES, _FEWEST_SHUFFLES = 5, 2


@dataclass(frozen=True)
class Importance:
    column: str
    importance: float  # the mean loss of score
    std: float  # over the shuffles
    metric: str
    rows: int


def permutation_importance(probe: Probe, summary: Summary, seconds: float = SECONDS) -> list[Importance]:
    """Most important first. The encoded parts of a date or a text move together."""
    schema = probe.predictor.schema
    n_columns, sources = len(schema.inputs), source_numbers(schema)
    affordable = seconds / (probe.seconds_per_row * len(probe.rows) * n_columns)
    n_shuffles = int(np.clip(affordable, _FEWEST_SHUFFLES, _SHUFFLES))
    probe = probe.within(seconds, n_shuffles * n_columns)
    x, truth = probe.rows.x, Truth(probe.rows.y, probe.rows.weight)
    [intact] = probe.predict([(sources[:0], x[:, :0])])
    metric, rng = _metric(summary, truth, intact), np.random.default_rng(0)
    blocks = [np.flatnonzero(sources == number) for number in range(n_columns)]
    shuffles = [x[rng.permutation(len(x))] for _ in range(n_shuffles)]
    estimates = probe.predict([(block, shuffled[:, block]) for block in blocks for shuffled in shuffles])
    losses = np.reshape([metric.loss(truth, estimate) for estimate in estimates], (n_columns, n_shuffles))
    found = [
        Importance(name, float(rises.mean()), float(rises.std(ddof=1)), metric.name, len(x))
        for name, rises in zip(schema.inputs, losses - metric.loss(truth, intact), strict=True)
    ]
    return sorted(found, key=lambda entry: -entry.importance)


def _metric(summary: Summary, truth: Truth, estimate: np.ndarray) -> Metric:
    """The run's, unless it is a function, undefined on these rows, or too coarse to show a small change."""
    name = summary.settings["metric"]
    metric = named_metric(name if name in METRICS else None, summary.task, summary.positive)
    is_usable = metric.reads != "labels" and math.isfinite(metric.score(truth, estimate))
    return metric if is_usable else named_metric(None, summary.task)
