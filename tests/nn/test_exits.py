import math

import pytest
import torch
from torch.testing import assert_close

from automl.nn import BoostedExits
from automl.nn.exits import confidence


def test_exits_are_a_reweighted_sum():
    exits = BoostedExits(2, 1, width=4)
    for value, head in enumerate(exits.heads, start=1):
        head.weight.data.zero_()
        head.bias.data.fill_(value)
    scores = exits(torch.randn(5, 2))
    assert scores[0, :, 0].tolist() == [1, 2.5, 4.25]
    scores[:, -1].sum().backward()
    assert [head.bias.grad.item() for head in exits.heads] == [0, 0, 5]  # none changes the sum it corrects


def test_a_block_gets_the_mean_gradient_of_its_exits():
    exits, x, gradients = BoostedExits(3, 2, width=8).double(), torch.randn(20, 3).double(), []
    for exits.rescale in True, False:
        weights = [block[0].weight for block in exits.blocks] + [head.weight for head in exits.heads]
        gradients.append(torch.autograd.grad(exits(x).square().sum(), weights))
    for rescaled, plain, factor in zip(*gradients, [1 / 3, 1 / 2, 1, 1, 1, 1], strict=True):
        assert_close(rescaled, plain * factor)


@pytest.mark.parametrize("n_outputs", [1, 4])
@pytest.mark.parametrize(("threshold", "exit"), [(math.inf, -1), (0, 0)])
def test_extreme_thresholds_give_the_first_or_last_exit(threshold, exit, n_outputs):
    exits, x = BoostedExits(3, n_outputs, width=8).eval(), torch.randn(20, 3)
    exits.thresholds.fill_(threshold)
    assert_close(exits.exit_early(x), exits(x)[:, exit])


def test_calibration_shares_out_the_rows_and_later_blocks_see_only_theirs():
    exits, x, seen = BoostedExits(3, 4, width=32).double().eval(), torch.randn(700, 3).double(), []
    cost = exits.calibrate(x, ratio=0.5)
    assert cost == pytest.approx((700 * 7 * 32 + (300 + 100) * 36 * 32) / 700)
    scores = exits(x)
    exits.thresholds -= 1e-12  # the row that set a threshold must not hang on rounding
    for block in exits.blocks:
        block.register_forward_hook(lambda block, inputs, out: seen.append(len(out)))
    early = exits.exit_early(x)
    assert seen == [700, 300, 100]
    surest = confidence(scores[:, 0]).argsort(descending=True)[:400]
    assert_close(early[surest], scores[surest, 0])
