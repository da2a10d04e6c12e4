"""`automl profile`: what is in a table, and what looks wrong."""

import dataclasses
import json
from typing import TYPE_CHECKING, Any

import click

from automl.cli.options import DIALECT, format_option, setting_options
from automl.cli.output import printable
from automl.settings import validated

if TYPE_CHECKING:
    from rich.table import Table

    from automl.data.profile import ColumnProfile, Profile

_SETTINGS = (
    *("target", "task", "drop", "keep", "numeric", "categorical", "dates", "text", "missing"),
    *("decimal", "date_order", "weight", "group", *DIALECT),
)
_BARS, _ASCII_BARS = " ▁▂▃▄▅▆▇█", " .:-=+*#@"
_SHOWN_CHARACTERS = 24
_SHOWN_PAIRS = 8
_SHOWN_CLASSES = 20
_PIPE_WIDTH = 160


@click.command()
@click.argument("data")
@format_option("table", "json")
@setting_options(*_SETTINGS)
def profile(data: str, form: str, **options: Any) -> None:
    """Show what is in the table DATA, and what looks wrong."""
    settings = validated(options)

    from automl.data.profile import profile_table
    from automl.data.read import read_table

    table = read_table(data, settings)
    found = profile_table(table.frame, settings)
    found = dataclasses.replace(found, notes=table.notes + found.notes)
    if form == "json":
        click.echo(json.dumps(dataclasses.asdict(found), indent=2, allow_nan=False))
    else:
        _print(found)


def _print(found: Profile) -> None:
    from rich.console import Console

    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = _PIPE_WIDTH
    bars = _BARS if console.encoding.startswith("utf") else _ASCII_BARS

    def safe(text: str) -> str:
        visible = printable(text).replace("\n", " ")
        return visible.encode(console.encoding, "backslashreplace").decode(console.encoding)

    def show(title: str, headers: str, rows: list[list[str]]) -> None:
        if rows:
            console.print(f"\n{title}", style="bold")
            console.print(_table(headers.split(","), [list(map(safe, row)) for row in rows]))

    console.print(
        f"{found.rows:,} rows, {len(found.columns):,} columns, {found.duplicate_rows:,} repeated rows",
        style="bold",
    )
    show(
        "Columns",
        "column,kind,missing>,distinct>,values",
        [_column_row(column, bars) for column in found.columns],
    )
    numbers = [row for column in found.columns if (row := _number_row(column))]
    show("Numbers", "column,mean>,std>,q1>,median>,q3>,skew>,outliers>", numbers)
    for title, pairs in (
        ("Strongest correlations", found.correlations),
        ("With the target", found.target_correlations),
    ):
        rows = [[pair.first, pair.second, f"{pair.pearson:+.2f}"] for pair in pairs[:_SHOWN_PAIRS]]
        show(title, "column,column,pearson>", rows)
    notes = found.notes
    if target := found.target:
        show("Classes", "class,rows>,share>", _class_rows(target.classes))
        notes = [f"Target {target.name!r}: {target.task}, as {target.reason.removeprefix('as ')}.", *notes]
    console.print()
    for note in notes:
        console.print(safe(note), soft_wrap=True)
    for warning in found.warnings:
        console.print(safe(f"Warning: {warning}"), style="bold yellow", soft_wrap=True)


def _table(headers: list[str], rows: list[list[str]]) -> Table:
    """A header that ends in > is set to the right."""
    from rich.table import Table

    table = Table(box=None, header_style="dim", pad_edge=False)
    for header in headers:
        is_number = header.endswith(">")
        table.add_column(
            header.rstrip(">"), justify="right" if is_number else "left", no_wrap=is_number, overflow="fold"
        )
    for row in rows:
        table.add_row(*row)
    return table


def _column_row(column: ColumnProfile, bars: str) -> list[str]:
    if spread := column.spread:
        tallest = max(spread.histogram)
        histogram = "".join(bars[-(-count * (len(bars) - 1) // tallest)] for count in spread.histogram)
        values = f"{histogram} {_number(spread.min)} to {_number(spread.max)}"
    elif column.span:
        values = " to ".join(column.span)
    else:
        values = ", ".join(f"{_short(value)} ({count:,})" for value, count in list(column.top.items())[:3])
    missing = f"{column.missing:,} ({column.missing_share:.0%})" if column.missing else ""
    return [column.name, column.kind, missing, f"{column.distinct:,}", values]


def _number_row(column: ColumnProfile) -> list[str]:
    if not (spread := column.spread):
        return []
    centres = map(_number, (spread.mean, spread.std, spread.q1, spread.median, spread.q3))
    return [column.name, *centres, f"{spread.skew:.1f}", f"{spread.outliers:,}"]


def _class_rows(classes: dict[str, int]) -> list[list[str]]:
    ranked, total = sorted(classes.items(), key=lambda entry: -entry[1]), sum(classes.values())
    if rest := ranked[_SHOWN_CLASSES:]:
        ranked = [*ranked[:_SHOWN_CLASSES], (f"{len(rest):,} others", sum(count for _, count in rest))]
    return [[_short(label), f"{count:,}", f"{count / total:.1%}"] for label, count in ranked]


def _number(value: float) -> str:
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e12 else f"{value:.4g}"


def _short(text: str) -> str:
    return text if len(text) <= _SHOWN_CHARACTERS else text[:_SHOWN_CHARACTERS] + "..."
