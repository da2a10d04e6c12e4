import numpy as np
import pytest

from automl.data.features.outliers import without_outliers
from automl.data.rows import Rows, Shape
from automl.models.learner import Learner, Lesson
from automl.search.lineup import Lineup
from automl.search.space_files import built_in_space
from automl.settings import Settings

SHAPE = Shape((0, 0, 0, 3), 0)


def table(seed=0, n_rows=200):
    """Two nearly equal numbers, a third, and a category."""
    random = np.random.default_rng(seed)
    a, b, noise = random.uniform(-1, 1, size=(3, n_rows))
    return Rows(np.c_[a, a + 0.01 * noise, b, random.integers(3, size=n_rows)].astype(np.float32), a + b)


def learner(rows, cache=None, **values):
    params = built_in_space("linear").complete({}) | {"knots": 0} | values
    return Learner.fit("linear", params, Lesson(rows, SHAPE, 0, cache={} if cache is None else cache))


def test_only_continuous_columns_drop_rows():
    rows = table()
    rows.x[:, 2] = np.r_[100, np.zeros(199)]
    rows.x[1, 3], rows.x[2, 0], rows.x[3, 0] = 1000, np.nan, 50
    np.testing.assert_array_equal(without_outliers(rows, SHAPE).y, np.delete(rows.y, 3))


def test_a_class_is_never_emptied():
    rows = Rows(table().x, np.r_[1, np.zeros(199, int)])
    rows.x[0, 0] = 50
    assert len(without_outliers(rows, Shape(SHAPE.cardinalities, 2))) == 200


def test_an_outlier_teaches_nothing_whatever_was_cached_but_is_predicted():
    rows, cache = table(), {}
    rows.x[0, 0], rows.y[0] = 50, -500
    misled, dropped = learner(rows, cache), learner(rows, cache, drop_outliers=True)
    np.testing.assert_allclose(dropped.predict(rows.x), learner(rows.take(np.arange(1, 200))).predict(rows.x))
    assert not np.allclose(misled.predict(rows.x), dropped.predict(rows.x))


def test_components_replace_the_numbers_and_survive_saving():
    fitted, new = learner(table(), pca=True), table(seed=1)
    assert fitted.features.shape(SHAPE).cardinalities == (3, 0, 0)
    assert np.mean((fitted.predict(new.x) - new.y) ** 2) < 0.01
    restored = Learner.from_bytes(fitted.to_bytes(), SHAPE)
    np.testing.assert_array_equal(restored.predict(new.x), fitted.predict(new.x))


@pytest.mark.parametrize("cardinality", [0, 3], ids=["constant", "category"])
def test_without_a_varying_number_there_are_no_components(cardinality):
    rows = Rows(np.ones((20, 1), np.float32), np.arange(20.0))
    params = built_in_space("knn").complete({"pca": True})
    fitted = Learner.fit("knn", params, Lesson(rows, Shape((cardinality,), 0), 0))
    assert fitted.features.n_generated == 0
    assert np.isfinite(fitted.predict(rows.x)).all()


def test_both_are_off_at_first_and_for_good_without_features():
    searched = built_in_space("svm").params
    bare = Lineup.of(Settings(models=("svm",), features="none")).spaces["svm"].params
    for name in "pca", "drop_outliers":
        assert (searched[name].searched, searched[name].default) == (True, False)
        assert (bare[name].searched, bare[name].default) == (False, False)
