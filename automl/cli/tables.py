"""Tables as text, for a terminal, a spreadsheet, Markdown or LaTeX."""

import csv
import io
import json
import re
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from automl.cli.output import deliver, printable, say
from automl.results.grids import Grid
from automl.results.leaderboard import BASELINE, ENSEMBLE

_LATEX = {char: "\\" + char for char in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "±": r"$\pm$",
    "[": "{[}",
    "\n": " ",
}


def deliver_as(
    form: str, records: Sequence[Mapping[str, Any]], grids: Sequence[Grid], output: Path | None
) -> None:
    """The records for a program, or the grids for a reader."""
    if form == "json":
        text = json.dumps(records, indent=2) + "\n"
    elif form == "csv":
        text = as_csv(records)
    else:
        text = "\n".join(render(grid, form, to_terminal=output is None) for grid in grids)
    deliver(text, output)
    if form in ("markdown", "latex"):  # these hold the cells alone, and whoever quotes them needs the caveats
        for note in dict.fromkeys(note for grid in grids for note in grid.notes):
            say(note)


def render(grid: Grid, form: str, *, to_terminal: bool) -> str:
    if form == "markdown":
        lines = [
            [re.sub(r"([\\`*\[\]<>|&~$]|\b_|_\b)", r"\\\1", " ".join(cell.split())) for cell in line]
            for line in (grid.header, *grid.rows)
        ]
        lines.insert(1, [":--", *["--:"] * (len(grid.header) - 1)])
        return "".join(f"| {' | '.join(line)} |\n" for line in lines)
    if form == "latex":
        head, *body = [
            " & ".join(cell.translate(str.maketrans(_LATEX)) for cell in line) + r" \\"
            for line in (grid.header, *grid.rows)
        ]
        opening = r"\begin{tabular}{l" + "r" * (len(grid.header) - 1) + "}"
        return "\n".join([opening, r"\hline", head, r"\hline", *body, r"\hline", r"\end{tabular}", ""])
    return _for_reading(grid, styled=to_terminal and sys.stdout.isatty())


def as_csv(records: Sequence[Mapping[str, Any]]) -> str:
    names = list(records[0])
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(
        [names, *([_inert(r[name]) for name in names] for r in records)]
    )
    return text.getvalue()


def _inert(value: Any) -> Any:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    is_formula = isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{value}" if is_formula else value


def _for_reading(grid: Grid, *, styled: bool) -> str:
    table = Table(
        box=box.SIMPLE_HEAD if styled else None, pad_edge=False, show_edge=False, collapse_padding=True
    )
    for position, name in enumerate(grid.header):
        table.add_column(Text(printable(name)), justify="right" if position else "left")
    for line in grid.rows:
        style = {ENSEMBLE: "bold", BASELINE: "dim"}.get(line[0])
        table.add_row(*(Text(printable(cell)) for cell in line), style=style)
    # Never squeezed to the terminal's width: a number that is cut short reads as another number.
    console = Console(force_terminal=styled, width=10_000, highlight=False)
    with console.capture() as capture:
        console.print(table)
        for note in grid.notes:
            console.print(Text(printable(note), style="dim"))
    return "".join(line.rstrip() + "\n" for line in capture.get().splitlines())
