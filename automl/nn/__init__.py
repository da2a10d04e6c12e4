"""Torch layers for tables. They know nothing of training, and work in any torch model."""

from automl.nn.bins import quantile_edges, target_edges
from automl.nn.dropout import DropoutReLU, WindowDropout
from automl.nn.embeddings import (
    CategoryEmbedding,
    CosineEmbedding,
    LinearEmbedding,
    PeriodicEmbedding,
    PiecewiseLinearEmbedding,
)
from automl.nn.exits import BoostedExits
from automl.nn.members import SeparateLinear, SharedLinear
from automl.nn.node import DenseNODE, NODELayer
from automl.nn.residual import ResidualBlock
from automl.nn.scaled import BlendedActivation, ScaledLinear
from automl.nn.sparse import entmax, entmoid

__all__ = [
    "BlendedActivation",
    "BoostedExits",
    "CategoryEmbedding",
    "CosineEmbedding",
    "DenseNODE",
    "DropoutReLU",
    "LinearEmbedding",
    "NODELayer",
    "PeriodicEmbedding",
    "PiecewiseLinearEmbedding",
    "ResidualBlock",
    "ScaledLinear",
    "SeparateLinear",
    "SharedLinear",
    "WindowDropout",
    "entmax",
    "entmoid",
    "quantile_edges",
    "target_edges",
]
