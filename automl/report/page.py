"""The report: one page that holds its own scripts and styles."""

import html
import json
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path

from plotly.offline import get_plotlyjs

from automl.errors import UserError
from automl.explain.importance import permutation_importance
from automl.explain.probe import Probe
from automl.files import write_atomically
from automl.report.charts import Chart
from automl.report.columns import column_charts, profile_grid, relied_on
from automl.report.progress import search_charts, search_sentence
from automl.report.quality import Scored, quality_charts, quality_sentences
from automl.report.ranking import ranking_charts
from automl.report.templates import TEMPLATES
from automl.results.export import as_study_file
from automl.results.grids import leaderboard_grid, number
from automl.results.leaderboard import BASELINE, ENSEMBLE, Row, best_single, doubt_about, row_of
from automl.results.result import Result
from automl.results.verdict import verdict

_IMPORTANCE_SECONDS = 2.5
_NAMED_COLUMNS = 3


@dataclass(frozen=True)
class Report:
    html: str = field(repr=False)

    def save(self, path: str | PathLike[str]) -> None:
        write_atomically(Path(path).expanduser(), self.html.encode())

    def _repr_html_(self) -> str:
        """In a frame of its own, so that neither the page nor the notebook restyles the other."""
        frame = 'sandbox="allow-scripts" title="automl report" style="width: 100%; height: 800px; border: 0"'
        return f'<iframe {frame} srcdoc="{html.escape(self.html)}"></iframe>'


def build_report(result: Result) -> Report:
    """A part is left out where the result lacks its source: a saved predictor has only a leaderboard."""
    summary, predictor = result.summary, result.predictor
    if predictor.model != ENSEMBLE:
        raise UserError(f"A report describes the blend, and this predictor is {predictor.model} alone.")
    rows, target = summary.leaderboard, predictor.target
    score_title = f"{rows[0].metric} ({'higher' if summary.higher_is_better else 'lower'} is better)"
    charts: dict[str, list[Chart]] = {"ranking": ranking_charts(result, score_title)}
    lead, findings, scored, profile = [], verdict(summary, for_table=False), None, None
    findings.insert(0, _make_up(rows))
    if result.evidence:
        scored = Scored.of(result.evidence)
        lead = quality_sentences(scored, predictor)
        charts["quality"] = quality_charts(scored, target)
    if result.held_out:
        probe = Probe.of_held_out(result)
        importances = permutation_importance(probe, summary, _IMPORTANCE_SECONDS)
        charts["columns"], profile = column_charts(probe, importances), profile_grid(probe)
        if names := [f"“{name}”" for name in relied_on(importances)[:_NAMED_COLUMNS]]:
            findings.insert(0, f"It relies most on {', then '.join(names)}.")
    if result.trials:
        charts["search"] = search_charts(
            result.trials, rows, -1 if summary.higher_is_better else 1, score_title
        )
        findings.append(search_sentence(result.trials, best_single(rows).model))
    page = TEMPLATES.get_template("report.html").render(
        summary=summary,
        target=target,
        lead=lead,
        findings=findings,
        figures=_key_figures(rows),
        score_title=score_title,
        warnings=[*filter(None, [doubt_about(rows)]), *summary.warnings],
        leaderboard=leaderboard_grid(rows),
        scored=scored,
        profile=profile,
        charts=charts,
        study_file=as_study_file(summary, None),
        plotly=get_plotlyjs(),
        as_json=_as_json,
    )
    return Report(page)


def _make_up(rows: list[Row]) -> str:
    members = sorted((row for row in rows if row.weight), key=lambda row: -(row.weight or 0))
    if len(members) == 1:
        return f"It is made of {members[0].model} models alone."
    return f"It blends {', '.join(f'{row.model} ({row.weight:.0%})' for row in members)}."


def _key_figures(rows: list[Row]) -> list[tuple[str, str]]:
    ensemble, baseline = row_of(rows, ENSEMBLE), row_of(rows, BASELINE)
    like, has_test = ensemble.validation_mean, ensemble.test_mean is not None
    scores = [
        (ensemble.test_mean, "on the test rows"),
        (ensemble.validation_mean, "in validation"),
        (baseline.test_mean if has_test else baseline.validation_mean, "for a constant guess"),
    ]
    return [(number(score, like), words) for score, words in scores if score is not None]


def _as_json(chart: Chart) -> str:
    return json.dumps({"data": chart.data, "layout": chart.layout}, default=lambda array: array.tolist())
