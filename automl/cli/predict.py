"""`automl predict`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from automl.cli.options import output_option, run_argument, setting_options
from automl.cli.output import refuse_inputs, writing
from automl.errors import UserError, suggest
from automl.settings import validated

if TYPE_CHECKING:
    import pandas as pd

    from automl.results.predictor import Predictor


@click.command()
@run_argument
@click.argument("data")
@output_option
@click.option("--proba", is_flag=True, help="Add each class's probability.")
@click.option("--keep", "kept", metavar="COLUMNS", multiple=True, help="Input columns to copy to the output.")
@setting_options("encoding", "separator", "header", "sheet")
def predict(
    run: Path, data: str, output: Path | None, proba: bool, kept: tuple[str, ...], **flags: Any
) -> None:
    """Predict each row of DATA, in order, as CSV (or Parquet, if --output ends in .parquet)."""
    from automl.data.read import read_for_prediction
    from automl.results.archive import read_archive
    from automl.results.predictor import Predictor

    summary, files = read_archive(run, *Predictor.FILES)
    refuse_inputs(output, [data, summary.settings.get("data"), summary.settings.get("test")])
    if proba and summary.task == "regression":
        raise UserError("This run predicts a number, so it has no probabilities. Leave out --proba.")
    predictor = Predictor.from_files(files)
    frame = read_for_prediction(data, validated(flags), predictor.schema).frame
    names = [name for given in kept for name in ([given] if given in frame.columns else given.split(","))]
    table = _predictions(predictor, frame, list(dict.fromkeys(names)), proba=proba)
    if output is None:
        table.to_csv(sys.stdout, index=False, lineterminator="\n")
        return
    with writing(output) as path:
        if output.suffix.lower() == ".parquet":
            table.to_parquet(path, index=False)
        else:
            table.to_csv(path, index=False, sep="\t" if output.suffix.lower() == ".tsv" else ",")


def _predictions(
    predictor: "Predictor", frame: "pd.DataFrame", kept: list[str], *, proba: bool
) -> "pd.DataFrame":
    import pandas as pd

    proba_names = [f"proba_{label}" for label in predictor.target.classes] if proba else []
    for name in kept:
        if name not in frame.columns:
            raise UserError(f"There is no column {name!r} to keep. {suggest(name, frame.columns)}")
        if name in ("prediction", *proba_names):
            raise UserError(
                f"The column {name!r} cannot be kept, since the output has one of that name. Rename it."
            )
    estimate = predictor.estimate(frame)
    added = {"prediction": predictor.labels(estimate)} | {
        name: estimate[:, i] for i, name in enumerate(proba_names)
    }
    return pd.concat([frame[kept].reset_index(drop=True), pd.DataFrame(added)], axis="columns")
