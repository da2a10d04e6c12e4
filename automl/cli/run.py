"""`automl run` and `automl refit`: the commands that train."""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from automl.cli.options import DIALECT, run_argument, setting_options, trust_option
from automl.cli.output import say
from automl.errors import UserError
from automl.settings import SETTING_NAMES, Settings, read_study_file, validated

if TYPE_CHECKING:
    from automl.data.prepare import Preparer

_GRACE_SECONDS = 1
_FIRST_FLAGS = ("target", "time", "models", "trials", "metric", "task", "out")
_FLAGS = (*_FIRST_FLAGS, *(name for name in SETTING_NAMES if name not in (*_FIRST_FLAGS, "configs")))


@click.command()
@click.argument("source", metavar="DATA|STUDY.yaml", required=False)
@setting_options(*_FLAGS)
def run(source: str | None, **flags: Any) -> int:
    """Search, retrain the best over seeds, rank and blend.

    DATA is a file, sklearn:NAME or openml:ID. A study file holds the same settings as the flags, which
    override it. Running the same command again resumes or extends the run.
    """
    started = time.monotonic()
    settings = _settings(source, _given(flags))

    from automl.search.executor import open_executor
    from automl.search.lineup import Lineup

    lineup = Lineup.of(settings)
    with open_executor(settings, lineup.models) as executor:
        from automl.cli.progress import Progress
        from automl.cli.summary import print_summary
        from automl.run import execute

        progress = Progress()
        result = execute(
            settings, lineup, executor, partial(_opened_in_time, started=started), progress, started=started
        )
    print_summary(result.summary, progress.run.folder.path, started)
    return 128 + progress.stop_signal if progress.stop_signal else 0


@click.command()
@run_argument
@click.argument("files", metavar="[DATA]...", nargs=-1)
@click.option("--out", metavar="FOLDER", help="The new predictor's folder. Default: RUN-refit.")
@setting_options("workers", "cluster", "device", *DIALECT)
@trust_option
def refit(run: Path, files: tuple[str, ...], out: str | None, trust: bool, **flags: Any) -> None:
    """Train the run's winners again, with no search.

    They learn from all its rows, test rows included, or from DATA. Several files make one table. To add
    rows to the old ones, name both files.
    """
    started = time.monotonic()

    from automl.cli.summary import print_summary
    from automl.refit import refit

    result, folder = refit(run, files, out, _given(flags), say, trust=trust)
    print_summary(result.summary, folder, started)


def _given(flags: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in flags.items() if value is not None}


def _settings(source: str | None, flags: dict[str, Any]) -> Settings:
    if source and source.lower().endswith((".yaml", ".yml")):
        values = read_study_file(Path(source))
    elif source and "data" in flags:
        raise UserError("The table is given twice. Use --data only together with a study file.")
    else:
        values = {"data": source}
    settings = validated(values | flags)
    if settings.data is None:
        raise UserError("Name the table: automl run table.csv --target COLUMN")
    return settings


@contextmanager
def _opened_in_time(settings: Settings, started: float) -> Iterator[Preparer]:
    """Reading cannot be interrupted, but nothing is written yet, so the limit may simply end the process."""

    def give_up() -> None:
        say("Error: the time ran out while the table was being read. Give the run more --time.", style="red")
        os._exit(1)

    timer = threading.Timer(started + (settings.seconds or 0) + _GRACE_SECONDS - time.monotonic(), give_up)
    if settings.seconds:
        timer.start()
    try:
        from automl.results.source import opened_data

        with opened_data(settings) as prepare:
            yield prepare
    finally:
        timer.cancel()
