"""`automl explain`."""

import dataclasses
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from automl.cli.options import (
    DIALECT,
    TABLE_FORMATS,
    format_option,
    model_option,
    output_option,
    run_argument,
    setting_options,
    trust_option,
)
from automl.cli.output import refuse_run_inputs, say
from automl.errors import UserError
from automl.settings import Settings, validated

if TYPE_CHECKING:
    from automl.explain.probe import Probe
    from automl.results.grids import Grid

Records = list[dict[str, Any]]


@click.command()
@run_argument
@click.argument("data", required=False)
@click.option("--row", type=click.IntRange(0), metavar="N", help="Explain this row of DATA, counted from 0.")
@format_option(*TABLE_FORMATS)
@model_option
@trust_option
@output_option
@setting_options(*DIALECT)
def explain(
    run: Path,
    data: str | None,
    row: int | None,
    form: str,
    model: str | None,
    trust: bool,
    output: Path | None,
    **flags: Any,
) -> None:
    """Show which columns the predictor relies on.

    That is measured on rows that the run held out, or on DATA, which then needs the target. With --row,
    it shows what made one prediction.
    """
    from automl.cli.tables import deliver_as

    refuse_run_inputs(output, [run], data)
    if row is None:
        records, grid = _importance(run, model, trust, data, validated(flags))
    elif data is None:
        raise UserError("--row picks a row of a table. Name it: automl explain RUN DATA --row N")
    else:
        records, grid = _contributions(run, model, trust, data, validated(flags), row)
    deliver_as(form, records, [grid], output)


def _importance(
    run: Path, model: str | None, trust: bool, data: str | None, settings: Settings
) -> tuple[Records, Grid]:
    from automl.explain.importance import permutation_importance
    from automl.results.archive import read_archive
    from automl.results.grids import Grid, spread

    found = permutation_importance(_probe(run, model, trust, data, settings), read_archive(run)[0])
    top = found[0]
    lines = [[entry.column, spread(entry.importance, entry.std, top.importance)] for entry in found]
    note = f"How much worse {top.metric} gets when the column is shuffled among {top.rows:,} unseen rows."
    return [dataclasses.asdict(entry) for entry in found], Grid(["column", "importance"], lines, [note])


def _probe(run: Path, model: str | None, trust: bool, data: str | None, settings: Settings) -> Probe:
    from automl.data.names import find_column
    from automl.data.read import read_for_prediction
    from automl.explain.probe import Probe
    from automl.results.archive import read_archive
    from automl.results.result import Result, read_predictor

    if data is None:
        if model is not None:
            raise UserError("The held-out rows belong to the blend. With --model, give DATA with the target.")
        return Probe.of_held_out(Result.read(run, trust=trust))
    predictor, learnt = read_predictor(run, model, trust), read_archive(run)[0].settings.get("data")
    frame = read_for_prediction(data, settings, predictor.schema).frame
    if learnt in (data, str(Path(data).resolve())):
        raise UserError(
            f"The predictor learnt from {data}, where columns that it only memorised would look important. "
            "Leave DATA out to use held-out rows, or give new rows."
        )
    target = find_column(predictor.target.name, list(frame.columns), "the target, which importance needs")
    return Probe.of_rows(predictor, frame, frame[target])


def _contributions(
    run: Path, model: str | None, trust: bool, data: str, settings: Settings, row: int
) -> tuple[Records, Grid]:
    from automl.data.names import match_columns
    from automl.data.read import read_for_prediction
    from automl.explain.contributions import explain
    from automl.results.grids import Grid, number
    from automl.results.result import read_predictor

    predictor = read_predictor(run, model, trust)
    frame = read_for_prediction(data, settings, predictor.schema).frame
    if row >= len(frame):
        raise UserError(f"{data} has {len(frame):,} rows, counted from 0, so there is no row {row}.")
    found = explain(predictor, predictor.schema.encode(frame.iloc[[row]]))
    if found.label is not None:
        say(f"Explaining the probability of {str(found.label[0])!r}.")
    present = match_columns(predictor.schema.inputs, list(frame.columns))
    cells = frame.iloc[[row]].astype(str).fillna("").iloc[0]
    parts = found.contributions.iloc[0].sort_values(key=abs, ascending=False)
    entries = [
        ("(base)", "", found.base[0]),
        *((name, cells[present[str(name)]], part) for name, part in parts.items()),
        ("(prediction)", "", found.prediction[0]),
    ]
    like = max(abs(part) for *_, part in entries)
    records = [{"column": name, "value": cell, "contribution": float(part)} for name, cell, part in entries]
    return records, Grid(
        list(records[0]), [[str(name), cell, number(part, like)] for name, cell, part in entries]
    )
