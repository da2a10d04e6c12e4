"""`automl predict`."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from automl.cli.options import model_option, output_option, run_argument, setting_options, trust_option
from automl.cli.output import deliver_blocks, is_parquet, refuse_run_inputs, say
from automl.errors import UserError
from automl.settings import validated

if TYPE_CHECKING:
    import numpy as np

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

    from automl.data.read import stream_for_prediction
    from automl.data.stamps import finest_units, with_stamps_spelled
    from automl.data.survey import encode_blocks
    from automl.results.result import read_predictor

    predictor = read_predictor(run, model, trust)
    refuse_run_inputs(output, [run], data)
    if proba and predictor.target.task == "regression":
        raise UserError("This run predicts a number, so it has no probabilities. Leave out --proba.")
    stream = stream_for_prediction(data, validated(flags), predictor.schema, len(predictor.target.classes))
    names = _kept_names(kept, list(stream.types))
    units = {} if is_parquet(output) else finest_units(stream, names)

    def blocks() -> Iterator[pd.DataFrame]:
        for frame, x in encode_blocks(stream.frames, predictor.schema):
            added = _predictions(predictor, x, proba, level)
            if uncertainty:
                added["uncertainty"] = predictor.uncertainty(x)
            if explain:
                added |= _contributions(predictor, x)
            for name in added.keys() & names:
                raise UserError(
                    f"The column {name!r} cannot be kept, since the output has one of that name. Rename it."
                )
            copied = with_stamps_spelled(frame[names].reset_index(drop=True), units)
            yield pd.concat([copied, pd.DataFrame(added)], axis="columns")
        for note in stream.notes:  # such as rows that were skipped, and so get no prediction
            say(note)

    deliver_blocks(blocks(), output, {name: stream.types[name] for name in names})


def _predictions(predictor: Predictor, x: np.ndarray, proba: bool, level: float | None) -> dict[str, Any]:
    estimate = predictor.estimate_encoded(x)
    added: dict[str, Any] = {"prediction": predictor.labels(estimate)}
    if proba:
        added |= {f"proba_{label}": estimate[:, i] for i, label in enumerate(predictor.target.classes)}
    return added if level is None else added | _intervals(predictor, estimate, level)


def _kept_names(kept: tuple[str, ...], columns: list[str]) -> list[str]:
    from automl.data.names import find_column

    names = [name for given in kept for name in ([given] if given in columns else given.split(","))]
    return list(dict.fromkeys(find_column(name, columns, "--keep") for name in names))


def _intervals(predictor: Predictor, estimate: np.ndarray, level: float) -> dict[str, Any]:
    """A set is a JSON list, likeliest first, so that any label can stand in it."""
    if predictor.target.task == "regression":
        lower, upper = predictor.interval(estimate, level).T
        return {"lower": lower, "upper": upper}
    labels = predictor.target.classes.tolist()
    sets = [
        json.dumps([labels[code] for code in order if is_in[code]], ensure_ascii=False, default=str)
        for is_in, order in zip(predictor.sets(estimate, level), (-estimate).argsort(axis=1), strict=True)
    ]
    return {"prediction_set": sets}


def _contributions(predictor: Predictor, x: np.ndarray) -> dict[str, Any]:
    from automl.explain.contributions import explain

    found = explain(predictor, x)
    label = {} if found.label is None else {"explained_class": found.label}
    parts = {f"contribution_{name}": values.to_numpy() for name, values in found.contributions.items()}
    return label | {"base": found.base} | parts
