"""Local worker processes, each of which can be killed or lost without harm to the others.

They are fresh interpreters: forking is unsafe once OpenMP has started, and `multiprocessing`'s spawn
would run the user's script again.
"""

import atexit
import os
import pickle
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING, Any, Self

from automl.models.registry import MODELS
from automl.search.capacity import affordable_workers, usable_cores
from automl.search.parcel import Parcel

if TYPE_CHECKING:
    from automl.search.job import Job, Outcome, Workload

_ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS"), "1"
)
_SPARE_SECONDS = 30


class _Worker:
    def __init__(self) -> None:
        self.job: Job | None = None
        self.models: set[str] = set()  # whose libraries it has imported
        self.results: SimpleQueue[tuple[_Worker, Outcome | None]] = SimpleQueue()
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        inherited = {name: value for name, value in os.environ.items() if name != "PGPASSWORD"}
        package_root = str(Path(__file__).parents[2])
        self._files, its_end = socket.socketpair()  # only a socket can pass an open file
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", "automl.search.worker", str(its_end.fileno())],
            pass_fds=[its_end.fileno()],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            env=inherited | _ONE_THREAD | {"PYTHONPATH": os.pathsep.join([*sys.path, package_root])},
            start_new_session=True,  # Ctrl-C is for the coordinator to act on
        )
        its_end.close()
        threading.Thread(target=self._listen, daemon=True).start()

    def send(self, verb: str, blob: bytes) -> None:
        assert self.process.stdin
        with suppress(BrokenPipeError):  # `_listen` reports the death
            pickle.dump((verb, blob), self.process.stdin)
            self.process.stdin.flush()

    def load(self, workload: Parcel) -> None:
        with suppress(ConnectionError):
            workload.hand_over(self._files)
        self.send("workload", pickle.dumps(workload.label))

    def cause_of_death(self) -> str:
        code = self.process.wait()
        self._log.seek(0)
        last_words = self._log.read().decode(errors="replace").strip().splitlines()[-1:]
        if code == -9:
            return "its worker was killed, perhaps for lack of memory"
        ending = signal.strsignal(-code) if code < 0 else f"exit code {code}"
        return ": ".join([f"its worker died ({ending})", *last_words])[:500]

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()
        for stream in (self.process.stdin, self._log, self._files):
            with suppress(BrokenPipeError):
                stream and stream.close()

    def _listen(self) -> None:
        assert self.process.stdout
        with self.process.stdout, suppress(EOFError, pickle.UnpicklingError):
            while True:
                outcome = pickle.load(self.process.stdout)
                self.results.put((self, outcome))
        self.results.put((self, None))


class _Spares:
    """Idle workers, kept briefly so that the next `fit` in this process does not pay for imports again."""

    def __init__(self) -> None:
        self._timers: dict[_Worker, threading.Timer] = {}

    def take(self) -> _Worker:
        for worker in list(self._timers):
            if timer := self._timers.pop(worker, None):
                timer.cancel()
                if worker.process.poll() is None:
                    return worker
                worker.kill()
        return _Worker()

    def keep(self, worker: _Worker) -> None:
        worker.send("workload", pickle.dumps(None))
        self._timers[worker] = timer = threading.Timer(_SPARE_SECONDS, self._dismiss, [worker])
        timer.daemon = True
        timer.start()

    def dismiss_all(self) -> None:
        for worker in list(self._timers):
            self._dismiss(worker)

    def forget(self) -> None:
        self._timers = {}

    def _dismiss(self, worker: _Worker) -> None:
        if self._timers.pop(worker, None):
            worker.kill()


_spares = _Spares()
atexit.register(_spares.dismiss_all)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_spares.forget)


class Pool:
    """Runs jobs on `size` workers. They start importing `first_models` at once, while the table is read."""

    def __init__(self, size: int | None, first_models: Sequence[str]) -> None:
        """Without a `size`, it suits the cores and the memory."""
        self.size, self._is_sized = size or affordable_workers(), size is not None
        self._workload: Parcel | None = None
        # A user's estimator may be a booster's scikit-learn wrapper, which workers otherwise do without.
        self._modules = ("pandas", "sklearn") if set(first_models) - MODELS.keys() else ()
        if self._modules:
            _spares.dismiss_all()
        self._results: SimpleQueue[tuple[_Worker, Outcome | None]] = SimpleQueue()
        self._workers = [self._hire() for _ in range(self.size)]
        for position, worker in enumerate(self._workers):
            model = first_models[position % len(first_models)]
            worker.send("import", pickle.dumps(model))
            worker.models.add(model)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: Any, *details: Any) -> None:
        self.stop_jobs()
        for worker in self._workers:
            _spares.keep(worker) if error is None else worker.kill()
        if self._workload:
            self._workload.close()

    def load(self, workload: Workload) -> None:
        if not self._is_sized:  # where the memory carries few workers, their threads keep the cores busy
            self.size = min(self.size, affordable_workers(workload.table_bytes, workload.fit_bytes))
            workload = replace(workload, threads=usable_cores() // self.size)
            while len(self._workers) > self.size:
                surplus = self._workers.pop()
                surplus.results = SimpleQueue()  # its end is no job's failure
                surplus.kill()
        self._workload = Parcel(workload)
        for worker in self._workers:
            worker.load(self._workload)

    @property
    def running(self) -> list[Job]:
        return [worker.job for worker in self._workers if worker.job]

    def submit(self, job: Job) -> None:
        idle = [worker for worker in self._workers if not worker.job]
        if not idle:  # one was lost
            idle = [self._hire()]
            assert self._workload
            idle[0].load(self._workload)
            self._workers += idle
        worker = max(idle, key=lambda worker: job.model in worker.models)
        worker.job = job
        worker.models.add(job.model)
        worker.send("job", pickle.dumps(job))

    def wait(self, seconds: float) -> tuple[Job, Outcome] | None:
        from automl.search.job import Outcome

        try:
            worker, outcome = self._results.get(timeout=max(seconds, 0))
        except Empty:
            return None
        job, worker.job = worker.job, None
        if outcome is None:
            outcome = Outcome("failed", worker.cause_of_death())
            self._workers.remove(worker)
            worker.kill()
        return (job, outcome) if job else None

    def stop_jobs(self) -> None:
        for worker in [worker for worker in self._workers if worker.job]:
            self._workers.remove(worker)
            worker.kill()

    def _hire(self) -> _Worker:
        worker = _spares.take()
        worker.results = self._results
        worker.send("path", pickle.dumps(sys.path))
        for module in self._modules:
            worker.send("module", pickle.dumps(module))
        return worker
