import pytest
import torch
from torch.testing import assert_close

from automl.nn import (
    BlendedActivation,
    DropoutReLU,
    ResidualBlock,
    ScaledLinear,
    SeparateLinear,
    SharedLinear,
    WindowDropout,
)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize("kind", [WindowDropout, DropoutReLU])
def test_dropout_drops_its_rate_afresh_and_keeps_the_mean(kind, dtype):
    layer, x = kind(0.5), torch.ones(300, 200, dtype=dtype, requires_grad=True)
    first, second = layer(x.clone()), layer(x.clone().T).T
    first.sum().backward()
    assert_close(x.grad, first)
    assert (first == 0).float().mean() == pytest.approx(0.5, abs=0.01)
    assert ((first == 0) & (second == 0)).float().mean() == pytest.approx(0.25, abs=0.01)
    layer.rate = 0.25
    trained, predicted = layer(x.detach().clone()), layer.eval()(x.detach().clone())
    assert (trained == 0).float().mean() == pytest.approx(0.25, abs=0.01)
    assert trained.float().mean() == pytest.approx(predicted.unique().item(), abs=0.02)


def test_dropout_relu_is_a_relu_and_refuses_a_rate_of_one():
    assert DropoutReLU(0.1)(-torch.ones(50)).count_nonzero() == 0
    with pytest.raises(ValueError, match="below 1"):
        DropoutReLU(1)


@pytest.mark.parametrize("n_rows", [2, 100], ids=["scaled rows", "scaled weights"])
@pytest.mark.parametrize("members", [(), (3,)], ids=["one input", "own inputs"])
def test_a_member_is_a_plain_layer_with_scaled_weights(n_rows, members):
    layer, h = SharedLinear(5, 4, n_members=3), torch.randn(*members, n_rows, 5)
    for parameter in layer.parameters():
        parameter.data.normal_()
    weight = layer.in_scales[1, 0].diag() @ layer.weight @ layer.out_scales[1, 0].diag()
    assert_close(layer(h)[1], h.expand(3, -1, -1)[1] @ weight + layer.bias[1])


def test_separate_members_share_nothing():
    layer, h = SeparateLinear(5, 4, n_members=3), torch.randn(3, 6, 5)
    assert_close(layer(h)[2], h[2] @ layer.weight[2] + layer.bias[2])


def test_a_scaled_layer_starts_with_unit_deviation_around_its_rows():
    layer, h = ScaledLinear(6, 40), 9 * torch.randn(200, 6) + 50
    layer.start(h)
    z = layer(h).detach()
    assert_close(z.std(0, correction=0), torch.ones(40))
    assert (z.amin(0) < 0).all()
    assert (z.amax(0) > 0).all()


def test_a_blended_activation_goes_from_its_function_to_the_identity():
    layer, z = BlendedActivation(2, torch.relu), torch.tensor([[-4.0, -4.0]])
    assert layer(z).tolist() == [[0, 0]]
    layer.blend.data = torch.tensor([0, 0.75])
    assert layer(z).tolist() == [[-4, -1]]


def test_a_new_residual_block_changes_nothing():
    h = torch.randn(10, 4)
    assert torch.equal(ResidualBlock(4, dropout=0.5)(h), h)
