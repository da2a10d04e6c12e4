"""The same jobs on an existing Dask cluster. A job carries its pruning limits and its deadline with it."""

import time
from concurrent.futures import CancelledError
from dataclasses import dataclass, replace
from queue import Empty, SimpleQueue
from typing import Any, Self

from automl.errors import UserError
from automl.search.job import Job, Outcome, Workload

_CONNECT_SECONDS = 10
_WORKERLESS_SECONDS = 60
_CENSUS_SECONDS = 1.0  # between asking the scheduler which workers there are
_RESENDS = 4


@dataclass(frozen=True)
class _Sent:
    job: Job
    worker: str | None
    data: Any  # the future of the workload that it was sent with
    at: float
    resends: int


class Cluster:
    """Runs one job at a time on each worker, since a fit seeds its libraries' global generators."""

    def __init__(self, cluster: Any) -> None:
        """`cluster` is a scheduler's address, or a `Client`, which is left open."""
        try:
            from distributed import Client
        except ImportError:
            raise UserError("--cluster needs Dask: install automl with the `dask` extra.") from None
        self._owns_client = not isinstance(cluster, Client)
        try:
            self._client = (
                Client(str(cluster), timeout=_CONNECT_SECONDS, set_as_default=False)
                if self._owns_client
                else cluster
            )
            self._client.wait_for_workers(1, timeout=_CONNECT_SECONDS)
        except (OSError, ValueError) as error:
            raise UserError(f"Found no Dask scheduler with a worker at {cluster}: {error}") from None
        self._data: Any = None  # the future of the scattered workload
        self._sent: dict[Any, _Sent] = {}
        self._ended: SimpleQueue[Any] = SimpleQueue()
        self._counted_at = 0.0
        if max(self._client.nthreads().values(), default=1) > 1:
            self.__exit__()
            raise UserError("The cluster's workers must have one thread each. Start them with --nthreads 1.")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: Any) -> None:
        self.stop_jobs()
        self._data = None
        if self._owns_client:
            self._client.close()

    @property
    def size(self) -> int:
        """At least 1, so that a job waits for the next worker if all have left."""
        return max(len(self._workers()), 1)

    @property
    def running(self) -> list[Job]:
        return [sent.job for sent in self._sent.values()]

    def load(self, workload: Workload) -> None:
        self._workload = workload
        self._data = self._client.scatter(
            workload, hash=False, timeout=_WORKERLESS_SECONDS
        )  # the workers copy it from each other

    def submit(self, job: Job, resends: int = 0) -> None:
        busy = {sent.worker for sent in self._sent.values()}
        worker = next((address for address in self._workers() if address not in busy), None)
        place = {"workers": [worker], "allow_other_workers": True} if worker else {}
        future = self._client.submit(Workload.run, self._data, job, pure=False, **place)
        self._sent[future] = _Sent(job, worker, self._data, time.monotonic(), resends)
        future.add_done_callback(self._ended.put)

    def wait(self, seconds: float) -> tuple[Job, Outcome] | None:
        try:
            future = self._ended.get(timeout=max(seconds, 0))
        except Empty:  # a job whose worker or data is gone would wait behind others, or for ever
            future = next((future for future, sent in self._sent.items() if self._is_stranded(sent)), None)
        if (sent := self._sent.pop(future, None)) is None:
            return None
        if future.status in ("finished", "error"):
            try:
                return sent.job, future.result(timeout=_CONNECT_SECONDS)
            except (CancelledError, TimeoutError):
                pass  # its worker died before the outcome was fetched
            except Exception as error:
                return sent.job, Outcome("failed", f"{type(error).__name__}: {error}"[:500])
        future.cancel()
        if sent.resends == _RESENDS:
            return sent.job, Outcome("failed", "its workers kept dying, perhaps for lack of memory")
        self._resend(sent)
        return None

    def stop_jobs(self) -> None:
        """Dask cannot interrupt a task, so a running fit goes on, unread, until it ends or its deadline."""
        self._client.cancel(list(self._sent))
        self._sent = {}

    def _is_stranded(self, sent: _Sent) -> bool:
        return sent.data.status != "finished" or sent.worker not in (None, *self._workers())

    def _resend(self, sent: _Sent) -> None:
        self._counted_at = 0.0
        if self._data.status != "finished":  # Dask forgets scattered data when its last holder dies
            self.load(self._workload)
        seconds_left = sent.job.seconds_left - (time.monotonic() - sent.at)
        self.submit(replace(sent.job, seconds_left=seconds_left), sent.resends + 1)

    def _workers(self) -> list[str]:
        if time.monotonic() > self._counted_at + _CENSUS_SECONDS:
            self._addresses, self._counted_at = list(self._client.nthreads()), time.monotonic()
        return self._addresses
