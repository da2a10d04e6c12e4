"""What every generator must do. Listing one in GENERATORS enrols it."""

from dataclasses import replace

import numpy as np
import pytest

from automl.data.features import FEATURE_PARAMS
from automl.data.features.fold import Fold
from automl.data.features.generate import GENERATORS, Features
from automl.data.rows import Rows, Shape
from automl.models.importance import column_importance
from automl.models.learner import Learner, Lesson
from automl.packing import pack, unpack
from automl.search.space_files import built_in_space

CARDINALITIES = (0, 0, 0, 100, 5, 4)
each_generator = pytest.mark.parametrize("name", GENERATORS)
each_task = pytest.mark.parametrize("n_classes", [0, 2, 7])


def table(n_rows=600, n_classes=0, seed=0):
    """A target of pure noise."""
    random = np.random.default_rng(seed)
    x = np.column_stack(
        [random.integers(k, size=n_rows) if k else random.normal(size=n_rows) for k in CARDINALITIES]
    )
    x[random.random(x.shape) < 0.03] = np.nan
    y = random.integers(n_classes, size=n_rows) if n_classes else random.normal(size=n_rows)
    return Rows(x.astype(np.float32), y)


def equal_importance(rows, shape):
    return np.full(rows.x.shape[1], 1 / rows.x.shape[1])


def fold_of(rows, n_classes=0, *, cardinalities=CARDINALITIES, measure=equal_importance, tick=lambda: None):
    return Fold(rows, Shape(cardinalities, n_classes), 0, measure, tick)


def columns(name, rows):
    return GENERATORS[name].fit(fold_of(rows), 12)[1]


def with_changed_targets(rows, where):
    return replace(rows, y=rows.y + 100 * where)


def test_every_generator_can_be_switched_off():
    assert set(GENERATORS) <= set(FEATURE_PARAMS)


@each_generator
@each_task
def test_a_shuffled_target_stays_at_chance(name, n_classes):
    rows = table(2000, n_classes)
    generated = GENERATORS[name].fit(fold_of(rows, n_classes, measure=column_importance), 12)[1]
    target = rows.y == 0 if n_classes else rows.y
    correlations = [
        np.corrcoef(np.nan_to_num(column).argsort().argsort(), target)[0, 1] for column in generated.T
    ]
    assert len(correlations) >= (3 if name == "pca" else 6)
    assert np.abs(correlations).max() < 0.11


@each_generator
def test_a_row_never_sees_its_own_target(name):
    rows, changed = table(), np.arange(600) == 17
    np.testing.assert_array_equal(
        columns(name, rows)[17], columns(name, with_changed_targets(rows, changed))[17]
    )


@each_generator
@pytest.mark.parametrize("time", [None, np.arange(600) // 7], ids=["unordered", "timed"])
def test_a_row_never_sees_its_group(name, time):
    rows = replace(table(), group=np.arange(600) % 40, time=time)
    group = rows.group == 3
    np.testing.assert_array_equal(
        columns(name, rows)[group], columns(name, with_changed_targets(rows, group))[group]
    )


@each_generator
def test_a_row_sees_only_earlier_rows(name):
    rows = replace(table(), time=np.random.default_rng(0).integers(50, size=600))
    after = columns(name, with_changed_targets(rows, rows.time >= 30))
    np.testing.assert_array_equal(columns(name, rows)[rows.time <= 30], after[rows.time <= 30])


@each_generator
@each_task
def test_new_rows_ignore_their_batch_and_survive_saving(name, n_classes):
    params, new = {name: 12}, table(20, seed=1).x
    new[0], new[1, :3] = np.nan, [3e38, -3e38, 0]
    features, train_x = Features.fit(fold_of(table(n_classes=n_classes), n_classes), params, {})
    together = features.transform(new)
    assert together.dtype == train_x.dtype == np.float32
    assert (
        together.shape[1]
        == train_x.shape[1]
        == len(features.shape(Shape(CARDINALITIES, n_classes)).cardinalities)
    )
    assert not np.isinf(together).any()
    restored = Features.restore(unpack(pack({}, features.state()))[1], params)
    np.testing.assert_allclose(np.vstack([restored.transform(row[None]) for row in new]), together, rtol=1e-5)


@each_generator
@pytest.mark.parametrize("fill", [None, 1.0, np.nan])
@pytest.mark.parametrize("roles", [{}, {"group": np.zeros(3, int)}, {"time": np.zeros(3, int)}], ids=str)
def test_copes_with_three_rows_that_teach_nothing(name, fill, roles):
    rows = replace(table(3), **roles)
    if fill is not None:
        rows.x[:] = fill
    features, train_x = Features.fit(fold_of(rows, measure=column_importance), {name: 12}, {})
    assert features.transform(table(5).x).shape == (5, train_x.shape[1])


def test_a_generator_is_computed_once_per_fold():
    ticks, cache = [], {}
    fold = fold_of(table(), tick=lambda: ticks.append(1))
    Features.fit(fold, {"neighbours": True, "crosses": 12}, cache)
    first = len(ticks)
    Features.fit(fold, {"neighbours": True}, cache)
    assert len(ticks) == first > 0


def test_a_level_is_encoded_by_its_weighted_smoothed_mean_and_replaced():
    x = np.array([[0], [0], [1], [2], [np.nan]], dtype=np.float32)
    rows = Rows(
        x, np.array([4.0, 0, -2, -4, -6]), weight=np.array([3.0, 1, 1, 1, 1])
    )  # the overall mean is 0
    features, _ = Features.fit(fold_of(rows, cardinalities=(9,)), {"target_encoding": True}, {})
    encoded = features.transform(np.array([[0], [np.nan], [8]], dtype=np.float32))
    np.testing.assert_allclose(encoded, [[4 / 7, 12 / (4 + 5)], [1 / 7, -6 / (1 + 5)], [0, 0]], rtol=1e-6)


def test_neighbours_honour_weights():
    rows = table(200)
    both = Rows(np.tile(rows.x, (2, 1)), np.repeat([0.0, 1.0], 200), weight=np.repeat([0.2, 1.8], 200))
    generator, _ = GENERATORS["neighbours"].fit(fold_of(both), 1)
    np.testing.assert_allclose(generator.transform(table(9, seed=1).x)[:, 1::2], 0.9, rtol=1e-5)


@pytest.mark.parametrize(
    ("name", "formula"),
    [
        ("target_encoding", lambda x: np.sin(x[:, 3] * 9)),
        ("crosses", lambda x: np.sin(x[:, 4] * 9 + x[:, 5] * 5)),
        ("arithmetic", lambda x: x[:, 0] * x[:, 2]),
        ("neighbours", lambda x: np.sin(2 * x[:, 0]) + np.sin(2 * x[:, 1] + x[:, 0])),
    ],
)
def test_finds_the_pattern_that_it_is_for(name, formula):
    x, new = np.nan_to_num(table(2000).x), np.nan_to_num(table(seed=1).x)
    generator, _ = GENERATORS[name].fit(
        fold_of(Rows(x, formula(x).astype(float)), measure=column_importance), 3
    )
    assert max(np.corrcoef(column, formula(new))[0, 1] for column in generator.transform(new).T) > 0.95


@each_task
def test_selection_drops_noise_and_keeps_what_predicts(n_classes):
    random = np.random.default_rng(0)
    x = random.normal(size=(1200, 43)).astype(np.float32)
    signal = x[:, :3].sum(axis=1) + 0.3 * random.normal(size=1200)
    y = signal.argsort().argsort() * n_classes // 1200 if n_classes else signal
    shape, params = Shape((0,) * 43, n_classes), built_in_space("linear").complete({})
    loose, strict = (
        Learner.fit("linear", params | {"column_selection": level}, Lesson(Rows(x, y), shape, seed=0))
        for level in (1, 2)
    )
    assert {0, 1, 2} <= set(strict.features.kept) < set(loose.features.kept)
    assert len(strict.features.kept) < 12
    blanked = np.where(np.isin(np.arange(43), strict.features.kept), x, np.float32(0))
    np.testing.assert_allclose(
        Learner.from_bytes(strict.to_bytes(), shape).predict(blanked), strict.predict(x), rtol=1e-6
    )


def selected(rows, n_classes=0):
    params = built_in_space("linear").complete({"column_selection": 2})
    shape = Shape((0,) * rows.x.shape[1], n_classes)
    return set(Learner.fit("linear", params, Lesson(rows, shape, seed=0)).features.kept)


@pytest.mark.parametrize("seed", range(3))
def test_selection_keeps_a_rare_flag_that_matters(seed):
    random = np.random.default_rng(seed)
    x = np.column_stack([random.normal(size=(600, 5)), np.arange(600) < 24]).astype(np.float32)
    assert {0, 5} <= selected(Rows(x, x[:, 0] + 5.0 * x[:, 5] + 0.3 * random.normal(size=600)))


def test_selection_keeps_the_columns_of_the_rarer_among_many_classes():
    y = np.arange(800) % 20
    assert len(selected(Rows(np.eye(20, dtype=np.float32)[y], y), n_classes=20)) == 20


def test_selection_drops_a_column_that_helps_only_with_hindsight():
    random, time = np.random.default_rng(0), np.arange(900)
    x = np.column_stack([random.normal(size=900), time]).astype(np.float32)
    rows = Rows(x, x[:, 0] + np.sin(time * np.pi / 150) + 0.1 * random.normal(size=900))
    assert (selected(rows), selected(replace(rows, time=time))) == ({0, 1}, {0})


@pytest.mark.parametrize("n_rows", [2, 3, 600])
@pytest.mark.parametrize("role", ["weight", "group", "time"])
def test_selection_leaves_a_column_where_none_helps(n_rows, role):
    rows = replace(table(n_rows), **{role: np.ones(n_rows, int)})
    params = built_in_space("linear").complete({"column_selection": 2})
    learner = Learner.fit("linear", params, Lesson(rows, Shape(CARDINALITIES, 0), seed=0))
    assert len(learner.features.kept)
    assert np.isfinite(learner.predict(table(5).x)).all()
