"""Leaderboards as cells of text, for the terminal, the dashboard and the report to lay out."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from automl.results.leaderboard import BASELINE, ENSEMBLE, Row, best_single
from automl.results.rescore import mean_ranks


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
        is_model = row.model not in (ENSEMBLE, BASELINE)
        p_value = "" if row.p_value is None else "<0.001" if row.p_value < 0.001 else f"{row.p_value:.3f}"
        cells.append(
            {
                "model": row.model,
                f"validation {row.metric}": spread(row.validation_mean, row.validation_std, like),
                "test": "" if row.test_mean is None else spread(row.test_mean, row.test_std, like),
                "p": "best" if row is best and row.seeds else p_value,
                "seeds": str(row.seeds) if is_model else "",
                "trials": str(row.trials) if is_model and searched else "",
                "pruned": str(row.pruned) if is_model and searched else "",
                "fit s": "" if row.fit_seconds is None else f"{row.fit_seconds:.1f}",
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
    ranks = mean_ranks(list(leaderboards.values()))
    models = dict.fromkeys(row.model for rows in leaderboards.values() for row in rows)
    lines = []
    for model in sorted(
        models, key=lambda name: (name != ENSEMBLE, name == BASELINE, ranks.get(name, math.inf))
    ):
        scores = [
            next(
                (
                    spread(r.validation_mean, r.validation_std, rows[0].validation_mean)
                    for r in rows
                    if r.model == model
                ),
                "-",
            )
            for rows in leaderboards.values()
        ]
        lines.append([model, *scores, f"{ranks[model]:.2f}" if model in ranks else "-"])
    return Grid(["model", *leaderboards, "mean rank"], lines)


def _search_score(row: Row, like: float | None) -> str:
    has_only_that = row.validation_mean is None and row.search_score is not None
    return f" (its best trial scored {number(row.search_score, like)} in the search)" if has_only_that else ""
