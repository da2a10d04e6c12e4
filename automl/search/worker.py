"""A worker process: messages in on standard input, outcomes out on standard output."""

import os
import pickle
import socket
import sys
import threading
from contextlib import suppress
from importlib import import_module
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

    workload, files = None, socket.socket(fileno=int(sys.argv[1]))
    while True:
        verb, blob = messages.get()
        content = pickle.loads(blob)
        del blob
        if verb == "path":
            sys.path[:] = content
        elif verb == "module":
            import_module(content)
        elif verb == "import":
            _import(content)
        elif verb == "workload":
            workload = content and content.open(files)
        elif workload is not None:
            _import(content.model)
            pickle.dump(workload.run(content), outbox)
            outbox.flush()


def _import(model: str) -> None:
    """LightGBM and XGBoost spend a second importing scikit-learn and pandas, for wrappers we never use."""
    from automl.models.registry import model_class

    hidden = {"sklearn", "pandas"} - sys.modules.keys() if model in ("lightgbm", "xgboost") else set()
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
    with suppress(Exception):  # the job reports it
        model_class(model).warm_up()
    for name in hidden:
        del sys.modules[name]


def _listen(inbox: BinaryIO, messages: SimpleQueue[tuple[str, bytes]]) -> None:
    """Keeps reading during a fit: the end of input means that the coordinator is gone, however it died."""
    try:
        while True:
            messages.put(pickle.load(inbox))
    finally:
        os._exit(0)


if __name__ == "__main__":
    serve()
