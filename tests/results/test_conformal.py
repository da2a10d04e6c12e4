import io

import numpy as np
import pandas as pd
import pytest

from automl import AutoClassifier, AutoRegressor, load
from automl.errors import UserError
from automl.results.conformal import Conformal
from tests.tables import make_xy

QUICK = {"models": "lightgbm", "trials": 1, "seeds": 3, "folds": 3, "workers": 1}


def growing_errors(n_rows, seed):
    rng = np.random.default_rng(seed)
    prediction = rng.uniform(1, 100, n_rows)
    return prediction, prediction * rng.lognormal(0, 0.2, n_rows)


@pytest.mark.parametrize("level", [0.5, 0.9, 0.99])
def test_intervals_cover_small_and_large_predictions_alike(level):
    prediction, y = growing_errors(40_000, seed=1)
    lower, upper = Conformal.fit(*growing_errors(30_000, seed=0)).interval(prediction, level).T
    covered = (lower <= y) & (y <= upper)
    assert covered.mean() == pytest.approx(level, abs=0.01)
    assert covered[prediction > 80].mean() == pytest.approx(covered[prediction < 30].mean(), abs=0.05)
    assert lower.min() >= 0


@pytest.mark.parametrize(("level", "cause"), [(0.95, "at most 0.9\\."), (90, "between 0 and 1")])
def test_a_level_that_the_rows_cannot_support_is_refused(level, cause):
    with pytest.raises(UserError, match=cause):
        Conformal.fit(*growing_errors(9, seed=0)).interval(np.ones(1), level)


def test_a_saved_regressor_covers_fresh_rows_in_python_and_by_command(automl):
    AutoRegressor(**QUICK).fit(*make_xy("regression", 3000)).save("saved")
    X, y = make_xy("regression", 5000, seed=1)
    ends = load("saved").predict_interval(X, 0.9)
    assert 0.88 < y.between(*ends.T).mean() < 0.92
    X.to_csv("new.csv", index=False)
    table = pd.read_csv(io.StringIO(automl("predict saved new.csv --interval 0.9").out))
    np.testing.assert_allclose(table[["lower", "upper"]], ends)


def test_sets_cover_fresh_rows_and_hold_the_predicted_class():
    model = AutoClassifier(**QUICK).fit(*make_xy("multiclass", 3000))
    X, y = make_xy("multiclass", 5000, seed=1)
    sets = model.predict_set(X, 0.95)
    assert 0.935 < sets[y.to_numpy()[:, None] == model.classes_].mean() < 0.97
    assert sets.sum(axis=1).mean() < 2
    assert model.predict_set(X, 0.1)[model.predict(X)[:, None] == model.classes_].all()
