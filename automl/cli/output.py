"""Results go to standard output or a file; everything else goes to standard error."""

import re
import shutil
import sys
import textwrap
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

from automl.errors import UserError
from automl.files import replacing

if TYPE_CHECKING:
    import pandas as pd

_OTHER_FORMATS = (".xlsx", ".xls", ".ods", ".json", ".jsonl", ".arff", ".gz", ".bz2", ".xz", ".zip")
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    r"""Users' text, with the characters that would steer a terminal spelled out.

    >>> printable("a\x1b[2Jb")
    'a\\x1b[2Jb'
    """
    return _CONTROL_CHARACTERS.sub(lambda match: repr(match[0])[1:-1], text)


def say(message: str, style: str | None = None) -> None:
    text = printable(message)
    if sys.stderr.isatty() and not text.startswith(" "):  # an indented line is a command, to be copied whole
        width = shutil.get_terminal_size().columns
        text = "\n".join(
            textwrap.fill(line, width, subsequent_indent="  ", break_on_hyphens=False)
            for line in text.split("\n")
        )
    click.secho(text, fg=style, file=sys.stderr)


def refuse_run_inputs(output: Path | None, runs: Iterable[Path], *others: str | None) -> None:
    from automl.results.archive import read_archive

    if output:
        settings = [read_archive(run)[0].settings for run in runs]
        refuse_inputs(output, [*others, *(s.get(name) for s in settings for name in ("data", "test"))])


def refuse_inputs(output: Path | None, inputs: Iterable[str | Path | None]) -> None:
    """An output may replace neither a file that the command or its run has read, nor a part of any run."""
    from automl.results.folder import is_part_of_a_run

    if output is None:
        return
    if not output.resolve().parent.is_dir():
        raise UserError(f"Cannot write {output}: there is no folder {output.parent}.")
    is_input = output.exists() and any(
        path and Path(path).exists() and output.samefile(path) for path in inputs
    )
    if is_input or is_part_of_a_run(output):
        raise UserError(
            f"{output} is {'an input' if is_input else 'part of a run'}. Choose another --output."
        )


@contextmanager
def writing(output: Path) -> Iterator[Path]:
    """Yield the path to write, such that a failure leaves an earlier file as it was."""
    try:
        if output.exists() and not output.is_file():  # a pipe or a device cannot be replaced
            yield output
        else:
            with replacing(output.resolve()) as partial:
                yield partial
    except OSError as error:
        raise UserError(f"Cannot write {output}: {error.strerror or error}.") from None
    say(f"Wrote {output}")


def deliver(text: str, output: Path | None) -> None:
    if output is None:
        sys.stdout.write(text)
        return
    with writing(output) as path:
        path.write_text(text, encoding="utf-8")


def deliver_table(table: "pd.DataFrame", output: Path | None) -> None:
    """As CSV, unless the output's name asks for TSV or Parquet. Labels stay exactly as the user has them."""
    if output is None:
        table.to_csv(sys.stdout, index=False, lineterminator="\n")
        return
    if output.suffix.lower() in _OTHER_FORMATS:
        raise UserError(f"Cannot write {output.suffix} files. Name the --output .csv, .tsv or .parquet.")
    with writing(output) as path:
        if output.suffix.lower() == ".parquet":
            table.to_parquet(path, index=False)
        else:
            table.to_csv(path, index=False, sep="\t" if output.suffix.lower() == ".tsv" else ",")
