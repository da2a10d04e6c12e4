"""Seconds of an epoch of `mlp` and `tabm`, beside the same networks in a plain eager loop with a DataLoader.

usage: python benchmarks/epoch.py

Both sides have one thread, the default sizes, batches of 256 and the same random table.
"""

import time
from collections.abc import Callable
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils.data import DataLoader, TensorDataset

from automl.data.rows import Rows, Shape
from automl.models.contract import Params
from automl.models.networks.devices import training_state
from automl.models.networks.inputs import InputStage
from automl.models.networks.mlp import MLP
from automl.models.networks.network import Network
from automl.models.networks.tabm import TabM
from automl.models.networks.trainer import Trainer
from automl.search.space_files import built_in_space

N_ROWS, N_COLUMNS, BATCH = 16_384, 16, 256


class PlainEmbedding(nn.Module):
    """A linear embedding, plus the piecewise-linear encoding written out and multiplied by its weights."""

    def __init__(self, n_bins: int, width: int) -> None:
        super().__init__()
        self.edges = torch.linspace(-4, 4, n_bins + 1)
        self.weight = nn.Parameter(torch.zeros(N_COLUMNS, n_bins, width))
        self.slope, self.bias = (nn.Parameter(torch.rand(N_COLUMNS, width)) for _ in range(2))

    def forward(self, x: Tensor) -> Tensor:
        encoded = ((x[..., None] - self.edges[:-1]) / self.edges.diff()).clamp(0, 1)
        return (
            torch.einsum("rft,ftm->rfm", encoded, self.weight) + x[..., None] * self.slope + self.bias
        ).flatten(1)


class PlainShared(nn.Module):
    def __init__(self, n_in: int, n_out: int, n_members: int) -> None:
        super().__init__()
        self.linear = nn.Linear(n_in, n_out, bias=False)
        self.r, self.s, self.c = (nn.Parameter(torch.ones(n_members, 1, n)) for n in (n_in, n_out, n_out))

    def forward(self, h: Tensor) -> Tensor:
        return self.linear(h * self.r) * self.s + self.c


class PlainHeads(nn.Module):
    def __init__(self, n_in: int, n_members: int) -> None:
        super().__init__()
        self.weight, self.bias = (nn.Parameter(torch.randn(n_members, n, 1) / n_in) for n in (n_in, 1))

    def forward(self, h: Tensor) -> Tensor:
        return h @ self.weight + self.bias


def plain_epoch(rows: Rows, params: Params) -> Callable[[], None]:
    n_members, width = params.get("members"), params["embedding_width"]
    network = nn.Sequential(PlainEmbedding(params["bins"], width))
    for sizes in pairwise([N_COLUMNS * width] + [params["width"]] * params["layers"]):
        linear = PlainShared(*sizes, n_members) if n_members else nn.Linear(*sizes)
        norm = nn.BatchNorm1d(sizes[1]) if params.get("batch_norm") else nn.Identity()
        network.extend([linear, norm, nn.ReLU(), nn.Dropout(params["dropout"])])
    network.append(PlainHeads(params["width"], n_members) if n_members else nn.Linear(params["width"], 1))
    optimizer = torch.optim.AdamW(network.parameters())
    loader = DataLoader(TensorDataset(torch.tensor(rows.x), torch.tensor(rows.y)), BATCH, shuffle=True)

    def epoch() -> None:
        for x, y in loader:
            optimizer.zero_grad()
            (network(x)[..., 0] - y).square().mean().backward()
            optimizer.step()

    return epoch


def our_epoch(kind: type[Network], rows: Rows, params: Params) -> Callable[[], None]:
    shape = Shape((0,) * N_COLUMNS, 0)
    network = kind(InputStage.fit(rows.x, shape, params["scaling"], np.random.default_rng(0)), shape, params)
    examples = network.examples(rows)
    network.features.start(examples)
    trainer = Trainer(network, examples, params)
    return lambda: trainer.epoch(lambda share: None)


def seconds(epoch: Callable[[], None]) -> float:
    start = time.process_time()
    epoch()
    return time.process_time() - start


def main() -> None:
    x = np.random.default_rng(0).normal(size=(N_ROWS, N_COLUMNS)).astype(np.float32)
    rows = Rows(x, np.sin(x).sum(1) / 3)
    for name, kind in ("mlp", MLP), ("tabm", TabM):
        pins = {"embedding": "ple_residual", "binning": "quantile", "bins": 48, "batch_size": BATCH}
        params = built_in_space(name).pinned(pins).complete({})
        epochs = {p: our_epoch(kind, rows, params | {"precision": p}) for p in ("auto", "float32")}
        epochs["plain"] = plain_epoch(rows, params)
        rounds = [
            [seconds(epoch) for epoch in epochs.values()] for _ in range(6)
        ]  # in turns, to share any noise
        medians = np.median(rounds[1:], axis=0)
        cells = (
            f"{label} {s:.3f} s ({s / medians[-1]:.2f})" for label, s in zip(epochs, medians, strict=True)
        )
        print(name, *cells, sep=" | ")


if __name__ == "__main__":
    with training_state():
        main()
