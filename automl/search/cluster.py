"""The same jobs on an existing Dask cluster. A job carries its pruning limits and its deadline with it."""

import threading
import time
import warnings
from concurrent.futures import CancelledError
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from importlib.metadata import version
from queue import Empty, SimpleQueue
from typing import Any, Self

from automl.errors import RunError, UserError
from automl.search.job import Job, Outcome, Workload

_DISTRIBUTION = "automl-tabular"
_CONNECT_SECONDS = 10
_CENSUS_SECONDS = 1.0  # between asking the scheduler which workers there are
_RESENDS = 4


@dataclass(eq=False)
class _Task:
    job: Job
    submitted: float = field(default_factory=time.monotonic)
    resends: int = 0
    worker: str | None = None  # None while it waits for one
    future: Any = None


class Cluster:
    """Runs one job at a time on each worker, since a fit seeds its libraries' global generators."""

    def __init__(self, cluster: Any) -> None:
        """`cluster` is a scheduler's address, or a Dask cluster or `Client`, which is left open."""
        try:
            from distributed import Client
        except ImportError:
            raise UserError("--cluster needs Dask: install automl with the `dask` extra.") from None
        with ExitStack() as own_client:
            try:
                self._client = cluster
                if not isinstance(cluster, Client):
                    self._client = Client(cluster, timeout=_CONNECT_SECONDS, set_as_default=False)
                    own_client.callback(self._client.close)
                self._client.wait_for_workers(1, timeout=_CONNECT_SECONDS)
            except (OSError, TypeError, ValueError) as error:
                raise UserError(f"Found no Dask scheduler with a worker at {cluster}: {error}") from None
            _check_workers(self._client)
            self._own_client = own_client.pop_all()
        self._tasks: list[_Task] = []
        self._ended: SimpleQueue[tuple[Any, Outcome | None]] = SimpleQueue()
        self._scattered: Any = None  # the future of the workload
        self._copies: dict[str, Any] = {}  # by worker: the future of its own copy
        self._addresses: list[str] = []
        self._counted_at = 0.0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: Any) -> None:
        with self._own_client:
            self.stop_jobs()
            self._cancel([self._scattered, *self._copies.values()])

    @property
    def size(self) -> int:
        """At least 1, so that a job waits for the next worker if all have left."""
        return max(len(self._workers()), 1)

    @property
    def running(self) -> list[Job]:
        return [task.job for task in self._tasks]

    def load(self, workload: Workload) -> None:
        self._workload, self._scattered, self._copies = workload, None, {}

    def submit(self, job: Job) -> None:
        self._tasks.append(_Task(job))
        self._send_waiting()

    def wait(self, seconds: float) -> tuple[Job, Outcome] | None:
        self._send_waiting()
        try:
            future, outcome = self._ended.get(timeout=max(seconds, 0))
            task = next((task for task in self._tasks if task.future is future), None)
        except Empty:  # a job is tied to its worker, and would wait for ever for one that has left
            present, outcome = (None, *self._workers()), None
            task = next((task for task in self._tasks if task.worker not in present), None)
        if task is None:
            return None
        if outcome is None:
            self._cancel([task.future])
            task.worker, task.future, self._counted_at = None, None, 0.0
            task.resends += 1
            if task.resends <= _RESENDS:
                return None
        self._tasks.remove(task)
        return task.job, outcome or Outcome("failed", "its workers kept dying, perhaps for lack of memory")

    def stop_jobs(self) -> None:
        """Dask cannot interrupt a task, so a running fit goes on, unread, until it ends or its deadline."""
        self._cancel([task.future for task in self._tasks])
        self._tasks = []

    def _send_waiting(self) -> None:
        busy = {task.worker for task in self._tasks}
        idle = [worker for worker in self._workers() if worker not in busy]
        for task, worker in zip([task for task in self._tasks if not task.worker], idle, strict=False):
            with suppress(OSError):  # the workers left before they got the table, so the job waits on
                copy = self._copy_on(worker)
                job = replace(
                    task.job, seconds_left=task.job.seconds_left + task.submitted - time.monotonic()
                )
                task.future = self._client.submit(Workload.run, copy, job, workers=[worker], pure=False)
                task.worker = worker
                threading.Thread(target=self._fetch, args=(task.future,), daemon=True).start()

    def _copy_on(self, worker: str) -> Any:
        """The workload under a key of this worker's own.

        Dask drops the spare replicas of a shared key every few seconds, and with them the folds' caches.
        """
        if not _is_alive(self._copies.get(worker)):
            if not _is_alive(self._scattered):  # Dask forgets scattered data when its last holder dies
                self._scattered = self._client.scatter(self._workload, hash=False, timeout=_CENSUS_SECONDS)
            self._copies[worker] = self._client.submit(_kept, self._scattered, workers=[worker], pure=False)
        return self._copies[worker]

    def _fetch(self, future: Any) -> None:
        """In a thread, so that a large model on a slow network holds up no other worker."""
        try:
            outcome = future.result()
        except CancelledError:  # its copy of the table is gone
            outcome = None
        except Exception as error:
            outcome = Outcome("failed", f"{type(error).__name__}: {error}"[:500])
            if isinstance(error, OSError) or self._client.status != "running":  # no fault of the config
                outcome = None
        self._ended.put((future, outcome))

    def _cancel(self, futures: list[Any]) -> None:
        if self._client.status == "running":
            self._client.cancel([future for future in futures if future is not None])

    def _workers(self) -> list[str]:
        if self._client.status == "connecting":
            return []
        if self._client.status != "running":
            raise RunError(
                "The Dask scheduler is gone. The finished trials are kept, and the same command resumes "
                "the run, with or without --cluster."
            )
        if time.monotonic() > self._counted_at + _CENSUS_SECONDS:
            had_workers, self._addresses = bool(self._addresses), []
            with suppress(OSError):  # the client's status tells next whether the scheduler comes back
                self._addresses = list(self._client.nthreads())
                if had_workers and not self._addresses:
                    warnings.warn("The cluster has no workers left. The run waits for one.", stacklevel=1)
            self._counted_at = time.monotonic()
        return self._addresses


def _check_workers(client: Any) -> None:
    if max(client.nthreads().values(), default=1) > 1:
        raise UserError("The cluster's workers must have one thread each. Start them with --nthreads 1.")
    ours = version(_DISTRIBUTION)
    for worker, theirs in client.run(version, _DISTRIBUTION, on_error="return").items():
        if theirs != ours:
            found = f"automl {theirs}" if isinstance(theirs, str) else "no automl"
            raise UserError(f"The Dask worker {worker} has {found}. Install {ours} there, as it is here.")


def _is_alive(future: Any) -> bool:
    return future is not None and future.status in ("pending", "finished")


def _kept(workload: Workload) -> Workload:
    return workload
