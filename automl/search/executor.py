"""Where jobs run: local processes or a Dask cluster, behind the few calls that the coordinator makes."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

import joblib
import psutil

from automl.search.pool import Pool
from automl.settings import Settings

if TYPE_CHECKING:
    from automl.search.job import Job, Outcome, Workload

_CGROUP_MEMORY = Path("/sys/fs/cgroup/memory.max")
_BYTES_PER_WORKER = 0.9e9  # with all the libraries imported, and a modest table


class Executor(Protocol):
    @property
    def size(self) -> int:
        """How many jobs can run at once."""

    @property
    def running(self) -> "list[Job]": ...

    def load(self, workload: "Workload") -> None: ...

    def submit(self, job: "Job") -> None: ...

    def wait(self, seconds: float) -> "tuple[Job, Outcome] | None":
        """The next job to end, or None if none does in time."""

    def stop_jobs(self) -> None: ...


def open_executor(settings: Settings, first_models: Sequence[str]) -> AbstractContextManager[Executor]:
    if settings.cluster is None:
        return Pool(settings.workers or _default_workers(), first_models)
    from automl.search.cluster import Cluster

    return Cluster(settings.cluster)


def _default_workers() -> int:
    """One for each core, as far as the memory goes. A container's limits count for both."""
    memory = psutil.virtual_memory().total
    if _CGROUP_MEMORY.exists() and (limit := _CGROUP_MEMORY.read_text().strip()).isdecimal():
        memory = min(memory, int(limit))
    return max(1, min(joblib.cpu_count(), int(memory / _BYTES_PER_WORKER)))
