"""Leaderboards as cells of text, for the terminal, the dashboard and the report to lay out."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean

from automl.results.leaderboard import BASELINE, ENSEMBLE, Row, best_single


@dataclass(frozen=True)
class Grid:
    header: list[str]
    rows: list[list[str]]
    notes: list[str] = field(default_factory=list)


def number(value: float | None, like: float | None = None) -> str:
    """About four significant digits, or the decimals that `like` would get, so that a column lines up.

    >>> number(0.27834), number(27030.5), number(0.00123, like=0.27834), number(None)
    ('0.2783', '27030', '0.0012', '-')
    """
    if value is None:
        return "-"
    magnitude = math.floor(math.log10(abs(like or value or 1)))
    return f"{value:.3e}" if abs(magnitude) > 8 else f"{value:.{max(0, 3 - magnitude)}f}"


def spread(mean: float | None, deviation: float | None, like: float | None) -> str:
    return number(mean, like) + ("" if deviation is None else f" ± {number(deviation, like)}")


def leaderboard_grid(rows: Sequence[Row]) -> Grid:
    """One metric's rows. Columns that no row fills are left out."""
    like, best = rows[0].validation_mean, best_single(rows)
    searched = any(row.trials for row in rows)
    cells = []
    for row in rows:
        p_value = "" if row.p_value is None else "<0.001" if row.p_value < 0.001 else f"{row.p_value:.3f}"
        cells.append(
            {
                "model": row.model,
                f"validation {row.metric}": spread(row.validation_mean, row.validation_std, like),
                "test": "" if row.test_mean is None else spread(row.test_mean, row.test_std, like),
                "p": "best" if row is best and row.seeds else p_value,
                "seeds": str(row.seeds) if row.is_single else "",
                "whole": str(row.whole_fits or ""),
                "trials": str(row.trials) if row.is_single and searched else "",
                "pruned": str(row.pruned) if row.is_single and searched else "",
                "fit s": "" if row.fit_seconds is None else f"{row.fit_seconds:.2f}",
                "blend": f"{row.weight:.0%}" if row.weight else "",
            }
        )
    header = [name for name in cells[0] if any(line[name] for line in cells)]
    notes = [f"{row.model}: {row.note}{_search_score(row, like)}" for row in rows if row.note]
    notes += [
        f"{row.model}: {row.failed} of its trials failed" for row in rows if row.failed and not row.note
    ]
    return Grid(header, [[line[name] for name in header] for line in cells], notes)


def comparison_grid(leaderboards: Mapping[str, Sequence[Row]]) -> Grid:
    """Models by data sets: each validation score with its spread, and the mean rank."""
    ranks = _mean_ranks(list(leaderboards.values()))
    columns = [
        {row.model: spread(row.validation_mean, row.validation_std, rows[0].validation_mean) for row in rows}
        for rows in leaderboards.values()
    ]
    models = sorted(
        dict.fromkeys(model for column in columns for model in column),
        key=lambda model: (model != ENSEMBLE, model == BASELINE, ranks.get(model, math.inf)),
    )
    columns.append({model: f"{rank:.2f}" for model, rank in ranks.items()})
    lines = [[model, *(column.get(model, "-") for column in columns)] for model in models]
    notes = [
        f"{row.model} in {name}: {row.note}"
        for name, rows in leaderboards.items()
        for row in rows
        if row.note
    ]
    return Grid(["model", *leaderboards, "mean rank"], lines, notes)


def _mean_ranks(leaderboards: Sequence[Sequence[Row]]) -> dict[str, float]:
    """Each single model's mean place, among the models that have a score on every leaderboard."""
    scored = [
        {row.model: row.validation_mean for row in rows if row.is_single and row.validation_mean is not None}
        for rows in leaderboards
    ]
    shared = set.intersection(*map(set, scored))

    def place(model: str, scores: Mapping[str, float]) -> float:
        order = [score for name, score in scores.items() if name in shared]  # best first
        return fmean(position for position, score in enumerate(order, start=1) if score == scores[model])

    return {model: fmean(place(model, scores) for scores in scored) for model in shared}


def _search_score(row: Row, like: float | None) -> str:
    has_only_that = row.validation_mean is None and row.search_score is not None
    return f" (its best trial scored {number(row.search_score, like)} in the search)" if has_only_that else ""
