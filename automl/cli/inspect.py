"""The commands that look at runs and models without training anything."""

import json
from pathlib import Path

import click

from automl.cli.options import (
    TABLE_FORMATS,
    format_option,
    output_option,
    run_argument,
    setting_options,
    trust_option,
)
from automl.cli.output import deliver, deliver_table, refuse_run_inputs, say


@click.command()
@click.argument("runs", metavar="RUN...", nargs=-1, required=True, type=click.Path(path_type=Path))
@format_option(*TABLE_FORMATS)
@click.option(
    "--metric", "metrics", metavar="NAMES", default="", help="Rescore by these metrics, with commas."
)
@output_option
def leaderboard(runs: tuple[Path, ...], form: str, metrics: str, output: Path | None) -> None:
    """Print a run's leaderboard. Several runs make one table of models by data sets."""
    from automl.cli.tables import deliver_as
    from automl.results.grids import comparison_grid, leaderboard_grid
    from automl.results.rescore import read_leaderboards

    refuse_run_inputs(output, runs)
    boards = read_leaderboards(runs, [name.strip() for name in metrics.split(",") if name.strip()])
    nested = {"params", "validation_scores", "test_scores"} if form == "csv" else None
    records = [
        ({"run": run} if len(runs) > 1 else {}) | row.model_dump(exclude=nested)
        for (run, _), rows in boards.items()
        for row in rows
    ]
    if len(runs) > 1:
        grids = [comparison_grid({f"{run} {metric}": rows for (run, metric), rows in boards.items()})]
    else:
        grids = [leaderboard_grid(rows) for rows in boards.values()]
    deliver_as(form, records, grids, output)


@click.command()
@run_argument
@format_option("yaml", "json", "python", "oof")
@click.option("--model", metavar="NAME", help="Export only this model.")
@click.option("--data", metavar="FILE", help="For python and oof: the run's table, if it has moved.")
@output_option
def export(run: Path, form: str, model: str | None, data: str | None, output: Path | None) -> None:
    """Write a run's configs, a script or out-of-fold predictions.

    yaml is a study file that retrains exactly each model's best config, and json holds the same configs.
    python is a script that retrains the best model. oof is a table of out-of-fold predictions.
    """
    refuse_run_inputs(output, [run], data)
    if form == "oof":
        from automl.results.out_of_fold import out_of_fold_table

        deliver_table(out_of_fold_table(run, model, data), output)
    elif form == "python":
        from automl.report.script import python_script

        deliver(python_script(run, model, data), output)
    else:
        from automl.results.archive import read_archive
        from automl.results.export import as_json, as_study_file

        deliver((as_json if form == "json" else as_study_file)(read_archive(run)[0], model), output)


@click.command()
@run_argument
@click.option(
    "--output",
    "-o",
    type=click.Path(path_type=Path, dir_okay=False),
    help="The file to write. Default: RUN/report.html.",
)
@trust_option
def report(run: Path, output: Path | None, trust: bool) -> None:
    """Write one page about the run. It opens in a browser without a network."""
    from automl.report.page import build_report
    from automl.results.result import Result

    result = Result.read(run, trust=trust)
    output = output or run / "report.html"
    refuse_run_inputs(output, [run])
    deliver(build_report(result).html, output)


@click.command()
@run_argument
@click.option(
    "--port", type=click.IntRange(0, 65535), default=8080, show_default=True, help="0 picks a free one."
)
@setting_options("storage")
def dashboard(run: Path, port: int, storage: str | None) -> None:
    """Serve the run's studies in optuna-dashboard. It listens on this machine only."""
    from automl.report.dashboard import dashboard_server

    with dashboard_server(run, port, storage) as server:
        say(f"The dashboard is at http://127.0.0.1:{server.server_port}/ (Ctrl-C stops it).")
        server.serve_forever()


@click.command()
@click.argument("names", metavar="[NAME]...", nargs=-1)
@format_option("table", "json")
def models(names: tuple[str, ...], form: str) -> None:
    """List the models with their search spaces."""
    from automl.models.registry import MODELS, check_model_name
    from automl.search.space_files import built_in_space

    spaces = {name: built_in_space(name) for name in map(check_model_name, names or MODELS)}
    if form == "json":
        tasks = ["binary", "multiclass", "regression"]
        listing = [
            {
                "name": name,
                "summary": space.summary,
                "tasks": tasks,
                "space": space.model_dump(exclude_defaults=True)["params"],
            }
            for name, space in spaces.items()
        ]
        click.echo(json.dumps(listing, indent=2))
        return
    click.echo("Every model does binary, multiclass and regression tasks.")
    for name, space in spaces.items():
        click.echo(f"\n{click.style(name, bold=True)}: {space.summary}")
        for key, parameter in space.params.items():
            click.echo(f"  {key:<26} {parameter}")
