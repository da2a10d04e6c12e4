"""The first layer of every network: each column's embedding, joined into one vector a row."""

from itertools import accumulate

import numpy as np
import torch
from torch import Tensor, nn

from automl.models.contract import Params
from automl.models.networks.inputs import Layout
from automl.models.networks.learner import Examples
from automl.nn import (
    CategoryEmbedding,
    CosineEmbedding,
    LinearEmbedding,
    PeriodicEmbedding,
    PiecewiseLinearEmbedding,
    quantile_edges,
    target_edges,
)
from automl.nn.bins import impurity

NumberEmbedding = LinearEmbedding | PiecewiseLinearEmbedding | PeriodicEmbedding | CosineEmbedding


def _number_embedding(n_features: int, width: int, params: Params) -> NumberEmbedding | None:
    match params["embedding"] if n_features else "none":
        case "none":
            return None
        case "ple" | "ple_residual" as kind:
            return PiecewiseLinearEmbedding(
                n_features, params["bins"], width, residual=kind == "ple_residual"
            )
        case "linear_relu":
            return LinearEmbedding(n_features, width)
        case "periodic" | "periodic_linear" | "periodic_lite" as kind:
            relu, lite = kind != "periodic_linear", kind == "periodic_lite"
            return PeriodicEmbedding(
                n_features, params["frequencies"], width, sigma=params["sigma"], relu=relu, lite=lite
            )
        case "cosine":
            return CosineEmbedding(n_features, width, sigma=params["sigma"])
        case "pbld":
            return CosineEmbedding(
                n_features, width, sigma=params["sigma"], n_frequencies=params["frequencies"]
            )
    raise ValueError(f"There is no embedding {params['embedding']!r}.")


def _edges(columns: np.ndarray, examples: Examples, params: Params) -> list[np.ndarray]:
    if params["binning"] == "quantile":
        return [quantile_edges(values, params["bins"]) for values in columns]
    y, weight = examples.y.numpy(), None if examples.weight is None else examples.weight.numpy()
    min_gain = params["bin_gain"] * impurity(y) / len(y)  # in multiples of what a split gains by chance
    return [
        target_edges(values, y, params["bins"], weight=weight, min_rows=params["bin_rows"], min_gain=min_gain)
        for values in columns
    ]


class Features(nn.Module):
    """The input stage's matrix to (rows, width). `widths` says how many outputs each column has.

    Categories of up to `one_hot_levels` levels are one-hot, and the others have tables. On a wide table
    the embeddings narrow, so that together they stay near `max_inputs` outputs.
    """

    one_hot_starts: Tensor

    def __init__(self, layout: Layout, params: Params, *, table_deviation: float | None = None) -> None:
        super().__init__()
        self._params = params
        one_hot = [n for n in layout.n_levels if n - 1 <= params["one_hot_levels"]]
        tabled = layout.n_levels[len(one_hot) :]
        self.sections = [layout.n_numbers, layout.n_flags, len(one_hot), len(tabled)]
        widest = max(2, params["max_inputs"] // max(1, layout.n_numbers + len(tabled)))
        self.numbers = _number_embedding(
            layout.n_numbers, min(params.get("embedding_width", 1), widest), params
        )
        table_width = min(params["category_width"], widest)
        self.tables = CategoryEmbedding(tabled, table_width, deviation=table_deviation) if tabled else None
        self.widths = [self.numbers.width if self.numbers else 1] * layout.n_numbers
        self.widths += [1] * layout.n_flags + one_hot + [table_width] * len(tabled)
        self.width, self._n_hot = sum(self.widths), sum(one_hot)
        self.register_buffer("one_hot_starts", torch.tensor([0, *accumulate(one_hot)][:-1]), persistent=False)

    def start(self, examples: Examples) -> None:
        """Place the bins, if there are any."""
        if isinstance(self.numbers, PiecewiseLinearEmbedding):
            self.numbers.set_edges(
                _edges(examples.x[:, : self.sections[0]].numpy().T, examples, self._params)
            )
            if self._params["bin_waves"]:
                self.numbers.start_as_waves(self._params["bin_waves"])

    def freeze(self) -> None:
        if isinstance(self.numbers, PiecewiseLinearEmbedding):
            self.numbers.freeze()

    def forward(self, x: Tensor) -> Tensor:
        numbers, flags, few, many = x.split_with_sizes(self.sections, 1)
        parts = [self.numbers(numbers).flatten(1) if self.numbers else numbers, flags]
        if self._n_hot:
            parts.append(x.new_zeros(len(x), self._n_hot).scatter_(1, few.long() + self.one_hot_starts, 1))
        if self.tables:
            parts.append(self.tables(many.long()).flatten(1))
        parts = [part for part in parts if part.shape[1]]
        return torch.cat(parts, 1) if len(parts) > 1 else parts[0]
