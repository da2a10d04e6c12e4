import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from automl.models.curves import Curves


@settings(max_examples=50, deadline=None, derandomize=True)
@given(seed=st.integers(0, 999), counts=st.lists(st.integers(2, 40), max_size=4))
def test_each_column_is_interpolated_as_numpy_would(seed, counts):
    random = np.random.default_rng(seed)
    knots = [np.sort(random.choice(60, count, replace=False)) - 30.0 for count in counts]
    values = [random.normal(size=count) for count in counts]
    x = random.integers(-70, 70, (50, len(counts))) / 2
    x[0] = np.nan
    expected = [np.interp(*each) for each in zip(x.T, knots, values, strict=True)]
    np.testing.assert_allclose(
        Curves.through(knots, values)(x).T, np.reshape(expected, x.T.shape), atol=1e-12
    )
