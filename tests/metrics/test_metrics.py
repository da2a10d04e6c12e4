from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics as reference

from automl.errors import UserError
from automl.metrics.custom import custom_metric
from automl.metrics.metric import Truth, named_metric

quick = settings(max_examples=25, deadline=None, derandomize=True)


def classified(seed, n_classes, weighted):
    rng = np.random.default_rng(seed)
    y = np.concatenate([np.arange(n_classes), rng.integers(n_classes, size=40)])
    proba = rng.integers(1, 5, (len(y), n_classes)).astype(float)  # coarse, so that there are ties
    return Truth(y, rng.uniform(0.1, 3, len(y)) if weighted else None), proba / proba.sum(
        axis=1, keepdims=True
    )


@quick
@given(st.integers(0, 10_000), st.booleans(), st.sampled_from([0, 1]))
def test_binary_scores_match_scikit_learn(seed, weighted, positive):
    truth, proba = classified(seed, 2, weighted)
    labels = proba.argmax(axis=1)
    for name, function, prediction in [
        ("log_loss", reference.log_loss, proba),
        ("roc_auc", reference.roc_auc_score, proba[:, 1]),
        (
            "average_precision",
            partial(reference.average_precision_score, pos_label=positive),
            proba[:, positive],
        ),
        ("accuracy", reference.accuracy_score, labels),
        ("balanced_accuracy", reference.balanced_accuracy_score, labels),
        ("f1", partial(reference.f1_score, pos_label=positive), labels),
    ]:
        expected = function(truth.y, prediction, sample_weight=truth.weight)
        assert named_metric(name, "binary", positive).score(truth, proba) == pytest.approx(expected), name


@quick
@given(st.integers(0, 10_000), st.integers(3, 6))
def test_multiclass_scores_match_scikit_learn(seed, n_classes):
    truth, proba = classified(seed, n_classes, weighted=False)
    for name, expected in [
        ("roc_auc", reference.roc_auc_score(truth.y, proba, multi_class="ovo")),
        ("average_precision", reference.average_precision_score(truth.y, proba)),
        ("f1", reference.f1_score(truth.y, proba.argmax(axis=1), average="macro")),
    ]:
        assert named_metric(name, "multiclass").score(truth, proba) == pytest.approx(expected), name


@quick
@given(st.integers(0, 10_000))
def test_regression_scores_match_scikit_learn(seed):
    y, prediction, weight = np.random.default_rng(seed).uniform(0.1, 9, (3, 30))
    for name, function in [
        ("rmse", reference.root_mean_squared_error),
        ("mse", reference.mean_squared_error),
        ("mae", reference.mean_absolute_error),
        ("r2", reference.r2_score),
        ("rmsle", reference.root_mean_squared_log_error),
    ]:
        expected = function(y, prediction, sample_weight=weight)
        assert named_metric(name, "regression").score(Truth(y, weight), prediction) == pytest.approx(
            expected
        ), name


@pytest.mark.parametrize("name", ["roc_auc", "average_precision", "f1"])
def test_a_score_without_its_positives_is_undefined_rather_than_zero(name):
    assert np.isnan(named_metric(name, "binary", 1).score(Truth(np.zeros(4, int)), np.full((4, 2), 0.5)))


@pytest.mark.parametrize(
    ("function", "reads", "higher_is_better"),
    [
        (reference.log_loss, "probabilities", False),
        (reference.brier_score_loss, "probabilities", False),
        (reference.roc_auc_score, "probabilities", True),
        (reference.matthews_corrcoef, "labels", True),
        (lambda y, guess: np.mean(y != guess), "labels", False),
    ],
)
def test_a_function_shows_what_it_reads_and_which_way_is_better(function, reads, higher_is_better):
    truth, _ = classified(0, 2, weighted=False)
    metric = custom_metric(function, truth, np.array(["bad", "good"]), positive=0)
    assert (metric.reads, metric.higher_is_better) == (reads, higher_is_better)


def test_a_function_that_tells_nothing_is_refused():
    with pytest.raises(UserError, match="same score"):
        custom_metric(lambda y, prediction: 1.0, Truth(np.arange(9.0)), np.array([]), None)


def test_a_users_function_gets_the_positive_classs_probability_or_asks_which():
    def precision_of_defects(y, probability):
        return reference.average_precision_score(y == "defect", probability)

    truth, proba = classified(0, 2, weighted=False)
    classes = np.array(["defect", "ok"])
    metric = custom_metric(precision_of_defects, truth, classes, positive=0)
    assert metric.higher_is_better
    assert metric.score(truth, proba) == pytest.approx(
        reference.average_precision_score(truth.y == 0, proba[:, 0])
    )
    with pytest.raises(UserError, match="positive"):
        custom_metric(precision_of_defects, truth, classes, positive=0, positive_is_a_guess=True)
