import numpy as np
import pytest

from automl.data.rows import Shape
from automl.models.networks.inputs import MAX_LEVELS, InputStage, Layout, smooth_clip

NAN = np.nan


def stage(x, cardinalities, scaling="quantile"):
    return InputStage.fit(np.array(x, np.float32), Shape(cardinalities, 0), scaling, np.random.default_rng(0))


def test_each_kind_of_column():
    # a number with a gap, two values, a constant, nothing, a category, a constant category
    x = [
        [1, 5, 7, NAN, 4, 0],
        [2, 5, 7, NAN, 4, 0],
        [3, 9, 7, NAN, 8, 0],
        [NAN, 9, 7, NAN, 8, 0],
        [2, 5, 7, NAN, 6, 0],
    ]
    inputs = stage(x, (0, 0, 0, 0, 10, 2), "standard")
    assert inputs.layout == Layout(n_numbers=1, n_flags=2, n_levels=(3,))
    root = 2**0.5
    expected = [[-root, 0, 0, 1], [0, 0, 0, 1], [root, 1, 0, 2], [0, 1, 1, 2], [0, 0, 0, 0]]
    np.testing.assert_allclose(inputs(np.array(x, np.float32)), expected, atol=1e-6)
    assert inputs(np.array([[2, NAN, 0, 0, 9, 1]], np.float32)).tolist() == [[0, 0, 0, 0]]


def test_quantile_scaling_makes_a_skewed_column_normal():
    x = np.random.default_rng(0).lognormal(size=(20_000, 1)).astype(np.float32)
    scaled = stage(x, (0,))(x).numpy()
    assert np.quantile(np.abs(scaled - np.log(x)), 0.98) < 0.1


def test_robust_scaling():
    assert smooth_clip(np.array(3.0)) == pytest.approx(2.121320, abs=1e-6)
    x = np.array([[0, 0], [1, 0], [2, 0], [3, 0], [4, 0], [5, 0], [6, 0], [7, 1], [8, 4]], np.float32)
    inputs = stage(x, (0, 0), "robust")  # the second column has no spread between its quartiles
    np.testing.assert_allclose(
        inputs(np.array([[16, 6], [3e38, -3e38]])), [[2.12132] * 2, [3, -3]], atol=1e-5
    )


def test_only_the_commonest_levels_of_a_huge_category_are_kept():
    codes = np.r_[np.arange(2 * MAX_LEVELS).repeat(2), [999_999] * 3][:, None]
    inputs = stage(codes, (1_000_000,))
    assert inputs.layout.n_levels == (MAX_LEVELS + 1,)
    assert inputs(np.array([[999_999], [2 * MAX_LEVELS - 1]], np.float32)).tolist() == [[MAX_LEVELS], [0]]
