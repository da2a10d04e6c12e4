"""An object for other processes on this machine, whose large arrays they share instead of copying."""

import mmap
import pickle
import socket
import tempfile
from dataclasses import dataclass
from typing import Any

import cloudpickle

from automl.errors import RunError

_SHARED_BYTES = 2**20


class Parcel:
    """The arrays lie in a file without a name, so nothing is left behind however the run ends."""

    def __init__(self, content: Any) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._spans: list[slice] = []
        try:
            self.label = Label(cloudpickle.dumps(content, 5, self._stays_in_pickle), self._spans)
            self._file.flush()
        except OSError as error:
            raise RunError(
                f"Cannot put the table in {tempfile.gettempdir()} for the workers: {error.strerror}. "
                "Make room, or name another folder in TMPDIR."
            ) from None

    def hand_over(self, channel: socket.socket) -> None:
        socket.send_fds(channel, [b"."], [self._file.fileno()])

    def close(self) -> None:
        self._file.close()

    def _stays_in_pickle(self, buffer: pickle.PickleBuffer) -> bool:
        if buffer.raw().nbytes < _SHARED_BYTES:
            return True
        start = self._file.seek(-self._file.tell() % mmap.PAGESIZE, 1)
        self._spans.append(slice(start, start + self._file.write(buffer.raw())))
        return False


@dataclass(frozen=True)
class Label:
    """All of a parcel but its file."""

    blob: bytes
    spans: list[slice]

    def open(self, channel: socket.socket) -> Any:
        """The content. A write to an array changes only this process's view of it."""
        with open(socket.recv_fds(channel, 1, 1)[1][0], "rb") as file:  # noqa: PTH123
            shared = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY) if self.spans else b"")
        return pickle.loads(self.blob, buffers=[shared[span] for span in self.spans])
