"""Where a fit runs, and the process-wide torch state that it borrows."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial

import torch
from torch import Tensor

from automl.errors import UserError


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

    A recording reads fixed addresses, so each batch's row numbers are copied into one buffer. The first call
    does all the setting up, as the watch takes no pace from it.
    """

    def __init__(self, step: Callable[[Tensor], None]) -> None:
        self._step, self._rows = step, torch.empty(0)
        self._replay: Callable[[], None] | None = None

    def __call__(self, rows: Tensor) -> None:
        if self._replay:
            self._rows.copy_(rows)
            self._replay()
        else:
            self._rows = rows.clone()
            self._replay = self.run_and_record(partial(self._step, self._rows))

    @staticmethod
    def run_and_record(step: Callable[[], None]) -> Callable[[], None]:
        """The run lets libraries allocate what they need. Recording does no work."""
        main, side, graph = torch.cuda.current_stream(), _side_stream(), torch.cuda.CUDAGraph()
        side.wait_stream(main)
        with torch.cuda.stream(side):
            step()
        main.wait_stream(side)
        with torch.cuda.graph(graph, stream=side):
            step()
        return graph.replay


@cache
def _side_stream() -> torch.cuda.Stream:
    """Always the same, as cuBLAS keeps a workspace for every stream that it has met."""
    return torch.cuda.Stream()
