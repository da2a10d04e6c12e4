import math

import numpy as np
import pytest
import torch
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from torch.testing import assert_close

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


def encoding(x, edges, n_bins):
    """The definition: (rows,) to (rows, n_bins)."""
    edges = torch.tensor(edges, dtype=x.dtype)
    shares = list(((x[:, None] - edges[:-1]) / edges.diff()).T)
    shares[1:] = [share.clamp(min=0) for share in shares[1:]]
    shares[:-1] = [share.clamp(max=1) for share in shares[:-1]]
    return torch.stack(shares + [torch.zeros_like(x)] * (n_bins - len(shares)), 1)


def test_known_encodings():
    layer = PiecewiseLinearEmbedding(1, n_bins=3, width=3)
    layer.set_edges([np.array([0, 1, 2, 4])])
    layer.weight.data, layer.bias.data = torch.eye(3)[None], torch.zeros(1, 1, 3)
    assert layer(torch.tensor([[1.5], [-1], [6]]))[:, 0].tolist() == [[1, 0.5, 0], [-1, 0, 0], [1, 1, 2]]


@pytest.mark.parametrize("residual", [False, True])
def test_the_lookup_is_the_encoding_times_a_matrix(residual):
    edges = [[-1, -0.5, 0, 0.25, 1], [-1, 2], [0, 0.5, 3]]
    layer = PiecewiseLinearEmbedding(3, n_bins=4, width=2, residual=residual).double()
    assert bool(layer.weight.any()) != residual
    layer.set_edges([np.array(own) for own in edges])
    layer.weight.data.normal_()
    x = torch.cat([2 * torch.randn(40, 3), torch.zeros(1, 3)]).double()
    encoded = torch.stack([encoding(column, own, 4) for column, own in zip(x.T, edges, strict=True)])
    expected = (
        encoded @ layer.weight + layer.bias + (x.T[..., None] * layer.slope if residual else 0)
    ).transpose(0, 1)
    assert_close(layer(x), expected)
    upstream, parameters = torch.randn_like(expected), list(layer.parameters())
    assert_close(*(torch.autograd.grad((out * upstream).sum(), parameters) for out in (layer(x), expected)))


def test_edges_that_coincide_in_single_precision_divide_by_no_zero():
    layer = PiecewiseLinearEmbedding(2, n_bins=3)
    layer.set_edges([np.array([0, 1, 1 + 1e-12]), np.array([5.0])])
    assert layer(torch.tensor([[1.0, 5.0], [2.0, 0.0]])).abs().max() < 10
    with pytest.raises(ValueError, match="2 arrays of 1 to 4 edges"):
        layer.set_edges([np.arange(5), np.arange(2)])


def test_known_edges():
    assert quantile_edges(np.array([0, 0, 0, 0, 0, 1, 2, 3, 10]), 4).tolist() == [0, 2, 10]
    x, y = np.arange(10.0), np.array([0, 0, 0, 1, 1, 1, 1, 0, 0, 0])
    for target in y, y / 2:
        assert target_edges(x, target, 3, min_rows=1, min_gain=0).tolist() == [0, 2.5, 6.5, 9]
    assert target_edges(x, y, 1).tolist() == [0, 9]


@pytest.mark.parametrize("lite", [False, True])
def test_periodic_embedding(lite):
    layer, x = PeriodicEmbedding(3, 50, 4, sigma=0.5, lite=lite), torch.randn(6, 3)
    assert layer.frequencies.abs().max() <= 1.5
    angles = 2 * math.pi * x[:, 2:] * layer.frequencies[2]
    expected = torch.cat([angles.cos(), angles.sin()], 1) @ layer.weight[-1] + layer.bias[-1]
    assert_close(layer(x)[:, 2], expected.relu())
    assert len(layer.weight) == (1 if lite else 3)


@pytest.mark.parametrize("n_frequencies", [0, 16])
def test_cosine_embedding_keeps_the_number(n_frequencies):
    layer, x = CosineEmbedding(3, 4, n_frequencies=n_frequencies), torch.randn(6, 3)
    waves = (2 * math.pi * layer.frequencies[1] * x[:, 1] + layer.phases[1]).cos()
    waves = layer.weight[1] @ waves + layer.bias[1] if n_frequencies else waves
    assert_close(layer(x)[:, 1], torch.cat([x[:, 1:2], waves.T], 1))


def test_linear_embedding():
    layer, x = LinearEmbedding(3, 4), torch.randn(6, 3)
    assert_close(layer(x)[:, 1], (x[:, 1:2] * layer.weight[1] + layer.bias[1]).relu())


def test_columns_share_no_row_of_the_category_table():
    layer = CategoryEmbedding([2, 3], width=4)
    assert_close(layer(torch.tensor([[0, 0], [1, 2]])), layer.weight[torch.tensor([[0, 2], [1, 4]])])


@pytest.mark.parametrize("n_classes", [0, 2, 5])
@pytest.mark.parametrize(("n_bins", "min_rows", "min_gain"), [(12, 10, 0), (64, 25, 2e-3)])
def test_target_edges_are_those_of_scikit_learn_s_tree(n_classes, n_bins, min_rows, min_gain):
    random = np.random.default_rng(0)
    x, weight = random.integers(300, size=1000) / 8, random.uniform(0.5, 2, 1000)
    y = np.sin(x) + random.normal(size=1000) / 2
    y = y.argsort().argsort() * n_classes // 1000 if n_classes else y
    grow = DecisionTreeClassifier if n_classes else DecisionTreeRegressor
    model = grow(max_leaf_nodes=n_bins, min_samples_leaf=min_rows, min_impurity_decrease=min_gain)
    tree = model.fit(x[:, None], y, sample_weight=weight).tree_
    edges = target_edges(x, y, n_bins, weight=weight, min_rows=min_rows, min_gain=min_gain)
    assert edges[1:-1].tolist() == sorted(tree.threshold[tree.children_left >= 0])
    assert impurity(y) == pytest.approx(grow(max_depth=1).fit(x[:, None], y).tree_.impurity[0])


def test_target_edges_of_many_distinct_values_and_of_one():
    x = np.arange(10_001.0)
    assert target_edges(x, (x > 7002).astype(int), 2)[1] == pytest.approx(7002, abs=5)
    assert target_edges(np.ones(9), np.arange(9.0), 4, min_rows=1).tolist() == [1]


def test_a_start_as_waves_is_a_cosine_of_the_bin_s_number():
    layer, edges = PiecewiseLinearEmbedding(1, n_bins=30, width=5), np.arange(31.0) ** 2
    layer.set_edges([edges])
    layer.start_as_waves(0.5)
    waves = layer(torch.tensor(edges).float()[:, None])[:, 0].detach()
    assert 0.99 < waves.abs().max() < 1.001
    neighbours, middle = waves[:-2] + waves[2:], waves[1:-1]  # in a cosine, these are proportional
    assert_close(neighbours, middle * (neighbours * middle).sum(0) / middle.square().sum(0))


@pytest.mark.parametrize("residual", [False, True])
def test_freezing_changes_no_output(residual):
    embedding, x = PiecewiseLinearEmbedding(3, 5, 4, residual=residual), torch.randn(20, 3)
    embedding.start_as_waves(1.0)
    before = embedding(x)
    embedding.freeze()
    assert torch.equal(embedding(x), before)
