"""Where jobs run: local processes or a Dask cluster, behind the few calls that the coordinator makes."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Protocol

from automl.search.pool import Pool
from automl.settings import Settings

if TYPE_CHECKING:
    from automl.search.job import Job, Outcome, Workload


class Executor(Protocol):
    @property
    def size(self) -> int:
        """How many jobs can run at once."""

    @property
    def running(self) -> list[Job]: ...

    def load(self, workload: Workload) -> None: ...

    def submit(self, job: Job) -> None: ...

    def wait(self, seconds: float) -> tuple[Job, Outcome] | None:
        """The next job to end, or None if none does in time."""

    def stop_jobs(self) -> None: ...


def open_executor(settings: Settings, first_models: Sequence[str]) -> AbstractContextManager[Executor]:
    if settings.cluster is None:
        return Pool(settings.workers, first_models)
    from automl.search.cluster import Cluster

    return Cluster(settings.cluster)
