import pytest
import torch
from entmax import entmax15
from torch.testing import assert_close

from automl.nn import entmax, entmoid

TABLE = {
    2: ([0.75, 0.25, 0, 0], [-0.5, 0.5, 0, 0]),
    1.5: ([0.624198, 0.291667, 0.084136, 0], [-0.546243, 0.166667, 0.379577, 0]),
    1.25: ([0.556811, 0.297969, 0.141966, 0.003253], [-0.452096, 0.120436, 0.300347, 0.031313]),
}


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize("shift", [0, 100])
@pytest.mark.parametrize("alpha", TABLE)
def test_known_shares_and_gradients_at_any_shift(alpha, shift, dtype):
    scores = (torch.tensor([1, 0.5, 0, -1.5], dtype=dtype) + shift).requires_grad_()
    shares = entmax(scores, alpha)
    (shares * torch.tensor([1, 2, 3, 4])).sum().backward()
    tolerance = 1e-6 if dtype == torch.float64 else 2e-5
    assert shares.tolist() == pytest.approx(TABLE[alpha][0], abs=tolerance)
    assert scores.grad.tolist() == pytest.approx(TABLE[alpha][1], abs=tolerance)


@pytest.mark.parametrize("spread", [0, 0.01, 1, 1000])
@pytest.mark.parametrize("n_inputs", [1, 2, 37, 3000])
def test_the_kernel_agrees_with_the_entmax_package(n_inputs, spread):
    random = torch.Generator().manual_seed(0)
    scores, upstream = torch.randn(2, n_inputs, 5, 7, generator=random)
    ours, theirs = (scores * spread).requires_grad_(), (scores * spread).double().requires_grad_()
    got, expected = entmax(ours), entmax15(theirs, dim=0)
    ((got + expected) * upstream).sum().backward()
    assert_close(got, expected.float(), atol=1e-6, rtol=1e-4)
    assert_close(ours.grad, theirs.grad.float(), atol=1e-5, rtol=1e-4)


def test_alpha_one_is_softmax_and_less_is_refused():
    scores = torch.tensor([1.0, 0.0, -2.0])
    assert_close(entmax(scores, 1), scores.softmax(0))
    with pytest.raises(ValueError, match="at least 1"):
        entmax(scores, 0.5)


@pytest.mark.parametrize("alpha", [1.5, 2])
def test_a_diverged_score_is_no_index_error(alpha):
    assert entmax(torch.full((3, 2), torch.nan, dtype=torch.float64), alpha).shape == (3, 2)


def test_known_entmoid_values_and_slopes():
    t = torch.tensor([-2, -1, 0, 0.5, 1, 2], dtype=torch.float64, requires_grad=True)
    gates = entmoid(t)
    gates.sum().backward()
    assert gates.tolist() == pytest.approx([0, 0.169281, 0.5, 0.673993, 0.830719, 1], abs=1e-6)
    assert t.grad.tolist() == pytest.approx([0, 0.283473, 0.353553, 0.336760, 0.283473, 0], abs=1e-6)


@pytest.mark.parametrize("alpha", [1, 1.25, 1.5, 2])
def test_entmoid_is_entmax_of_two(alpha):
    t = torch.linspace(-5, 5, 21, dtype=torch.float64)
    assert_close(entmoid(t, alpha), entmax(torch.stack([t, 0 * t]), alpha)[0])
