import math

import pytest
import torch
from entmax import entmax15
from torch.testing import assert_close

from automl.nn import DenseNODE, NODELayer
from automl.nn.node import leaf_weights

each_form = pytest.mark.parametrize("fused", [True, False], ids=["fused", "factored"])


def textbook(x, scores, thresholds, log_temperatures, leaves):
    features = torch.einsum("bi,itd->btd", x, entmax15(scores, dim=0))
    t = (features - thresholds) * torch.exp(-log_temperatures)
    sides = entmax15(torch.stack([t, torch.zeros_like(t)], -1), dim=-1)  # (rows, trees, depth, side)
    depth = thresholds.shape[1]
    weights = [math.prod(sides[:, :, j, leaf >> j & 1] for j in range(depth)) for leaf in range(2**depth)]
    return torch.einsum("btl,tel->bte", torch.stack(weights, -1), leaves)


def scattered(*sizes, **options):
    """A layer with open, shut and half-open gates."""
    layer = NODELayer(*sizes, **options)
    for parameter in layer.parameters():
        parameter.data.normal_()
    return layer


@each_form
@pytest.mark.parametrize("summed", [False, True])
@pytest.mark.parametrize(("depth", "tree_dim", "n_rows"), [(1, 1, 5), (2, 3, 1), (3, 1, 67), (6, 2, 300)])
def test_outputs_and_gradients_are_the_textbook_s(fused, summed, depth, tree_dim, n_rows):
    layer, x = scattered(9, 4, depth, tree_dim, fused=fused), torch.randn(n_rows, 9, requires_grad=True)
    inputs = [x, *layer.parameters()]
    exact = [tensor.detach().double().requires_grad_() for tensor in inputs]
    got, expected = (layer.total(x), textbook(*exact).sum(1)) if summed else (layer(x), textbook(*exact))
    assert_close(got, expected.float(), atol=2e-5, rtol=1e-5)
    upstream = torch.randn(got.shape)
    ((got + expected) * upstream).sum().backward()
    for ours, theirs in zip(inputs, exact, strict=True):
        assert_close(ours.grad, theirs.grad.float(), atol=1e-4, rtol=1e-4)


@each_form
def test_a_worked_tree(fused):
    layer, x = NODELayer(2, 1, 2, fused=fused), torch.tensor([[1.0, -1.0]])
    layer.scores.data = torch.tensor([[[1.0, 0.0]], [[0.0, 3.0]]])
    layer.log_temperatures.data = torch.tensor([[0, math.log(2)]])
    layer.leaves.data = torch.tensor([[[1.0, 2.0, 3.0, 4.0]]])
    assert layer.features(x).flatten().tolist() == pytest.approx([0.661438, -1], abs=1e-6)
    assert layer.gates(x).flatten().tolist() == pytest.approx([0.727369, 0.326007], abs=1e-6)
    weights = leaf_weights(layer.gates(x)).flatten().tolist()
    assert weights == pytest.approx([0.237128, 0.088880, 0.490242, 0.183751], abs=1e-6)
    assert layer(x).item() == pytest.approx(2.620616, abs=1e-6)


def test_the_start_leaves_every_gate_in_its_linear_range():
    layer, x = NODELayer(6, 20, 4), torch.randn(1000, 6) * 30 + 5
    layer.start(x)
    gates = layer.gates(x)
    assert 0.16927 < gates.min() < 0.17
    assert 0.83 < gates.max() < 0.83073
    assert_close(leaf_weights(gates).sum(1), torch.ones(20, 1000))


def test_the_cutoff_is_the_share_of_rows_in_the_linear_range():
    layer, x = NODELayer(6, 20, 4), torch.randn(1000, 6)
    layer.start(x, cutoff=0.7)
    assert ((layer.gates(x) - 0.5).abs() < 0.330719).float().mean() == pytest.approx(0.7, abs=0.01)


def test_constant_rows_start_no_step_function():
    layer = NODELayer(3, 5, 2)
    layer.start(torch.zeros(10, 3))
    assert not layer.log_temperatures.any()


@each_form
def test_takes_no_rows_strided_rows_and_autocast(fused):
    layer, x = scattered(8, 5, 3, 2, fused=fused), torch.randn(16, 40).T[::2, ::2]
    assert layer(x[:0]).shape == (0, 5, 2)
    assert_close(layer(x), layer(x.contiguous()))
    with torch.autocast("cpu", torch.bfloat16):
        rough = layer(x.requires_grad_())
    rough.sum().backward()
    assert_close(rough.float(), layer(x), atol=0.2, rtol=0)
    assert x.grad.dtype == layer.scores.grad.dtype == torch.float32


@pytest.mark.parametrize("alpha", [1, 1.25, 2])
def test_other_alphas_have_true_gradients(alpha):
    layer = scattered(3, 2, 2, alpha=alpha, gate_alpha=alpha).double()
    assert torch.autograd.gradcheck(layer, torch.randn(4, 3, dtype=torch.float64, requires_grad=True))


def test_mistakes_are_named():
    with pytest.raises(ValueError, match="depth=0"):
        NODELayer(3, 2, 0)
    with pytest.raises(ValueError, match=r"\(rows, 3\), not \(5, 4\)"):
        NODELayer(3, 2)(torch.ones(5, 4))


@pytest.mark.parametrize(("cap", "widths"), [(None, [4, 19, 34]), (22, [4, 19, 22]), (1, [4, 4, 4])])
def test_dense_layers_read_the_newest_trees_and_average_all(cap, widths):
    dense = DenseNODE(4, 2, n_layers=3, n_trees=5, depth=3, extra_dim=1, max_features=cap)
    x, earlier, trees = torch.randn(50, 4), torch.empty(50, 0), []
    dense.start(x)
    for layer, width in zip(dense.layers, widths, strict=True):
        inputs = torch.cat([x, earlier[:, earlier.shape[1] - (width - 4) :]], 1)
        assert layer.gates(inputs).min() > 0.169  # each layer was started on its own inputs
        trees.append(layer(inputs)[..., :2])
        earlier = torch.cat([earlier, layer(inputs).flatten(1)], 1)
    assert_close(dense(x), torch.cat(trees, 1).mean(1))
