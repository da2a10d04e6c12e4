"""Figures of the leaderboard: the seeds' scores, which differences are real, and what each model costs."""

import math
from statistics import fmean

from automl.report.charts import BLUE, GREY, ORANGE, Chart, axis, chart, colour, dots, rows_chart
from automl.results.leaderboard import BASELINE, ENSEMBLE, Row, best_single
from automl.results.result import Result
from automl.results.significance import LEVEL
from automl.results.speed_limit import MS_PER_1000_ROWS


def ranking_charts(result: Result, score_title: str) -> list[Chart]:
    """The constant guess is left out: it would squeeze the models into a corner."""
    rows = [row for row in result.summary.leaderboard if row.model != BASELINE]
    scored = [row for row in rows if row.validation_mean is not None]
    charts = [_seeds(scored, score_title), _differences(rows)]
    if len(scored) > 2:
        fit_seconds = {row.model: row.fit_seconds for row in scored if row.fit_seconds}
        charts += [
            _costs("Score and training time", "seconds to fit", fit_seconds, scored, score_title),
            _costs(
                "Score and prediction time", "ms for 1,000 rows", _predict_ms(result), scored, score_title
            ),
        ]
    return [found for found in charts if found]


def _seeds(rows: list[Row], score_title: str) -> Chart:
    points = [(score, place) for place, row in enumerate(rows) for score in row.validation_scores.values()]
    each = dots([x for x, _ in points], [y for _, y in points], opacity=0.5, hoverinfo="x")
    means = dots([row.validation_mean for row in rows], list(range(len(rows))), hoverinfo="x")
    means["marker"] = {"symbol": "line-ns", "size": 16, "line": {"width": 3, "color": ORANGE}}
    caption = "A dot is one retraining, on rows new to it. The bar is the mean."
    return rows_chart("Each seed's score", caption, [each, means], [r.model for r in rows], axis(score_title))


def _differences(rows: list[Row]) -> Chart | None:
    best, tested = best_single(rows), [row for row in rows if row.p_value is not None]
    if not tested:
        return None
    data = []
    for place, row in enumerate(tested):
        color = BLUE if (row.p_value or 0) < LEVEL else GREY
        margin = {"array": [(row.difference_high or 0) - (row.difference or 0)], "color": color, "width": 5}
        data.append(dots([row.difference], [place], color, error_x=margin, hoverinfo="x"))
    caption = (
        f"The difference from {best.model} on the same splits, with its 95% interval. "
        "Blue is a real difference. Grey crosses zero: these seeds cannot tell."
    )
    x = axis(f"{best.metric} less that of {best.model}", rangemode="tozero", zerolinecolor="#1f2933")
    return rows_chart("Which differences are real", caption, data, [row.model for row in tested], x)


def _predict_ms(result: Result) -> dict[str, float]:
    """Of one fit for a model, and of all its members for the ensemble."""
    chosen = {(row.model, row.trial) for row in result.summary.leaderboard}
    seconds = {
        trial.model: fmean(fit.seconds_per_row for *_, fit in trial.fits())
        for trial in result.trials
        if trial.key in chosen
    }
    seconds[ENSEMBLE] = result.predictor.recipe.seconds_per_row
    return {model: value * MS_PER_1000_ROWS for model, value in seconds.items()}


def _costs(title: str, unit: str, costs: dict[str, float], rows: list[Row], score_title: str) -> Chart | None:
    data = [
        dots([costs[row.model]], [row.validation_mean], colour(place), 11, name=row.model)
        for place, row in enumerate(rows)
        if row.model in costs
    ]
    if len(data) < 2:
        return None
    caption = "On one core: one fit of a model, and all the members of the ensemble."
    decades = max(costs.values()) / (min(costs.values()) or math.inf) > 100
    x = axis(unit, type="log", tickformat=",.3~r", dtick=1 if decades else "D2", minorloglabels="complete")
    return chart(title, caption, data, x, axis(score_title))
