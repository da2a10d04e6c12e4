"""Results go to standard output or a file; everything else goes to standard error."""

import re
import shutil
import sys
import textwrap
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

import click

from automl.errors import UserError
from automl.files import replacing

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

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


def is_parquet(output: Path | None) -> bool:
    return output is not None and output.suffix.lower() == ".parquet"


def deliver_table(table: pd.DataFrame, output: Path | None) -> None:
    deliver_blocks(iter([table]), output, {})


def deliver_blocks(
    blocks: Iterator[pd.DataFrame], output: Path | None, types: Mapping[str, pa.DataType]
) -> None:
    """As CSV, unless the output's name asks for TSV or Parquet. Labels stay exactly as the user has them.

    `types` are for the columns whose type the first block may not show.
    """
    if output is None:
        _write_csv(blocks, sys.stdout, ",")
        return
    if output.suffix.lower() in _OTHER_FORMATS:
        raise UserError(f"Cannot write {output.suffix} files. Name the --output .csv, .tsv or .parquet.")
    with writing(output) as path:
        if is_parquet(output):
            _write_parquet(blocks, path, types)
        else:
            with path.open("w", encoding="utf-8", newline="") as file:
                _write_csv(blocks, file, "\t" if output.suffix.lower() == ".tsv" else ",")


def _write_csv(blocks: Iterator[pd.DataFrame], file: TextIO, separator: str) -> None:
    for number, block in enumerate(blocks):
        block.to_csv(file, index=False, header=number == 0, sep=separator, lineterminator="\n")


def _write_parquet(blocks: Iterator[pd.DataFrame], path: Path, types: Mapping[str, pa.DataType]) -> None:
    import pyarrow as pa
    from pyarrow.parquet import ParquetWriter

    first = next(blocks)
    shown = pa.Schema.from_pandas(first.drop(columns=[name for name in types if name in first]), False)
    schema = pa.schema([(name, types[name] if name in types else shown.field(name).type) for name in first])
    with ParquetWriter(path, pa.Table.from_pandas(first, schema, preserve_index=False).schema) as writer:
        for block in chain([first], blocks):
            writer.write_table(pa.Table.from_pandas(block, schema, preserve_index=False))
