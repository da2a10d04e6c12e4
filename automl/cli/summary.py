"""The end of `automl run`: the leaderboard, what it means, and what to type next."""

import shlex
import time
from pathlib import Path

import click

from automl.cli.output import say
from automl.cli.progress import clock
from automl.cli.tables import render
from automl.models.registry import MODELS
from automl.results.archive import Summary
from automl.results.grids import leaderboard_grid
from automl.results.leaderboard import doubt_about
from automl.results.verdict import verdict


def print_summary(summary: Summary, path: Path, started: float) -> None:
    rows = summary.leaderboard
    say("")
    click.echo(render(leaderboard_grid(rows), "table", to_terminal=True))
    for sentence in verdict(summary):
        click.echo(sentence)
    if doubt := doubt_about(rows):
        say(f"Warning: {doubt}", style="yellow")
    folder = shlex.quote(str(path))
    proba = "" if summary.task == "regression" else " --proba"
    say(f"\nDone in {clock(time.monotonic() - started)}. Next:")
    trust = " --trust" if any(row.weight and row.model not in MODELS for row in rows) else ""
    lines = [f"report {folder}{trust}", f"predict {folder} NEW.csv --output predictions.csv{proba}{trust}"]
    if not summary.refit_of:
        lines += [f"refit {folder}{trust}", f"dashboard {folder}", f"export {folder} --output best.yaml"]
    for line in lines:
        say(f"  automl {line}", style="cyan")
