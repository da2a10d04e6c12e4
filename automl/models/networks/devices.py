"""Where a fit runs, and the process-wide torch state that it borrows."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import torch
from torch import Tensor

from automl.errors import UserError

_WARM_UP_STEPS = 3


def choose_device(name: str) -> torch.device:
    if name != "cpu" and torch.cuda.is_available():
        return torch.device("cuda", torch.cuda.current_device())
    if name == "cuda":
        raise UserError("torch finds no CUDA device. Use `--device cpu`, or install a CUDA build of torch.")
    return torch.device("cpu")


@contextmanager
def seeded(seed: int, device: torch.device | None = None) -> Iterator[None]:
    """Random numbers from `seed`, leaving the caller's generators as they were."""
    gpus = [device.index] if device and device.type == "cuda" else []
    with torch.random.fork_rng(gpus, device_type="cuda"):
        torch.default_generator.manual_seed(seed)
        if gpus:
            torch.cuda.manual_seed(seed)
        yield


@contextmanager
def training_state(threads: int = 1) -> Iterator[None]:
    """So many threads, gradients on, and no subnormal numbers: idle moments decay into that slow range."""
    had, was_flushing = torch.get_num_threads(), not torch.tensor(1e-30).mul(1e-10).item()
    torch.set_num_threads(threads)
    torch.set_flush_denormal(True)
    try:
        with torch.enable_grad():
            yield
    finally:
        torch.set_flush_denormal(was_flushing)
        torch.set_num_threads(had)


class ReplayedStep:
    """A training step that is recorded once and then replayed, so that it costs one launch.

    A recording reads fixed addresses, so each batch's row numbers are copied into one buffer. The first
    steps run as usual, on a side stream as torch asks, to let libraries allocate what they need.
    """

    def __init__(self, step: Callable[[Tensor], None], rows: Tensor) -> None:
        self._rows, self._step = rows, lambda: step(rows)
        self._replay: Callable[[], None] | None = None
        self._calls = 0

    def __call__(self, rows: Tensor) -> None:
        self._rows.copy_(rows)
        self._calls += 1
        if self._calls <= _WARM_UP_STEPS:
            self.warm_up(self._step)
        else:
            self._replay = self._replay or self.record(self._step)  # recording does no work
            self._replay()

    @staticmethod
    def warm_up(step: Callable[[], None]) -> None:
        side = torch.cuda.Stream()
        side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(side):
            step()
        torch.cuda.current_stream().wait_stream(side)

    @staticmethod
    def record(step: Callable[[], None]) -> Callable[[], None]:
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            step()
        return graph.replay
