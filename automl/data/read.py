"""From a file or the name of a data set to a frame, whole or a block of rows at a time."""

import lzma
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pyarrow as pa

from automl.data.blocks import Blocks, RawTable, in_blocks_of, release_memory
from automl.data.cells import SPELLING
from automl.data.content import ZIP, Content, Text
from automl.data.delimited import read_delimited
from automl.data.delimited_body import HEAD_BYTES
from automl.data.formats import read_arff, read_json, read_workbook
from automl.data.frames import as_frame
from automl.data.layout import Expectation
from automl.data.named import load_named
from automl.data.parquet import Parquet
from automl.data.roles import resolve_roles
from automl.data.schema import Schema
from automl.errors import UserError, suggest
from automl.settings import NAMED_PREFIXES, Settings

__all__ = ["RawTable", "Stream", "as_frame", "read_for_prediction", "read_table", "stream_for_prediction"]

_PARQUET, _OLD_EXCEL = b"PAR1", b"\xd0\xcf\x11\xe0"
_ARFF_START = re.compile(rb"(?:\s*+%[^\r\n]*+)*+\s*+@relation\s", re.IGNORECASE)
_JSON_START = re.compile(rb'\s*+(\[\s*+)?\{\s*+["}]')
_BLOCK_ROWS = 2**16  # a predictor's batch, so that its sums round as they do for a whole table
_BLOCK_CELLS = 2**23


@dataclass(frozen=True)
class Stream:
    frames: Callable[[], Iterator[pd.DataFrame]]  # each call starts again, and gives at least one
    types: dict[str, pa.DataType]  # of each column, in all blocks
    notes: list[str]  # complete once the frames have been run through


def read_table(source: str, settings: Settings, *, compact: bool = False) -> RawTable:
    """A file, `sklearn:NAME` or `openml:ID`. Formats without column types give every cell as text.

    With `compact`, a large file's features come as numbers wherever `prepare` makes the same of them.
    """
    if source.startswith(NAMED_PREFIXES):
        return load_named(source)
    with _explained(source):
        blocks = _open(
            source, settings, Expectation(settings.header, (settings.target,) if settings.target else ())
        )
        table = blocks.whole(_mere_features(blocks.schema.names, settings) if compact else ())
    release_memory()
    if table.frame.empty:
        raise UserError(f"{source} has no rows of data.")
    return table


def read_for_prediction(source: str, settings: Settings, schema: Schema) -> RawTable:
    """Rows for a trained predictor, which may be saved differently from its training file."""
    if source.startswith(NAMED_PREFIXES):
        table = load_named(source)
    else:
        with _explained(source):
            table = _open_for_prediction(source, settings, schema).whole()
    return RawTable(_with_spelling(table.frame, settings), table.notes)


def stream_for_prediction(source: str, settings: Settings, schema: Schema, n_outputs: int = 1) -> Stream:
    """The rows of `read_for_prediction`, in blocks that leave room for `n_outputs` more columns."""
    if source.startswith(NAMED_PREFIXES):
        table = read_for_prediction(source, settings, schema)
        return Stream(
            lambda: iter([table.frame]), _types(pa.Schema.from_pandas(table.frame, False)), table.notes
        )
    with _explained(source):
        blocks = _open_for_prediction(source, settings, schema)
    width = max(len(blocks.schema), len(schema.cardinalities)) + n_outputs

    def frames() -> Iterator[pd.DataFrame]:
        with _explained(source):
            for table in in_blocks_of(min(_BLOCK_ROWS, _BLOCK_CELLS // width + 1), blocks.tables()):
                yield _with_spelling(blocks.frame(table), settings)

    return Stream(frames, _types(blocks.schema), blocks.notes)


def _types(schema: pa.Schema) -> dict[str, pa.DataType]:
    return dict(zip(schema.names, schema.types, strict=True))


def _open_for_prediction(source: str, settings: Settings, schema: Schema) -> Blocks:
    return _open(source, settings, Expectation(settings.header, schema.inputs, schema.layout))


def _with_spelling(frame: pd.DataFrame, settings: Settings) -> pd.DataFrame:
    frame.attrs[SPELLING] = (settings.decimal, settings.date_order)
    return frame


def _mere_features(names: list[str], settings: Settings) -> set[str]:
    """The columns whose kind is guessed, and that have no other job."""
    try:
        roles = resolve_roles(names, settings, settings.target)
    except UserError:  # `prepare` names the mistake
        return set()
    return set() if settings.decimal == "," else set(roles.features) - {*roles.kinds, roles.time}


@contextmanager
def _explained(source: str) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        path = Path(source).expanduser()
        neighbours = [file.name for file in path.parent.glob("*")] if path.parent.is_dir() else []
        hint = suggest(path.name, neighbours)
        raise UserError(
            f"There is no file {source}. {hint if hint.startswith('Did') else ''}".strip()
        ) from None
    except UserError as error:
        raise UserError(f"Cannot read {source}. {error}") from None
    except (
        OSError,
        EOFError,
        UnicodeError,
        zlib.error,
        lzma.LZMAError,
        zipfile.BadZipFile,
        pa.ArrowException,
    ) as error:
        cause = getattr(error, "strerror", None) or f"it is damaged or cut short ({error})"
        raise UserError(f"Cannot read {source}: {cause}.") from None


def _open(source: str, settings: Settings, expected: Expectation) -> Blocks:
    """The content tells the format, as extensions are often wrong."""
    path = Path(source).expanduser()
    content, suffix = Content(path), path.suffix.lower()
    start = content.head(4)
    if start == _PARQUET:
        file = content.seekable()
        if suffix == ".parquet" or file.read_at(4, file.size() - 4) == _PARQUET:
            return Parquet(file, expected)
    if start in (ZIP, _OLD_EXCEL):
        return read_workbook(content.read(), settings.sheet, expected).pointed()
    if not start:
        raise UserError("It is empty.")
    text = Text(content, settings.encoding)
    head = text.head(HEAD_BYTES)
    if _JSON_START.match(head) or suffix in (".json", ".jsonl", ".ndjson"):
        return read_json(text, expected).pointed()
    if _ARFF_START.match(head):
        return read_arff(b"".join(text.pieces()), expected).pointed()
    return read_delimited(text, head, settings.separator, expected)
