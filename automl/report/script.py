"""A short Python script that retrains one model's best config on the user's file."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from automl.data.columns import DateColumn
from automl.data.dataset import Dataset
from automl.data.features import FEATURE_PARAMS
from automl.data.features.generate import switched_on
from automl.data.features.unskew import Unskew
from automl.data.read import read_table
from automl.errors import UserError
from automl.metrics.metric import METRICS, named_metric
from automl.report.plain_table import PlainReading, plain_reading
from automl.report.templates import TEMPLATES
from automl.results.archive import read_archive
from automl.results.export import finished_rows
from automl.results.grids import spread
from automl.results.leaderboard import Row, best_single
from automl.results.source import data_of, prepared, settings_of
from automl.settings import NAMED_PREFIXES, Settings

_BOOSTERS = ("lightgbm", "xgboost", "catboost")
_ROWS_OF_A_CLASS = 3  # with fewer, scikit-learn's splits may leave a fit without the class
_LINE = 100


def python_script(folder: Path, model: str | None, data: str | None) -> str:
    """Boosted trees on a table that pandas reads as it stands need no automl; any other script calls it."""
    summary, _ = read_archive(folder)
    row = best_single(finished_rows(summary, model))
    if "target" not in summary.settings:
        raise UserError("This predictor was fitted on a table in memory. Export it with --format yaml.")
    source = str(Path(data).resolve()) if data else data_of(summary, "Name the table with --data FILE.")
    settings = settings_of(summary, data=source)
    context = {"row": row, "score": _stated_score(row), "py": literal}
    if _is_bare_booster(row, settings):
        table = read_table(source, settings)
        dataset = prepared(table, settings, read_table(settings.test, settings) if settings.test else None)
        y = dataset.train.y
        splits_simply = dataset.target.task == "regression" or np.bincount(y).min() >= _ROWS_OF_A_CLASS
        if splits_simply and (reading := plain_reading(settings, table, dataset)):
            standalone = _standalone(row, settings, dataset, reading)
            return TEMPLATES.get_template("booster.py.jinja").render(context | standalone)
    study = {name: value for name, value in summary.settings.items() if name not in ("data", "predict_ms")}
    study |= {"metric": settings.metric, "seeds": max(row.seeds, 1)}
    return TEMPLATES.get_template("retrain.py.jinja").render(context, data=source, settings=study)


def literal(value: Any, indent: str = "") -> str:
    r"""Python source for a value, one entry a line if it is long. Users' text reaches a script only here.

    >>> print(literal({"a": [0.5, True], "it's": 'a\\"b'}))
    {"a": [0.5, True], "it's": "a\\\"b"}
    """
    if isinstance(value, str):
        return json.dumps(value, ensure_ascii=False) if value.isprintable() else ascii(value)
    if not isinstance(value, dict | list):
        return repr(value)
    deeper = indent + "    "
    if isinstance(value, dict):
        entries, (opening, closing) = [f"{literal(k)}: {literal(v, deeper)}" for k, v in value.items()], "{}"
    else:
        entries, (opening, closing) = [literal(entry, deeper) for entry in value], "[]"
    if len(flat := ", ".join(entries)) < _LINE - 20:
        return opening + flat + closing
    lines = entries if isinstance(value, dict) else _filled(entries)
    return f"{opening}\n" + "".join(f"{deeper}{line},\n" for line in lines) + indent + closing


def _filled(entries: list[str]) -> list[str]:
    lines = entries[:1]
    for entry in entries[1:]:
        fits = len(lines[-1]) + len(entry) < _LINE
        lines[-1:] = [f"{lines[-1]}, {entry}"] if fits else [lines[-1], entry]
    return lines


def _stated_score(row: Row) -> str | None:
    if row.validation_mean is None or row.metric not in METRICS:
        return None
    score = spread(row.validation_mean, row.validation_std, row.validation_mean)
    return f"{row.metric} {score.replace('±', '+-')}"


def _is_bare_booster(row: Row, settings: Settings) -> bool:
    has_simple_splits = settings.duplicates == "split" and not (settings.group and settings.time_column)
    is_file = not str(settings.data).startswith(NAMED_PREFIXES)
    return row.model in _BOOSTERS and not switched_on(row.params or {}) and has_simple_splits and is_file


def _standalone(row: Row, settings: Settings, dataset: Dataset, reading: PlainReading) -> dict[str, Any]:
    params, target, columns = row.params or {}, dataset.target, dataset.schema.columns
    metric = named_metric(settings.metric, target.task)  # type: ignore[arg-type]
    unskew = Unskew()
    if metric.name == "rmsle":
        unskew = Unskew(power=0.0, origin=-1.0)
    elif params.get("unskew_target") and target.task == "regression":
        unskew = Unskew.fit(dataset.train.y, dataset.train.weight)
    labels = np.unique(reading.frame[target.name].dropna()) if len(target.classes) else np.empty(0)
    classes = labels[np.argsort(target.encode(labels))].tolist() if len(labels) else []
    return {
        "settings": settings,
        "reading": reading,
        "target": target.name,
        "classes": classes[::-1] if target.positive == 0 else classes,
        "metric": metric.name,
        "reads": metric.reads,
        "numbers": [column.name for column in columns if column.kind == "number"],
        "categories": [column.name for column in columns if column.kind in ("category", "boolean")],
        "dates": {c.name: c.order == "dmy" for c in columns if isinstance(c, DateColumn)},
        "time_is_text": bool(settings.time_column) and reading.frame[settings.time_column].dtype.kind == "O",
        "params": _library_params(row.model, params, len(classes), len(dataset.train)),
        "linear_start": bool(params.get("linear_start")),
        "unskew": unskew,
        "holdout": 0 if settings.test else settings.holdout,
        "folds": settings.folds,
        "valid_share": round(
            len(dataset.splitter.split(settings.folds or 1, 0, 0).valid) / len(dataset.train), 2
        ),
        "seeds": max(row.seeds, settings.folds or 1),
    }


def _library_params(model: str, params: dict[str, Any], n_classes: int, n_rows: int) -> dict[str, Any]:
    """The config under the names of the library's scikit-learn classes, with what the run fixes."""
    own = {
        name: float(f"{value:.6g}") if isinstance(value, float) else value
        for name, value in params.items()
        if name not in (*FEATURE_PARAMS, "rounds")
    }
    if model == "lightgbm":
        fixed = {"min_data_in_leaf": min(own["min_data_in_leaf"], max(n_rows // 12, 1)), "bagging_freq": 1}
        fixed |= {"max_delta_step": 4.0} if n_classes > 2 else {}
        return {"n_estimators": params["rounds"]} | own | fixed | {"verbosity": -1}
    if model == "xgboost":
        return {"n_estimators": params["rounds"]} | own | {"enable_categorical": True}
    fixed = {"boosting_type": "Plain", "bootstrap_type": "Bernoulli", "allow_writing_files": False}
    return {"iterations": params["rounds"]} | own | fixed | {"verbose": False}
