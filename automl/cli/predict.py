"""`automl predict`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from automl.cli.options import model_option, output_option, run_argument, setting_options, trust_option
from automl.cli.output import deliver_table, refuse_run_inputs, say
from automl.errors import UserError
from automl.settings import validated

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd

    from automl.results.predictor import Predictor


@click.command()
@run_argument
@click.argument("data")
@output_option
@click.option("--proba", is_flag=True, help="Add each class's probability.")
@click.option(
    "--interval",
    "level",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    metavar="LEVEL",
    help="Add an interval, or a set of classes, that holds the truth in this share of rows, such as 0.9.",
)
@click.option("--uncertainty", is_flag=True, help="Add how little evidence evidential_mlp has, from 0 to 1.")
@click.option("--explain", is_flag=True, help="Add each column's contribution to the prediction.")
@click.option("--keep", "kept", metavar="COLUMNS", multiple=True, help="Input columns to copy to the output.")
@model_option
@trust_option
@setting_options("encoding", "separator", "header", "sheet", "decimal", "date_order")
def predict(
    run: Path,
    data: str,
    output: Path | None,
    proba: bool,
    level: float | None,
    uncertainty: bool,
    explain: bool,
    kept: tuple[str, ...],
    model: str | None,
    trust: bool,
    **flags: Any,
) -> None:
    """Predict each row of DATA, in order, as CSV (or Parquet, if --output ends in .parquet)."""
    import pandas as pd

    from automl.data.read import read_for_prediction
    from automl.results.result import read_predictor

    predictor = read_predictor(run, model, trust)
    refuse_run_inputs(output, [run], data)
    if proba and predictor.target.task == "regression":
        raise UserError("This run predicts a number, so it has no probabilities. Leave out --proba.")
    table = read_for_prediction(data, validated(flags), predictor.schema)
    for note in table.notes:  # such as rows that were skipped, and so get no prediction
        say(note)
    frame = table.frame
    names = _kept_names(kept, frame)
    x = predictor.schema.encode(frame)
    estimate = predictor.estimate_encoded(x)
    added: dict[str, Any] = {"prediction": predictor.labels(estimate)}
    if proba:
        added |= {f"proba_{label}": estimate[:, i] for i, label in enumerate(predictor.target.classes)}
    if level is not None:
        added |= _intervals(predictor, estimate, level)
    if uncertainty:
        added["uncertainty"] = predictor.uncertainty(x)
    if explain:
        added |= _contributions(predictor, x)
    for name in added.keys() & names:
        raise UserError(
            f"The column {name!r} cannot be kept, since the output has one of that name. Rename it."
        )
    deliver_table(
        pd.concat([frame[names].reset_index(drop=True), pd.DataFrame(added)], axis="columns"), output
    )


def _kept_names(kept: tuple[str, ...], frame: "pd.DataFrame") -> list[str]:
    from automl.data.names import find_column

    names = [name for given in kept for name in ([given] if given in frame.columns else given.split(","))]
    return list(dict.fromkeys(find_column(name, list(frame.columns), "--keep") for name in names))


def _intervals(predictor: "Predictor", estimate: "np.ndarray", level: float) -> dict[str, Any]:
    """A set is a JSON list, likeliest first, so that any label can stand in it."""
    if predictor.target.task == "regression":
        lower, upper = predictor.recipe.conformal.interval(estimate, level).T
        return {"lower": lower, "upper": upper}
    labels = predictor.target.classes.tolist()
    sets = [
        json.dumps([labels[code] for code in order if is_in[code]], ensure_ascii=False, default=str)
        for is_in, order in zip(predictor.sets(estimate, level), (-estimate).argsort(axis=1), strict=True)
    ]
    return {"prediction_set": sets}


def _contributions(predictor: "Predictor", x: "np.ndarray") -> dict[str, Any]:
    from automl.explain.contributions import explain

    found = explain(predictor, x)
    label = {} if found.label is None else {"explained_class": found.label}
    parts = {f"contribution_{name}": values.to_numpy() for name, values in found.contributions.items()}
    return label | {"base": found.base} | parts
