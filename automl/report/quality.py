"""Figures of the ensemble's errors, on the test rows or, without any, out of fold."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from sklearn.metrics import confusion_matrix, precision_recall_curve, roc_curve

from automl.data.target import Target
from automl.metrics.metric import METRICS, Truth
from automl.report.charts import BLUE, Chart, axis, chart, colour, dots, guide, label, line, named_axis
from automl.results.grids import number
from automl.results.leaderboard import Evidence
from automl.results.predictor import Predictor

_CURVE_POINTS, _DOTS = 200, 2000
_CURVED_CLASSES, _CONFUSED_CLASSES = 6, 12
_BINS = 10
_LEVEL = 0.9
_ROWS_FOR_AN_INTERVAL = 20


@dataclass(frozen=True)
class Scored:
    name: str  # of the rows, for a sentence
    truth: Truth
    estimate: np.ndarray
    decisions: np.ndarray
    is_test: bool

    @classmethod
    def of(cls, evidence: Evidence) -> Self:
        if test := evidence.test:
            name = f"{len(test.y):,} test rows"
            return cls(name, test, evidence.blend_test, evidence.blend_test_decisions, True)
        truth, name = (
            evidence.train.take(evidence.blend_rows),
            f"{len(evidence.blend_rows):,} validation rows",
        )
        return cls(name, truth, evidence.blend_valid, evidence.blend_decisions, False)


def quality_sentences(scored: Scored, predictor: Predictor) -> list[str]:
    """The score in terms that need no knowledge of the metric."""
    truth, target = scored.truth, predictor.target
    if target.task != "regression":
        right = METRICS["accuracy"].score(truth, scored.decisions)
        counts = np.bincount(truth.y, truth.weight)
        return [
            f"The predictor names the right class for {right:.1%} of {scored.name}. Always answering "
            f"“{target.classes[counts.argmax()]}” would be right for {counts.max() / counts.sum():.1%}."
        ]
    error = METRICS["mae"].score(truth, scored.estimate)
    constant = METRICS["mae"].score(truth, np.full(len(truth.y), np.median(truth.y)))
    sentences = [
        f"On {scored.name} the predictor is off by {number(error)} on average. "
        f"Always answering the median would be off by {number(constant, error)}."
    ]
    if scored.is_test and predictor.recipe.conformal.n_rows >= _ROWS_FOR_AN_INTERVAL:
        lower, upper = predictor.interval(scored.estimate, _LEVEL).T
        covered = np.mean((lower <= truth.y) & (truth.y <= upper))
        sentences.append(f"Its {_LEVEL:.0%} intervals hold the true value for {covered:.1%} of them.")
    return sentences


def quality_charts(scored: Scored, target: Target) -> list[Chart]:
    if target.task == "regression":
        return _residuals(scored, target.name)
    counts = np.bincount(scored.truth.y, minlength=len(target.classes))
    common = [int(code) for code in np.argsort(-counts, kind="stable") if 0 < counts[code] < counts.sum()]
    curved = sorted(common[:_CURVED_CLASSES]) if target.positive is None else [target.positive]
    curves = _curves(scored, target, curved) if common else []
    return [_confusion(scored, target, counts), _calibration(scored, target), *curves]


def _curves(scored: Scored, target: Target, codes: list[int]) -> list[Chart]:
    rocs, precisions = [guide([0, 1], [0, 1])], []
    for place, code in enumerate(codes):
        hits, chance, name = scored.truth.y == code, scored.estimate[:, code], label(target.classes[code])
        false, true, _ = roc_curve(hits, chance, sample_weight=scored.truth.weight)
        precision, recall, _ = precision_recall_curve(hits, chance, sample_weight=scored.truth.weight)
        rocs.append(line(_thinned(false), _thinned(true), colour(place), name=name))
        precisions.append(line(_thinned(recall), _thinned(precision), colour(place), name=name))
    which = "Each common class against the rest." if len(codes) > 1 else f"For “{target.classes[codes[0]]}”."
    return [
        chart("ROC", f"{which} The dotted line is chance.", rocs, _shares("false alarms"), _shares("recall")),
        chart("Precision and recall", which, precisions, _shares("recall"), _shares("precision")),
    ]


def _calibration(scored: Scored, target: Target) -> Chart:
    proba, truth = scored.estimate, scored.truth
    codes = proba.argmax(axis=1) if target.positive is None else np.full(len(proba), target.positive)
    said = proba[np.arange(len(proba)), codes]
    bins = np.array_split(np.argsort(said), np.clip(len(said) // 20, 1, _BINS))
    x, y = (
        [np.average(values[rows], weights=truth.take(rows).weight) for rows in bins]
        for values in (said, truth.y == codes)
    )
    subject = "the likeliest class" if target.positive is None else f"“{target.classes[target.positive]}”"
    caption = f"The probability given to {subject}, and how often it came true. Honest ones lie on the line."
    data = [guide([0, 1], [0, 1]), line(x, y, mode="lines+markers")]
    return chart("Calibration", caption, data, _shares("predicted"), _shares("observed"))


def _confusion(scored: Scored, target: Target, counts: np.ndarray) -> Chart:
    codes = np.sort(np.argsort(-counts, kind="stable")[:_CONFUSED_CLASSES])
    cells = confusion_matrix(scored.truth.y, scored.decisions.argmax(axis=1), labels=codes)
    heat = {
        "type": "heatmap",
        "z": cells / np.maximum(counts[codes], 1)[:, None],
        "text": cells,
        "texttemplate": "%{text:,}",
        "hovertemplate": "%{text:,} rows, %{z:.0%} of the true class<extra></extra>",
        "colorscale": [[0, "#f4f7fb"], [1, BLUE]],
    } | {"zmin": 0, "zmax": 1, "showscale": False, "xgap": 2, "ygap": 2}
    some = f" Only the {len(codes)} commonest classes are shown." if len(codes) < len(counts) else ""
    names = target.classes[codes].tolist()
    x, y = named_axis(names, "predicted"), named_axis(names, "true", autorange="reversed")
    return chart("Confusion", f"Rows by true and predicted class.{some}", [heat], x, y)


def _residuals(scored: Scored, name: str) -> list[Chart]:
    y, predicted = scored.truth.y, scored.estimate
    shown = np.random.default_rng(0).permutation(len(y))[:_DOTS]
    ends, errors = [predicted[shown].min(), predicted[shown].max()], y - predicted
    counts, edges = np.histogram(errors, 40, tuple(np.quantile(errors, [0.005, 0.995])))
    some = f" A sample of {_DOTS:,} rows." if len(y) > _DOTS else ""
    against = [dots(predicted[shown], y[shown], size=5, opacity=0.4), guide(ends, ends)]
    spread = [dots(predicted[shown], errors[shown], size=5, opacity=0.4), guide(ends, [0, 0])]
    histogram = [{"type": "bar", "x": (edges[1:] + edges[:-1]) / 2, "y": counts, "marker": {"color": BLUE}}]
    error = axis("true less predicted")
    return [
        chart(
            "True and predicted",
            f"Perfect predictions lie on the line.{some}",
            against,
            axis("predicted"),
            axis(name),
        ),
        chart("Residuals", "A bend or a funnel shows where it errs more.", spread, axis("predicted"), error),
        chart(
            "Size of the errors", "The middle 99% of the rows.", histogram, error, axis("rows"), bargap=0.05
        ),
    ]


def _shares(title: str) -> dict[str, object]:
    return axis(title, range=[-0.02, 1.02], tickformat=".0%")


def _thinned(values: np.ndarray) -> np.ndarray:
    return values[np.unique(np.linspace(0, len(values) - 1, _CURVE_POINTS).round().astype(int))].round(4)
