"""Flags, made from the settings."""

import dataclasses
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from automl.settings import Settings

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]
DIALECT = ("encoding", "separator", "header", "sheet")  # the settings that say how a file is read
TABLE_FORMATS = ("table", "csv", "json", "markdown", "latex")

run_argument = click.argument("run", type=click.Path(path_type=Path))
output_option = click.option(
    "--output",
    "-o",
    type=click.Path(path_type=Path, dir_okay=False),
    help="The file to write. Default: print.",
)
model_option = click.option("--model", metavar="NAME", help="Use this model's best config, not the blend.")
trust_option = click.option("--trust", is_flag=True, help="Open own models, whose pickles can run code.")


def setting_options(*names: str) -> Decorator:
    """Add a flag for each named setting. The command gets its text, or None; `validated` reads it."""
    fields = {field.name: field for field in dataclasses.fields(Settings)}

    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        for field in (fields[name] for name in reversed(names)):
            shows_default = field.default not in (None, ()) and "Default" not in field.metadata["help"]
            takes_several = field.metadata["metavar"] in ("COLUMNS", "VALUES", "NAMES")
            command = click.option(
                f"--{field.name.replace('_', '-')}",
                metavar=field.metadata["metavar"],
                help=field.metadata["help"] + (f" Default: {field.default}." if shows_default else ""),
                multiple=takes_several,
                callback=_joined if takes_several else None,
            )(command)
        return command

    return decorate


def format_option(*formats: str) -> Decorator:
    return click.option("--format", "form", type=click.Choice(formats), default=formats[0], show_default=True)


def _joined(context: click.Context, option: click.Parameter, values: tuple[str, ...]) -> str | None:
    """A repeated flag adds to the list, where it would otherwise silently replace it."""
    return ",".join(values) if values else None
