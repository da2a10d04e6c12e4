"""A worker process: messages in on standard input, outcomes out on standard output."""

import os
import pickle
import sys
import threading
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue
from typing import BinaryIO


def serve() -> None:
    # The pipes move to private descriptors, so that a library's prints cannot corrupt them.
    inbox, outbox = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    with suppress(OSError):  # short of memory, Linux should kill a worker rather than the coordinator
        Path("/proc/self/oom_score_adj").write_text("1000")
    messages: SimpleQueue[tuple[str, bytes]] = SimpleQueue()
    threading.Thread(target=_listen, args=(inbox, messages), daemon=True).start()

    from automl.models.registry import model_class

    workload = None
    while True:
        verb, blob = messages.get()
        content = pickle.loads(blob)
        del blob
        if verb == "path":
            sys.path[:] = content
        elif verb == "import":
            with suppress(Exception):  # the model's first job reports it
                model_class(content)
        elif verb == "workload":
            workload = content
        elif workload is not None:
            pickle.dump(workload.run(content), outbox)
            outbox.flush()


def _listen(inbox: BinaryIO, messages: SimpleQueue[tuple[str, bytes]]) -> None:
    """Keeps reading during a fit: the end of input means that the coordinator is gone, however it died."""
    try:
        while True:
            messages.put(pickle.load(inbox))
    finally:
        os._exit(0)


if __name__ == "__main__":
    serve()
