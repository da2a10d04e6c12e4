"""The end of `automl run`: the leaderboard, what it means, and what to type next."""

import shlex
import time

import click

from automl.cli.output import say
from automl.cli.progress import clock
from automl.cli.tables import leaderboard_grid, number, render
from automl.results.archive import Summary
from automl.results.leaderboard import BASELINE, ENSEMBLE, Row, best_single, doubt_about
from automl.results.significance import LEVEL, MIN_SEEDS
from automl.run import Run


def print_summary(summary: Summary, run: Run) -> None:
    rows = summary.leaderboard
    say("")
    click.echo(render(leaderboard_grid(rows), "table", to_terminal=True))
    for sentence in verdict(rows):
        click.echo(sentence)
    if doubt := doubt_about(rows):
        say(f"Warning: {doubt}", style="yellow")
    folder = shlex.quote(str(run.folder.path))
    proba = "" if summary.task == "regression" else " --proba"
    say(f"\nDone in {clock(time.monotonic() - run.started)}. Next:")
    say(f"  automl predict {folder} NEW.csv --output predictions.csv{proba}", style="cyan")
    say(f"  automl dashboard {folder}", style="cyan")
    say(f"  automl export {folder} --output best.yaml", style="cyan")


def verdict(rows: list[Row]) -> list[str]:
    ensemble, best = next(row for row in rows if row.model == ENSEMBLE), best_single(rows)
    sentences = []
    if ensemble.test_mean is not None:
        sentences.append(
            f"The predictor is the ensemble: {best.metric} {number(ensemble.test_mean)} on the test rows."
        )
    if not best.seeds:
        return [
            *sentences,
            "There was no time for finals, so single models are not ranked. More --time adds them.",
        ]
    rivals = [row for row in rows if row.model not in (ENSEMBLE, BASELINE, best.model) and row.seeds]
    unclear = [row.model for row in rivals if row.p_value is not None and row.p_value >= LEVEL]
    untested = [row.model for row in rivals if row.p_value is None]
    sentences.append(f"The best single model is {best.model}; p tests each row against it. ± is over seeds.")
    if unclear:
        sentences.append(f"These seeds cannot tell whether it is really ahead of {', '.join(unclear)}.")
    if untested:
        sentences.append(
            f"A test needs {MIN_SEEDS} shared seeds, so there is none for {', '.join(untested)}."
        )
    return sentences
