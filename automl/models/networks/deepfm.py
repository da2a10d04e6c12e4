"""`deepfm`: a factorisation machine and an MLP on the same embeddings (Guo et al., 2017)."""

import torch
from torch import Tensor, nn

from automl.models.contract import Params
from automl.models.networks.learner import Pace
from automl.models.networks.parts import AS_TOKENS, Architecture, relu_layers
from automl.nn import CategoryEmbedding

_START_DEVIATION = 0.05


def pair_products(vectors: Tensor) -> Tensor:
    """Over all pairs of columns, the sum of their vectors' product: (rows, columns, width) to (rows, width).

    >>> pair_products(torch.tensor([[[1, 2], [3, 4], [5, 6]]])).sum().item()
    67.0
    """
    return (vectors.sum(1).square() - vectors.square().sum(1)) / 2


class PairScores(nn.Module):
    """`pair_products` summed; several classes each weigh its coordinates."""

    def __init__(self, width: int, n_outputs: int) -> None:
        super().__init__()
        self.mix = nn.Linear(width, n_outputs, bias=False) if n_outputs > 1 else None

    def forward(self, products: Tensor) -> Tensor:
        return self.mix(products) if self.mix else products.sum(1, keepdim=True)


class DeepFM(Architecture):
    fixed = AS_TOKENS
    table_deviation = _START_DEVIATION

    def build(self, params: Params) -> None:
        n_outputs, tables = self.shape.n_outputs, self.features.tables
        width = tables.width if tables else params["category_width"]
        self.level_terms = CategoryEmbedding(self.inputs.layout.n_levels, n_outputs, deviation=0)
        self.slopes = nn.Parameter(torch.zeros(self.n_numeric, n_outputs))
        n_paired = self.n_numeric if params["pair_numbers"] else 0
        self.number_vectors = nn.Parameter(torch.randn(n_paired, width) * _START_DEVIATION)
        self.pairs = PairScores(width, n_outputs)
        widths = [self.features.width, *(params["width"] >> layer for layer in range(params["layers"]))]
        self.deep = relu_layers(widths, n_outputs, dropout=params["dropout"])

    def penalised(self, x: Tensor) -> tuple[Tensor, Tensor]:
        numbers, tokens = self.numbers_and_tokens(x)
        linear = numbers @ self.slopes
        vectors = numbers[:, : len(self.number_vectors), None] * self.number_vectors
        shrunk: list[Tensor] = [self.slopes, self.number_vectors]
        if tokens is not None:
            linear = linear + self.level_terms(x[:, self.n_numeric :].long()).sum(1)
            vectors = torch.cat([vectors, tokens], 1)
            numbers = torch.cat([numbers, tokens.flatten(1)], 1)
            shrunk += [self.level_terms.weight, *self.features.parameters()]
        penalty = self.params["l2"] * torch.cat([weights.flatten() for weights in shrunk]).square().sum()
        return linear + self.pairs(pair_products(vectors)) + self.deep(numbers), penalty

    def pace(self, name: str) -> Pace:
        return super().pace(name) if name.startswith(("deep", "features")) else Pace(decay=0)
