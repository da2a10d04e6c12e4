"""The best config of each model, as data or as a study file that retrains it."""

import json

import yaml

from automl.errors import UserError, suggest
from automl.metrics.metric import METRICS
from automl.results.archive import Summary
from automl.results.leaderboard import Row

_EXPORTED = {
    "params",
    "metric",
    "validation_mean",
    "validation_std",
    "test_mean",
    "test_std",
    "seeds",
    "trial",
}


def as_json(summary: Summary, model: str | None) -> str:
    configs = {row.model: row.model_dump(include=_EXPORTED) for row in finished_rows(summary, model)}
    return json.dumps(configs, indent=2) + "\n"


def as_study_file(summary: Summary, model: str | None) -> str:
    rows = finished_rows(summary, model)
    study = summary.settings | {
        "seeds": max(1, *(row.seeds for row in rows)),
        "configs": {row.model: row.params for row in rows},
    }
    header = "# `automl run` on this file retrains exactly these configs, on the same splits.\n"
    if study["metric"] not in METRICS:
        del study["metric"]
        header += "# The run's metric was a Python function, which a study file cannot hold.\n"
    return header + yaml.safe_dump(study, sort_keys=False, allow_unicode=True)


def finished_rows(summary: Summary, model: str | None) -> list[Row]:
    rows = {row.model: row for row in summary.leaderboard if row.params is not None}
    if model is not None and model not in rows:
        raise UserError(f"This run has no finished config of {model!r}. {suggest(model, rows)}")
    return list(rows.values()) if model is None else [rows[model]]
