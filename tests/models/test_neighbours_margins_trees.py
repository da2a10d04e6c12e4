"""`decision_tree`, `model_tree`, `knn` and `svm` against references and worked values."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsRegressor
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeRegressor

from automl.data.rows import Rows, Shape
from automl.models.contract import Training
from automl.models.gradient_split import best_split
from automl.models.registry import model_class
from automl.models.svm import MarginLoss
from automl.models.watch import Watch
from automl.search.space_files import built_in_space

NAMES = ["decision_tree", "model_tree", "knn", "svm"]


def table(n_classes=0, n_rows=300, seed=0):
    random = np.random.default_rng(seed)
    x = random.normal(size=(n_rows, 3)).astype(np.float32)
    y = np.sin(2 * x[:, 0]) + x[:, 1] + 0.3 * random.normal(size=n_rows)
    return Rows(x, y.argsort().argsort() * n_classes // n_rows if n_classes else y - y.mean())


def fit(name, rows, **values):
    model, params = model_class(name), built_in_space(name).complete({}) | values
    shape = Shape((0,) * rows.x.shape[1], rows.y.max() + 1 if rows.y.dtype.kind == "i" else 0)
    return model.fit(Training(rows, None, shape, params, 0, Watch(params[model.length])))


def test_an_unshrunk_tree_is_the_librarys_and_a_fully_shrunk_one_is_the_mean():
    rows, x = table(), table(seed=1).x
    reference = DecisionTreeRegressor(max_depth=4, min_samples_leaf=10).fit(rows.x, rows.y)
    plain = fit("decision_tree", rows, depth=4, min_samples_leaf=10, shrinkage=0)
    np.testing.assert_allclose(plain.predict(x), reference.predict(x), atol=1e-6)
    np.testing.assert_allclose(fit("decision_tree", rows, shrinkage=1e12).predict(x), 0, atol=1e-6)


def test_a_model_tree_of_depth_0_is_logistic_regression():
    rows = table(2)
    tree = fit("model_tree", rows, depth=0, l2=1.0)
    points = tree.embedding.transform(rows.x)
    expected = LogisticRegression(alpha=1, tol=1e-8).fit(points, rows.y).predict_proba(points)
    np.testing.assert_allclose(tree.predict(rows.x), expected, atol=2e-3)


def test_a_model_tree_splits_a_v_at_its_point():
    x = np.linspace(-1, 1, 201, dtype=np.float32)
    tree = fit("model_tree", Rows(x[:, None], np.abs(x).astype(float)), depth=1, pull=1e-6, min_leaf_rows=10)
    assert abs(tree.threshold[0]) < 0.1
    assert np.abs(tree.predict(x[:, None]) - np.abs(x)).max() < 0.04


@pytest.mark.parametrize("criterion", ["plain", "renormalised"])
def test_the_split_has_the_largest_gain_of_all(criterion):
    random = np.random.default_rng(0)
    x, slopes = np.c_[np.ones(60), random.normal(size=(60, 3))], random.normal(size=(60, 2))

    def gain(side):
        own = x[side]
        if criterion == "renormalised":
            own = np.c_[own[:, 0], (own[:, 1:] - own[:, 1:].mean(0)) / own[:, 1:].std(0)]
        return ((slopes[side].T @ own) ** 2).sum() / side.sum()

    cuts = [(term, np.sort(x[:, term])[n - 1 : n + 1].mean()) for term in (1, 2, 3) for n in range(10, 51)]
    expected = max(cuts, key=lambda cut: gain(x[:, cut[0]] <= cut[1]) + gain(x[:, cut[0]] > cut[1]))
    params = {"min_leaf_rows": 10, "criterion": criterion}
    assert best_split(Rows(x, np.zeros(60)), slopes, params, lambda: None) == pytest.approx(expected)


def test_knn_is_the_librarys_on_the_same_points():
    rows, x = table(), table(seed=1).x
    model = fit("knn", rows, k=7, weights="uniform")
    reference = KNeighborsRegressor(7).fit(model.embedding.transform(rows.x), rows.y)
    np.testing.assert_allclose(model.predict(x), reference.predict(model.embedding.transform(x)), atol=1e-9)


def test_knn_settles_ties_alike_in_any_batch():
    rows = table(n_rows=2000)
    rows = replace(rows, x=rows.x.round())
    model = fit("knn", rows)
    alone = [model.predict(row[None])[0] for row in rows.x[:40]]
    np.testing.assert_allclose(alone, model.predict(rows.x)[:40], atol=1e-6)


def test_the_margin_loss_has_the_minimum_of_a_linear_svc():
    rows = table(3)
    terms = np.c_[np.ones(len(rows)), rows.x]
    weights = MarginLoss(terms, rows, Shape((0,) * 3, 3), {"c": 0.5, "epsilon": 0}).solve(200)
    reference = LinearSVC(C=0.5, intercept_scaling=100, tol=1e-8).fit(rows.x, rows.y)
    np.testing.assert_allclose(terms @ weights, reference.decision_function(rows.x), atol=5e-3)


def test_with_every_row_a_landmark_the_kernel_is_exact():
    rows, x = table(), table(seed=1).x
    model = fit("svm", rows, c=2.0, epsilon=0.0)
    reference = KernelRidge(alpha=1 / 4, kernel="rbf", gamma=1)
    reference.fit(model.embedding.transform(rows.x), rows.y - model.intercept)
    expected = reference.predict(model.embedding.transform(x)) + model.intercept
    np.testing.assert_allclose(model.predict(x), expected, atol=0.02)


@pytest.mark.parametrize("name", NAMES)
def test_no_class_is_ruled_out_even_if_the_sample_would_miss_it(name):
    x = np.linspace(-1, 1, 1000, dtype=np.float32)[:, None]
    y = np.r_[np.zeros(500, int), np.ones(499, int), 2]
    proba = fit(name, Rows(x, y), max_rows=100).predict(x).astype(np.float32)
    assert proba.shape == (1000, 3)
    assert proba.min() > 0
    assert (proba.argmax(1) == y).mean() > 0.9


@pytest.mark.parametrize(("name", "bound"), [("knn", {"max_rows": 50}), ("svm", {"landmarks": 50})])
def test_the_saved_size_does_not_grow_with_the_table(name, bound):
    states = [fit(name, table(n_rows=n_rows), **bound).state() for n_rows in (100, 2000)]
    assert len({sum(array.size for array in state.values()) for state in states}) == 1


def test_a_model_tree_shortens_to_one_split_before_it_gives_up():
    shorten = model_class("model_tree").shorten
    assert [shorten({"depth": depth}, 0.1) for depth in (20, 5, 1)] == [{"depth": 2}, {"depth": 1}, None]
