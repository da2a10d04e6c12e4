"""The classic models against references, and their own special cases."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.ensemble import ExtraTreesClassifier, RandomForestRegressor
from sklearn.linear_model import LogisticRegression, Ridge

from automl.data.rows import Rows, Shape
from automl.models.boosting import BoostedTrees
from automl.models.contract import Training
from automl.models.levels import Levels
from automl.models.registry import model_class
from automl.models.tree_arrays import Trees
from automl.models.watch import Watch
from automl.search.space_files import built_in_space


def numbers(n_rows, seed, n_columns=3):
    return np.random.default_rng(seed).normal(size=(n_rows, n_columns)).astype(np.float32)


def fit(name, rows, n_classes, **values):
    model, params = model_class(name), built_in_space(name).complete({}) | values
    return model.fit(
        Training(rows, None, Shape((0,) * rows.x.shape[1], n_classes), params, 0, Watch(params[model.length]))
    )


def test_tree_arrays_predict_as_scikit_learn_does():
    x, new = numbers(300, 0), numbers(200, 1)
    y = np.digitize(x[:, 0] + x[:, 1], [-1, 0, 1])
    x[::7, 0], new[::5, :2] = np.nan, np.nan
    classifier = ExtraTreesClassifier(5, min_samples_leaf=2, random_state=0).fit(x, y)
    regressor = RandomForestRegressor(5, random_state=0).fit(x, y)
    for forest, expected in (
        (classifier, classifier.predict_proba(new)),
        (regressor, regressor.predict(new)[:, None]),
    ):
        trees = Trees.joined([Trees.from_sklearn(tree.tree_) for tree in forest.estimators_])
        np.testing.assert_allclose(trees.sum(new, expected.shape[1]) / 5, expected, atol=1e-6)


@pytest.mark.parametrize("name", ["random_forest", "extra_trees"])
def test_a_forest_rules_out_no_class_even_if_a_draw_lacks_one(name):
    x = numbers(200, 0)
    y = np.where(x[:, 0] > 0, 2, 1)
    y[0] = 0
    proba = fit(name, Rows(x, y), 3, trees=10, max_samples=0.5, max_features=1.0).predict(x)
    assert proba.min() > 0
    assert (proba.argmax(axis=1) == y).mean() > 0.95


@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_linear_reaches_scikit_learns_optimum(n_classes):
    x, weight = numbers(300, 0), np.random.default_rng(0).uniform(0.2, 2, 300)
    signal = x[:, 0] + numbers(300, 1)[:, 0].astype(float)
    y = np.digitize(signal, [0, 1][: n_classes - 1]) if n_classes else signal
    model = fit("linear", Rows(x, y, weight), n_classes, l2=5.0, knots=5)
    terms = model.design.matrix(x).toarray()[:, 1:]
    reference = (LogisticRegression(alpha=5, tol=1e-8) if n_classes else Ridge(alpha=5)).fit(terms, y, weight)
    np.testing.assert_allclose(
        model.predict(x), (reference.predict_proba if n_classes else reference.predict)(terms), atol=2e-3
    )


def test_kernel_ridge_solves_the_textbook_system():
    x, new = numbers(150, 0), numbers(20, 1)
    y = np.sin(x[:, 0]).astype(float)
    model = fit("kernel_ridge", Rows(x, y), 0, ridge=0.1, kernel="laplace")
    points, queries = model.embedding.transform(x), model.embedding.transform(new)
    coefficients = np.linalg.solve(np.exp(-cdist(points, points)) + 0.1 * np.eye(150), y - y.mean())
    np.testing.assert_allclose(
        model.predict(new), np.exp(-cdist(queries, points)) @ coefficients + y.mean(), atol=1e-6
    )


def test_kernel_ridge_in_regions_is_nearly_the_exact_fit():
    x, new = numbers(1200, 0, 2), numbers(200, 1, 2)
    rows = Rows(x, np.sin(2 * x).sum(axis=1).astype(float))
    exact, regions = (fit("kernel_ridge", rows, 0, expert_rows=size) for size in (1200, 300))
    assert (len(exact.experts), len(regions.experts)) == (1, 8)
    assert np.std(regions.predict(new) - exact.predict(new)) < 0.05


def test_kernel_ridge_is_not_made_confident_by_a_groups_own_rows():
    group = np.arange(600) // 5
    x, y = (
        numbers(120, 0)[group] + 0.01 * numbers(600, 1),
        np.random.default_rng(0).integers(2, size=120)[group],
    )
    proba = fit("kernel_ridge", Rows(x, y, group=group), 2).predict(numbers(100, 2))
    assert np.abs(proba - 0.5).mean() < 0.12


def test_levels_are_ranked_by_frequency_and_the_rest_are_missing():
    x = np.array([[900], [900], [900], [4], [4], [7], [np.nan]], dtype=np.float32)
    ranks = Levels.fit(x, Shape((1000,), 0), most=2).transform(
        np.array([[4], [900], [7], [999], [np.nan]], np.float32)
    )
    np.testing.assert_array_equal(ranks[:, 0], [1, 0, np.nan, np.nan, np.nan])


@pytest.mark.parametrize(
    ("share", "expected"), [(0.5, (1000, 0.05)), (0.0625, (125, 0.16)), (0.01, (20, 0.25)), (0.001, None)]
)
def test_a_booster_raises_its_rate_only_when_few_rounds_are_left(share, expected):
    shorter = BoostedTrees.shorten({"rounds": 2000, "learning_rate": 0.05}, share)
    assert (shorter and (shorter["rounds"], shorter["learning_rate"])) == expected
