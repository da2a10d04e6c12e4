"""The report's view of the user's columns: their importance, their effects and what they hold."""

from collections.abc import Sequence

import numpy as np

from automl.data.columns import Column
from automl.data.target import Target
from automl.explain.effects import Effect, decoded, effects
from automl.explain.importance import Importance
from automl.explain.probe import Probe
from automl.report.charts import Chart, axis, bars, chart, colour, dots, label, line, rows_chart
from automl.results.grids import Grid

_SHOWN_COLUMNS, _SHOWN_EFFECTS, _SHOWN_CLASSES, _SHOWN_LEVELS = 15, 4, 6, 3
_PROFILED_COLUMNS = 100
_EFFECT_SECONDS = 1.0


def relied_on(importances: Sequence[Importance]) -> list[str]:
    """The columns whose importance stands clear of the shuffles' noise, and of nothing."""
    least = 0.02 * importances[0].importance
    return [entry.column for entry in importances if entry.importance > max(2 * entry.std, least, 0)]


def column_charts(probe: Probe, importances: Sequence[Importance]) -> list[Chart]:
    top, first = importances[:_SHOWN_COLUMNS], importances[0]
    noise = {"array": [entry.std for entry in top], "color": "#1f2933", "thickness": 1, "width": 2}
    some = f" The first {len(top)} of {len(importances):,} columns." if len(importances) > len(top) else ""
    caption = (
        f"How much worse the score gets when the column is shuffled among {first.rows:,} unseen rows.{some}"
    )
    data, names = [bars([entry.importance for entry in top], error_x=noise)], [entry.column for entry in top]
    found = effects(probe, relied_on(importances)[:_SHOWN_EFFECTS], _EFFECT_SECONDS)
    return [
        rows_chart("Column importance", caption, data, names, axis(f"change in {first.metric}")),
        *(_effect(effect, probe.predictor.target) for effect in found),
    ]


def _effect(effect: Effect, target: Target) -> Chart:
    if target.task == "regression":
        series, outcome = {"": effect.means}, axis(f"predicted {target.name}")
    else:
        moved_most = np.sort(np.argsort(-np.ptp(effect.means, axis=0))[:_SHOWN_CLASSES])
        codes = moved_most if target.positive is None else [target.positive]
        series = {label(target.classes[code]): effect.means[:, code] for code in codes}
        subject = "" if target.positive is None else f" of “{target.classes[target.positive]}”"
        outcome = axis(f"probability{subject}", tickformat=".0%", rangemode="tozero")
    title, caption = f"Effect of {effect.column}", "The mean prediction if every row had this value."
    if effect.kind in ("category", "boolean"):
        places = np.argsort(np.argsort(-next(iter(series.values()))))  # the highest prediction on top
        names = [effect.values[level] for level in np.argsort(places)]
        data = [dots(y, places, colour(i), 11, name=name) for i, (name, y) in enumerate(series.items())]
        found = rows_chart(title, caption, data, names, outcome)
        found.layout["yaxis"]["showgrid"], found.layout["height"] = True, max(found.layout["height"], 220)
        return found
    data = [
        line(effect.values, y, colour(i), name=name, mode="lines+markers")
        for i, (name, y) in enumerate(series.items())
    ]
    return chart(title, caption, data, axis(effect.column), outcome, height=280)


def profile_grid(probe: Probe) -> Grid:
    schema, x = probe.predictor.schema, probe.rows.x
    lines = []
    for column in schema.columns[:_PROFILED_COLUMNS]:
        cells = x[:, schema.sources.index(column.name)]
        gaps = np.isnan(cells)
        missing = f"{gaps.mean():.1%}" if gaps.any() else "0%"
        lines.append([column.name, column.kind, missing, "" if gaps.all() else _values(column, cells[~gaps])])
    notes = [f"From a sample of {len(x):,} training rows, as the models saw them."]
    if len(schema.columns) > len(lines):
        notes.append(
            f"The first {len(lines)} of {len(schema.columns):,} columns; `automl profile` lists all."
        )
    return Grid(["column", "kind", "missing", "values"], lines, notes)


def _values(column: Column, cells: np.ndarray) -> str:
    if column.kind in ("category", "boolean"):
        codes, counts = np.unique(cells, return_counts=True)
        common = np.argsort(-counts, kind="stable")[:_SHOWN_LEVELS]
        shares = zip(decoded(column, codes[common]), counts[common] / len(cells), strict=True)
        more = f" and {len(codes) - len(common):,} more" if len(codes) > len(common) else ""
        return ", ".join(f"{level} ({share:.0%})" for level, share in shares) + more
    points = decoded(column, np.sort(cells)[[0, len(cells) // 2, -1]])
    texts = [point[:10] if isinstance(point, str) else f"{point:,.6g}" for point in points]
    return f"{texts[0]} to {texts[2]}, median {texts[1]}" if texts else ""
