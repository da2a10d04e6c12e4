"""The loop that keeps the workers busy until the work, the time or the user's patience ends."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from automl.search.budget import Budget
from automl.search.executor import Executor
from automl.search.job import Job
from automl.search.scheduler import Scheduler

_POLL_SECONDS = 0.1


@dataclass
class StopRequest:
    signal: int | None = None


@contextmanager
def stopping_gently() -> Iterator[StopRequest]:
    """Turn the first Ctrl-C or SIGTERM into a request, so that no record is left half made."""
    request = StopRequest()

    def note(number: int, frame: Any) -> None:
        if request.signal:
            raise KeyboardInterrupt
        request.signal = number

    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    previous = {number: signal.signal(number, note) for number in numbers}
    try:
        yield request
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


def coordinate(
    scheduler: Scheduler,
    executor: Executor,
    budget: Budget,
    stop: StopRequest,
    show: Callable[[list[Job]], None],
) -> None:
    scheduler.interrupt_open_trials("the run was killed")
    while not stop.signal and budget.seconds_left > 0:
        while len(executor.running) < executor.size and (job := scheduler.next_job()):
            executor.submit(job)
        if not executor.running:
            break
        ended, size = None, executor.size
        while not ended and not stop.signal and budget.seconds_left > 0 and executor.size == size:
            show(executor.running)
            ended = executor.wait(min(_POLL_SECONDS, budget.seconds_left))
        if ended:
            scheduler.record(*ended)
    while executor.running and (ended := executor.wait(0)):
        scheduler.record(*ended)
    executor.stop_jobs()
    scheduler.interrupt_open_trials("the run was stopped" if stop.signal else "the time ran out")
