"""A file's bytes, unpacked and as UTF-8, in pieces and as often as a reader needs them."""

import bz2
import codecs
import gzip
import lzma
import math
import re
import shutil
import tempfile
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import pyarrow as pa

from automl.data.limits import MAX_CELL_BYTES, check_unpacked
from automl.data.names import listed
from automl.errors import UserError

PIECE_BYTES = 2**23
ZIP = b"PK\x03\x04"
_UNPACKERS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d1AY&SY": bz2.open,
    rb"\xfd7zXZ\x00": lzma.open,
    rb"\x28\xb5\x2f\xfd": lambda packed: pa.CompressedInputStream(packed, "zstd"),
}
_WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
_ENCODINGS = ["utf_8", "cp1252"]
_NOT_ASCII = bytes(range(128, 256))


class Content:
    """What a file holds once it is unpacked."""

    def __init__(self, path: Path) -> None:
        if not path.is_file():  # a pipe can be read only once
            with path.open("rb") as pipe:
                self._copy = tempfile.NamedTemporaryFile(prefix="automl-")  # noqa: SIM115 (lives with self)
                shutil.copyfileobj(pipe, self._copy)
            self._copy.flush()
            path = Path(self._copy.name)
        self._path, self._size, self._unpack = path, path.stat().st_size, _find_unpacker(path)
        self._is_measured = self._unpack is None

    def head(self, n_bytes: int) -> bytes:
        with self._open() as stream:
            return stream.read(n_bytes)

    def pieces(self, n_bytes: int | None = None) -> Iterator[bytes]:
        size = 0
        with self._open() as stream:
            while piece := stream.read(n_bytes or PIECE_BYTES):
                size += len(piece)
                if not self._is_measured:
                    check_unpacked(size, self._size)
                yield piece
        self._is_measured = True

    def measure(self) -> None:
        """Refuse what unpacks to too much before any of it is kept."""
        for _ in () if self._is_measured else self.pieces():
            pass

    def read(self) -> bytes:
        self.measure()
        return b"".join(self.pieces())

    def seekable(self) -> pa.NativeFile:
        return pa.OSFile(str(self._path)) if self._unpack is None else pa.BufferReader(self.read())

    @contextmanager
    def _open(self) -> Iterator[IO[bytes]]:
        with self._path.open("rb") as file, file if self._unpack is None else self._unpack(file) as stream:
            yield stream


def _find_unpacker(path: Path) -> Callable[[IO[bytes]], Any] | None:
    with path.open("rb") as file:
        start = file.read(16)
    for signature, unpack in _UNPACKERS.items():
        if re.match(signature, start):
            return unpack
    if not start.startswith(ZIP):
        return None
    with zipfile.ZipFile(path) as archive:
        if _WORKBOOK_PARTS & set(archive.namelist()):
            return None
        names = [name for name in archive.namelist() if not re.search(r"/$|(^|/)(\.|__MACOSX)", name)]
        if len(names) != 1:
            raise UserError(
                f"The archive should hold one file, but holds {listed(names) or 'none'}. Unpack it first."
            )
        if archive.getinfo(names[0]).flag_bits & 1:
            raise UserError("The archive has a password. Unpack it first.")
    return lambda packed: zipfile.ZipFile(packed).open(names[0])


class Text:
    """Content as UTF-8, without its byte-order mark."""

    def __init__(self, content: Content, encoding: str | None) -> None:
        self._content, self._encoding = content, encoding or _find_encoding(content)
        self._is_utf8 = encoding is None and self._encoding == "utf_8"
        content.measure()

    def head(self, n_bytes: int) -> bytes:
        return next(self.pieces(n_bytes), b"")

    def pieces(self, n_bytes: int | None = None, skip: int = 0) -> Iterator[bytes]:
        pieces = self._content.pieces(n_bytes)
        for number, piece in enumerate(pieces if self._is_utf8 else self._recoded(pieces)):
            piece = piece if number else piece.removeprefix(codecs.BOM_UTF8)
            if len(piece) > skip:
                yield piece[skip:]
            skip = max(0, skip - len(piece))

    def _recoded(self, pieces: Iterable[bytes]) -> Iterator[bytes]:
        try:
            "".encode(self._encoding)  # refuses codecs such as hex, which are not for text
            yield from map(str.encode, codecs.iterdecode(pieces, self._encoding))
        except LookupError:
            raise UserError(
                f"--encoding {self._encoding!r} is not known. Try utf-8, cp1252 or shift_jis."
            ) from None
        except UnicodeError as error:
            cause = getattr(error, "reason", error)
            raise UserError(f"It is not {self._encoding} text: {cause}. Check --encoding.") from None


def _find_encoding(content: Content) -> str:
    """The only accent of a file may stand in its last row."""
    if content.head(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
        return "utf_16"
    for piece in recut(content.pieces(), _end_of_characters):
        if not piece.isascii() and (encoding := _encoding_of(piece)) != "utf_8":
            return encoding
    return "utf_8"


def _end_of_characters(data: bytes) -> int:
    """After an ASCII byte. Without one in so many, the data are no table."""
    return len(data.rstrip(_NOT_ASCII)) or (len(data) if len(data) > MAX_CELL_BYTES else 0)


def _encoding_of(piece: bytes) -> str:
    from charset_normalizer import from_bytes

    # Its ranking can prefer Windows-1252 for valid UTF-8, so take the first of ours that decodes.
    found = from_bytes(piece, cp_isolation=_ENCODINGS, threshold=math.inf, preemptive_behaviour=False)
    if not found:
        raise UserError("It is not text in UTF-8, UTF-16 or Windows-1252. Name its encoding with --encoding.")
    return min((match.encoding for match in found), key=_ENCODINGS.index)


def recut(pieces: Iterable[bytes], find_end: Callable[[bytes], int]) -> Iterator[bytes]:
    """The same bytes, in pieces that end where `find_end` allows."""
    rest = b""
    for piece in pieces:
        data = rest + piece
        if end := find_end(data):
            yield data[:end]
        rest = data[end:]
    if rest:
        yield rest


def end_of_lines(data: bytes) -> int:
    r"""Where the last whole line ends. A final \r may be half of a line break.

    >>> end_of_lines(b"a\r\nb\r")
    3
    """
    last = data.rfind(b"\n")
    return max(last, data.rfind(b"\r", last + 1, -1)) + 1
