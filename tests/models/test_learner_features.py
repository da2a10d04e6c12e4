"""Generated features and the target's scale, as a learner wires them around a model."""

from dataclasses import replace

import numpy as np
import pytest

from automl.data.rows import Rows, Shape
from automl.models.learner import Learner, Lesson
from automl.models.watch import Judge, OutOfTimeError
from automl.search.space_files import built_in_space

SHAPE = Shape((0, 0, 0, 20, 6), 0)
SWITCHES = {
    "target_encoding": True,
    "crosses": 12,
    "arithmetic": 8,
    "neighbours": True,
    "linear_start": True,
    "unskew_target": True,
}


def table(seed, n_rows=400):
    random = np.random.default_rng(seed)
    x = np.column_stack([random.normal(size=(n_rows, 3)), random.integers([20, 6], size=(n_rows, 2))])
    return Rows(
        x.astype(np.float32), np.exp(x[:, 0] + x[:, 4] / 5 + x[:, 3] % 2 + 0.1 * random.normal(size=n_rows))
    )


def config(**values):
    return built_in_space("lightgbm").complete({}) | {"rounds": 60, "learning_rate": 0.1} | values


def stopping_lesson(train, valid):
    def error(prediction):
        return np.mean((prediction - valid.y) ** 2)

    return Lesson(train, SHAPE, 0, valid.x, Judge(error, error))


def test_predicts_alike_as_fitted_restored_and_retrained():
    train, valid, params = table(0), table(1), config(**SWITCHES)
    learner = Learner.fit("lightgbm", params, stopping_lesson(train, valid))
    prediction = learner.predict(valid.x)
    assert np.corrcoef(prediction, valid.y)[0, 1] > 0.8
    retrained = Learner.fit("lightgbm", params | learner.length, Lesson(train, SHAPE, 0))
    for same in learner, Learner.from_bytes(learner.to_bytes(), SHAPE), retrained:
        np.testing.assert_allclose(same.predict(valid.x.copy()), prediction, rtol=1e-6)


@pytest.mark.parametrize("name", SWITCHES)
def test_a_fit_ignores_what_earlier_fits_left_in_the_cache(name):
    shared, x = Lesson(table(0), SHAPE, 0), table(1).x
    Learner.fit("lightgbm", config(**SWITCHES), shared)
    plain = Learner.fit("lightgbm", config(), shared).predict(x)
    after_others = Learner.fit("lightgbm", config(**{name: SWITCHES[name]}), shared).predict(x)
    alone = Learner.fit("lightgbm", config(**{name: SWITCHES[name]}), replace(shared, cache={})).predict(x)
    np.testing.assert_array_equal(after_others, alone)
    assert not np.allclose(plain, alone)


@pytest.mark.parametrize("name", SWITCHES)
def test_a_shuffled_target_scores_at_chance(name):
    random = np.random.default_rng(0)
    train, valid = (replace(table(seed, 600), y=random.exponential(size=600)) for seed in (0, 1))
    learner = Learner.fit("lightgbm", config(**{name: SWITCHES[name]}), stopping_lesson(train, valid))
    assert 0.98 < np.mean((learner.predict(valid.x) - valid.y) ** 2) / valid.y.var() < 1.2


def test_the_deadline_holds_while_features_are_generated():
    lesson = Lesson(table(0), SHAPE, 0, deadline=0)
    with pytest.raises(OutOfTimeError) as raised:
        Learner.fit("lightgbm", config(neighbours=True), lesson)
    assert any(entry.name == "cross_fitted" for entry in raised.traceback)


@pytest.mark.parametrize("model", ["lightgbm", "xgboost", "catboost", "extra_trees"])
def test_a_gap_in_a_column_that_had_none_reads_as_a_typical_value(model):
    x = np.random.default_rng(0).uniform(10, 20, (400, 1)).astype(np.float32)
    lesson = Lesson(Rows(x, x[:, 0].astype(float)), Shape((0,), 0), 0)
    params = built_in_space(model).complete({})
    learner = Learner.fit(model, params | ({"rounds": 60} if "rounds" in params else {}), lesson)
    restored = Learner.from_bytes(learner.to_bytes(), lesson.shape)
    assert restored.predict(np.array([[np.nan]], np.float32))[0] == pytest.approx(15, abs=1)


def test_configs_share_only_the_columns_that_they_generate_alike():
    x, known = table(2).x, {}
    configs = [
        ({"neighbours": True}, 0),
        ({"neighbours": True, "arithmetic": 8}, 0),
        ({"neighbours": True}, 1),
    ]
    for values, seed in configs:
        params = built_in_space("lightgbm").complete(values) | {"rounds": 5}
        learner = Learner.fit("lightgbm", params, Lesson(table(seed), SHAPE, 0))
        np.testing.assert_array_equal(learner.predict(x, known), learner.predict(x))
    assert len(known) == 3
    x[:, 0] = np.nan  # each fit has its own stand-in for these
    np.testing.assert_array_equal(learner.predict(x, known), learner.predict(x))
