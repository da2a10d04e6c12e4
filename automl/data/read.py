"""From a file or the name of a data set to a frame."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pyarrow as pa

from automl.data.cells import POINTED, SPELLING
from automl.data.delimited import read_delimited, to_utf8
from automl.data.formats import read_arff, read_json, read_parquet, read_workbook
from automl.data.frames import as_frame
from automl.data.layout import Expectation, RawTable
from automl.data.limits import check_unpacked
from automl.data.named import NAMED_PREFIXES, load_named
from automl.data.names import listed
from automl.data.schema import Schema
from automl.errors import UserError, suggest
from automl.settings import Settings

__all__ = ["RawTable", "as_frame", "read_for_prediction", "read_table"]

_PARQUET, _ZIP, _OLD_EXCEL = b"PAR1", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_UNPACKERS: dict[bytes, Callable[[io.BytesIO], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d1AY&SY": bz2.open,
    rb"\xfd7zXZ\x00": lzma.open,
    rb"\x28\xb5\x2f\xfd": lambda packed: pa.CompressedInputStream(packed, "zstd"),
}
_WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
_ARFF_START = re.compile(rb"(?:\s*+%[^\r\n]*+)*+\s*+@relation\s", re.IGNORECASE)
_JSON_START = re.compile(rb'\s*+(\[\s*+)?\{\s*+["}]')
_BLOCK_BYTES = 2**22
_KEPT_BYTES = 2**26


def read_table(source: str, settings: Settings) -> RawTable:
    """A file, `sklearn:NAME` or `openml:ID`. Formats without column types give every cell as text."""
    table = _read(
        source, settings, Expectation(settings.header, (settings.target,) if settings.target else ())
    )
    if table.frame.empty:
        raise UserError(f"{source} has no rows of data.")
    return table


def read_for_prediction(source: str, settings: Settings, schema: Schema) -> RawTable:
    """Rows for a trained predictor, which may be saved differently from its training file."""
    table = _read(source, settings, Expectation(settings.header, schema.inputs, schema.layout))
    table.frame.attrs[SPELLING] = (settings.decimal, settings.date_order)
    return table


def _read(source: str, settings: Settings, expected: Expectation) -> RawTable:
    if source.startswith(NAMED_PREFIXES):
        return load_named(source)
    path = Path(source).expanduser()
    try:
        return _read_file(path, settings, expected)
    except FileNotFoundError:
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


def _read_file(path: Path, settings: Settings, expected: Expectation) -> RawTable:
    """The content tells the format, as extensions are often wrong."""
    content = _unpacked(path.read_bytes())
    if content.startswith(_PARQUET) and (content.endswith(_PARQUET) or path.suffix.lower() == ".parquet"):
        return read_parquet(content)
    if content.startswith((_ZIP, _OLD_EXCEL)):
        return _pointed(read_workbook(content, settings.sheet, expected))
    if not content:
        raise UserError("It is empty.")
    content = to_utf8(content, settings.encoding)
    if _JSON_START.match(content) or path.suffix.lower() in (".json", ".jsonl", ".ndjson"):
        return _pointed(read_json(content, expected))
    if _ARFF_START.match(content):
        return _pointed(read_arff(content, expected))
    return read_delimited(content, settings.separator, expected)


def _pointed(table: RawTable) -> RawTable:
    table.frame.attrs[POINTED] = True
    return table


def _unpacked(content: bytes) -> bytes:
    for signature, unpack in _UNPACKERS.items():
        if re.match(signature, content):
            return _read_within_limit(lambda: unpack(io.BytesIO(content)), len(content))  # noqa: B023
    if not content.startswith(_ZIP):
        return content
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if _WORKBOOK_PARTS & set(archive.namelist()):
            return content
        names = [name for name in archive.namelist() if not re.search(r"/$|(^|/)(\.|__MACOSX)", name)]
        if len(names) != 1:
            raise UserError(
                f"The archive should hold one file, but holds {listed(names) or 'none'}. Unpack it first."
            )
        if archive.getinfo(names[0]).flag_bits & 1:
            raise UserError("The archive has a password. Unpack it first.")
        return _read_within_limit(lambda: archive.open(names[0]), len(content))


def _read_within_limit(open_stream: Callable[[], Any], packed_bytes: int) -> bytes:
    """A large stream is measured before it is kept, so that a refusal costs no memory."""
    size = 0
    with open_stream() as stream:
        content = stream.read(_KEPT_BYTES)
        while block := stream.read(_BLOCK_BYTES):
            size += len(block)
            check_unpacked(len(content) + size, packed_bytes)
    if size:
        with open_stream() as stream:
            content = stream.read(len(content) + size)
    return content
