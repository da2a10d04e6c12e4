"""The entry point: the commands, and how errors end them. Commands import their heavy parts when called."""

import signal
import sys
import warnings
from typing import Any, NoReturn

import click

from automl.cli.explain import explain
from automl.cli.inspect import dashboard, export, leaderboard, models, report
from automl.cli.output import say
from automl.cli.predict import predict
from automl.cli.profile import profile
from automl.cli.run import refit, run
from automl.errors import RunError, UserError


@click.group(
    commands=[run, leaderboard, predict, explain, export, refit, report, dashboard, profile, models],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(package_name="automl-tabular")
def automl() -> None:
    """AutoML for tables. Start with: automl run table.csv --target COLUMN"""


def main() -> None:
    warnings.showwarning = _show_warning
    try:
        sys.exit(automl(prog_name="automl", standalone_mode=False))
    except click.ClickException as error:
        error.show()
        sys.exit(2)
    except UserError as error:
        _fail(error, 2)
    except RunError as error:
        _fail(error, 1)
    except click.Abort, KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)


def _fail(error: Exception, code: int) -> NoReturn:
    say(f"Error: {error}", style="red")
    sys.exit(code)


def _show_warning(message: Warning | str, *details: Any, **named: Any) -> None:
    say(f"Warning: {message}", style="yellow")
