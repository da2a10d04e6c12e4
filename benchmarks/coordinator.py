"""How busy the coordinator keeps many workers, whose jobs are stand-ins that only wait.

    python benchmarks/coordinator.py WORKERS JOB_SECONDS RUN_SECONDS

All else is a real automatic run on 30,000 rows: proposals, pruning, the ledger, the studies and the blend.
A worker counts as busy from the first job to the start of the last.
"""

import heapq
import itertools
import sys
import tempfile
import time
from contextlib import nullcontext
from functools import partial

import numpy as np
from made_up import made_up_table

from automl.data.prepare import prepare
from automl.run import Observer, execute
from automl.search.job import Fitted, Job, Outcome, Workload
from automl.search.lineup import Lineup
from automl.settings import Settings

LEARNER = bytes(1_000_000)  # the size of a usual fitted model


class StandIns:
    def __init__(self, size: int, job_seconds: float) -> None:
        self.size, self._job_seconds, self._random = size, job_seconds, np.random.default_rng(0)
        self._due: list[tuple[float, int, float, Job]] = []
        self._numbers = itertools.count()
        self.spans: list[tuple[float, float]] = []

    @property
    def running(self) -> list[Job]:
        return [job for *_, job in self._due]

    def load(self, workload: Workload) -> None:
        self._workload = workload

    def submit(self, job: Job) -> None:
        now, seconds = time.monotonic(), self._job_seconds * self._random.uniform(0.8, 1.2)
        self.spans.append((now, now + seconds))
        heapq.heappush(self._due, (now + seconds, next(self._numbers), seconds, job))

    def wait(self, seconds: float) -> tuple[Job, Outcome] | None:
        time.sleep(max(min(seconds, self._due[0][0] - time.monotonic()), 0))
        if self._due[0][0] > time.monotonic():
            return None
        *_, took, job = heapq.heappop(self._due)
        workload = self._workload
        rows = workload.plan.valid(workload.splitter, job.stage, job.index)
        y = workload.rows.y[rows]
        chance = 1 / (1 + np.exp(1 - 2 * y + self._random.normal(0, self._random.uniform(1, 1.1), len(y))))
        fitted = Fitted(
            rows, np.column_stack([1 - chance, chance]).astype(np.float32), np.zeros((0, 2)), LEARNER
        )
        loss = -np.log(fitted.valid[np.arange(len(y)), y]).mean().item()
        return job, Outcome("done", seconds=took, loss=loss, params=job.params, fitted=fitted)

    def stop_jobs(self) -> None:
        self._due = []


def main(workers: int, job_seconds: float, run_seconds: float) -> None:
    stand_ins, table = StandIns(workers, job_seconds), made_up_table(30_000, 20)
    with tempfile.TemporaryDirectory() as out:
        settings = Settings(target="y", time=run_seconds, holdout=0, out=out, models=("auto",))
        lineup, started = Lineup.of(settings), time.monotonic()
        opened = nullcontext(partial(prepare, table))
        execute(settings, lineup, stand_ins, lambda _: opened, Observer(), started=started)
    starts, ends = np.array(stand_ins.spans).T
    busy = (ends.clip(max=starts[-1]) - starts).sum() / workers / (starts[-1] - starts[0])
    whole = (ends.clip(max=started + run_seconds) - starts).sum() / workers / run_seconds
    print(f"{len(starts)} jobs, {len(starts) / run_seconds:.1f} a second")
    print(f"busy {busy:.1%} until the last job began, and {whole:.1%} of the whole time limit")


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    main(int(sys.argv[1]), float(sys.argv[2]), float(sys.argv[3]))
