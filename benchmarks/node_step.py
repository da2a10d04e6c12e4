"""Time and peak memory of a NODE layer's forward and backward pass, beside the paper's formulation.

usage: python benchmarks/node_step.py [cpu|cuda]

Each measurement has a process of its own, with one thread, so that its peak memory is its own.
"""

import multiprocessing
import resource
import statistics
import sys
import time
from concurrent.futures import ProcessPoolExecutor

import torch
from entmax import entmax15
from torch import Tensor

from automl.nn import NODELayer, entmoid

# inputs, trees, depth, outputs, rows
SHAPES = [(128, 512, 6, 1, 512), (8, 512, 6, 3, 512), (432, 256, 6, 7, 512), (128, 128, 4, 1, 256)]
FORMS = ("paper", "factored", "fused")


class PaperLayer(NODELayer):
    """The same parameters, through a (rows, trees, depth, leaves) tensor."""

    def forward(self, x: Tensor) -> Tensor:
        depth = self.thresholds.shape[1]
        features = torch.einsum("ri,itd->rtd", x, entmax15(self.scores, dim=0))
        gates = entmoid((features - self.thresholds) / self.log_temperatures.exp())
        goes_right = torch.tensor([[leaf >> j & 1 for leaf in range(2**depth)] for j in range(depth)]).to(x)
        sides, codes = torch.stack([gates, 1 - gates], -1), torch.stack([1 - goes_right, goes_right], -1)
        weights = torch.einsum("rtds,dls->rtdl", sides, codes).prod(2)
        return torch.einsum("rtl,tel->rte", weights, self.leaves)


def peak_bytes(device: str) -> int:
    if device == "cuda":
        return torch.cuda.max_memory_allocated()
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def step_seconds(form: str, shape: tuple[int, ...], device: str, *, budget: float) -> float:
    n_inputs, n_trees, depth, n_outputs, n_rows = shape
    kind = PaperLayer if form == "paper" else NODELayer
    layer = kind(n_inputs, n_trees, depth, n_outputs, fused=form == "fused").to(device)
    x = torch.randn(n_rows, n_inputs, device=device, requires_grad=True)
    seconds: list[float] = []
    clock = time.process_time if device == "cpu" else time.perf_counter
    while len(seconds) < 3 or sum(seconds[1:]) < budget:
        start = clock()
        loss = layer(x).mean(1).square().mean()
        torch.autograd.grad(loss, [x, *layer.parameters()])[0].sum().item()  # waits for the device
        seconds.append(clock() - start)
    return statistics.median(seconds[1:])


def measure(form: str, shape: tuple[int, ...], device: str) -> tuple[float, int]:
    torch.set_num_threads(1)
    step_seconds(form, (4, 2, 3, 1, 8), device, budget=0)  # loads libraries, whose memory is not the layer's
    before = peak_bytes(device)
    return step_seconds(form, shape, device, budget=0.5), peak_bytes(device) - before


def main(device: str = "cpu") -> None:
    ratios: dict[str, list[float]] = {form: [] for form in FORMS[1:]}
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        for shape in SHAPES:
            results = {form: pool.submit(measure, form, shape, device).result() for form in FORMS}
            cells = (
                f"{form} {s * 1e3:.1f} ms, {peak / 2**20:.0f} MiB" for form, (s, peak) in results.items()
            )
            print(shape, *cells, sep=" | ", flush=True)
            for form, own in ratios.items():
                own.append(results["paper"][0] / results[form][0])
    for form, own in ratios.items():
        print(f"{form}: {statistics.geometric_mean(own):.1f} times as fast, as a geometric mean")


if __name__ == "__main__":
    main(*sys.argv[1:])
