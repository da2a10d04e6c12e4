"""The arrays that we predict with, against LightGBM's own prediction."""

import lightgbm as lgb
import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from automl.models.lightgbm_text import trees_from_text


def table(random, n_rows, gaps):
    x = random.normal(size=(n_rows, 5)).round(random.integers(1, 6))
    x[:, 3], x[:, 4] = random.integers(0, 3, n_rows), random.integers(0, 90, n_rows)
    x[random.random(x.shape) < gaps] = np.nan
    return x.astype(np.float32)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    seed=st.integers(0, 1000),
    n_outputs=st.sampled_from([1, 3]),
    gaps=st.sampled_from([0, 0.2]),
    categorical=st.sampled_from([[], [3, 4]]),
    leaf_rows=st.sampled_from([2, 30, 1000]),
    n_rows=st.sampled_from([1, 7, 700]),
)
def test_the_arrays_predict_as_lightgbm_does(seed, n_outputs, gaps, categorical, leaf_rows, n_rows):
    random = np.random.default_rng(seed)
    x = table(random, 600, gaps)
    y = (np.nan_to_num(x[:, 0] > 0) + np.nan_to_num(x[:, 4] + x[:, 3]) + np.isnan(x[:, 1])) % 3
    options = {
        "min_data_in_leaf": leaf_rows,
        "min_data_per_group": 2,
        "cat_smooth": 1,
        "num_class": n_outputs,
    }
    options |= {"objective": "multiclass" if n_outputs > 1 else "l2", "verbosity": -1, "num_threads": 1}
    rows = lgb.Dataset(x, y, categorical_feature=categorical, params={"feature_pre_filter": False})
    booster = lgb.train(options, rows, 8)

    new = table(random, n_rows, gaps=0.1)
    new[::3, 4] += 60  # codes that training never saw
    trees = trees_from_text(booster.model_to_string(), n_outputs)
    found = trees.sum(new, n_outputs)
    np.testing.assert_array_equal(found, np.vstack([trees.sum(row[None], n_outputs) for row in new]))
    np.testing.assert_allclose(found, booster.predict(new, raw_score=True).reshape(found.shape), atol=1e-5)
