"""What every registered model must do. Registering a model enrols it."""

import itertools
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from automl.data.rows import Rows, Shape
from automl.models.contract import Training
from automl.models.registry import MODELS, model_class
from automl.models.watch import CHECKPOINTS, Judge, OutOfTimeError, PrunedError, Watch
from automl.packing import pack, unpack
from automl.search.space_files import built_in_space

N_CLASSES = {"regression": 0, "binary": 2, "multiclass": 4}
CARDINALITIES = (0, 0, 3, 0, 1_000_000)
STEPS = 30

pytestmark = pytest.mark.parametrize("name", MODELS)
each_task = pytest.mark.parametrize("task", N_CLASSES)


def table(task, n_rows, seed):
    """Two numbers and a category that matter, with gaps; a noisy number; a category of a million levels."""
    random = np.random.default_rng(seed)
    x = random.normal(size=(n_rows, 5))
    x[:, 2], x[:, 4] = random.integers(3, size=n_rows), random.integers(5, size=n_rows) * 249_999
    signal = 2 * x[:, 0] + x[:, 1] + (x[:, 2] == 1) + 0.3 * random.normal(size=n_rows)
    x[:, 1:][random.random((n_rows, 4)) < 0.05] = np.nan
    by_rank = signal.argsort().argsort() * N_CLASSES[task] // n_rows
    return Rows(x.astype(np.float32), by_rank if N_CLASSES[task] else (signal - signal.mean()) / signal.std())


def loss(prediction, y):
    if prediction.ndim == 1:
        return np.mean((prediction - y) ** 2)
    return -np.mean(np.log(prediction[np.arange(len(y)), y]))


def quick(name, params=None, steps=STEPS):
    model, params = model_class(name), params or built_in_space(name).complete({})
    share = (steps + 0.5) / params[model.length]
    return params if share >= 1 else model.shorten(params, share)


def fit(name, task, rows, *, valid=None, params=None, watch=None, cache=None, cardinalities=CARDINALITIES):
    model, params = model_class(name), params or quick(name)
    watch = watch or Watch(params[model.length], valid and judge(valid))
    shape = Shape(cardinalities, N_CLASSES[task])
    valid_x = None if valid is None else valid.x
    return model.fit(Training(rows, valid_x, shape, params, 0, watch, cache={} if cache is None else cache))


def judge(valid, **options):
    return Judge(
        lambda prediction: loss(prediction, valid.y), lambda prediction: loss(prediction, valid.y), **options
    )


@cache
def fitted(name, task):
    train, valid = table(task, 400, seed=0), table(task, 100, seed=1)
    return fit(name, task, train, valid=valid), train, valid


def assert_is_prediction(prediction, n_rows, task):
    assert prediction.shape == ((n_rows, N_CLASSES[task]) if N_CLASSES[task] else (n_rows,))
    assert np.isfinite(prediction).all()
    if N_CLASSES[task]:
        assert (prediction > 0).all()
        np.testing.assert_allclose(prediction.sum(axis=1), 1, atol=1e-5)


@each_task
def test_beats_a_constant_guess(name, task):
    test = table(task, 300, seed=2)
    prediction = fitted(name, task)[0].predict(test.x)
    assert_is_prediction(prediction, 300, task)
    assert loss(prediction, test.y) < 0.8 * (np.log(N_CLASSES[task]) if N_CLASSES[task] else 1)


def test_same_seed_gives_the_same_model_whatever_was_cached(name):
    model, train, valid = fitted(name, "binary")
    shared = {}
    fit(name, "binary", train, params=sample(name, seed=5), cache=shared)
    again = fit(name, "binary", train, valid=valid, cache=shared)
    np.testing.assert_array_equal(again.predict(valid.x), model.predict(valid.x))


@each_task
def test_survives_saving(name, task):
    model, _, valid = fitted(name, task)
    state = unpack(pack({}, model.state()))[1]
    restored = model_class(name).restore(state, Shape(CARDINALITIES, N_CLASSES[task]), quick(name))
    np.testing.assert_allclose(restored.predict(valid.x), model.predict(valid.x), atol=1e-6)


def test_leaves_no_trace(name, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    train, valid = table("regression", 100, seed=0), table("regression", 20, seed=1)
    fit(name, "regression", train, valid=valid, params=quick(name, steps=5)).predict(valid.x)
    for used, fresh in (train, table("regression", 100, seed=0)), (valid, table("regression", 20, seed=1)):
        np.testing.assert_array_equal(used.x, fresh.x)
        np.testing.assert_array_equal(used.y, fresh.y)
    assert capfd.readouterr() == ("", "")
    assert not list(tmp_path.iterdir())


@each_task
def test_a_row_ignores_its_batch(name, task):
    model, _, valid = fitted(name, task)
    x = valid.x[:9]
    together = model.predict(x)
    np.testing.assert_allclose(model.predict(x[::-1])[::-1], together, atol=1e-4)
    np.testing.assert_allclose(np.concatenate([model.predict(row[None]) for row in x]), together, atol=1e-4)


@each_task
def test_copes_with_missing_unseen_and_extreme_values(name, task):
    x = np.array(
        [[np.nan] * 5, [0, 0, 1, 0, 999_999], [0, 0, 1, 0, 7], [3e38, -3e38, 2, 1e-40, 0]], np.float32
    )
    assert_is_prediction(fitted(name, task)[0].predict(x), 4, task)


@each_task
@pytest.mark.parametrize("blank", [[1, 4], [0, 1, 2, 3, 4]], ids=["some", "all"])
def test_copes_with_eight_rows_and_useless_columns(name, task, blank):
    train, valid = table(task, 8, seed=0), table(task, 8, seed=1).take(np.arange(1))
    train.x[:, blank[::2]], train.x[:, blank[1::2]] = 1, np.nan
    model = fit(name, task, train, valid=valid, params=quick(name, steps=5))
    assert_is_prediction(model.predict(valid.x), 1, task)


@pytest.mark.parametrize("column", [0, 2], ids=["number", "category"])
def test_copes_with_a_single_column(name, column):
    rows = table("binary", 60, seed=0)
    rows = replace(rows, x=rows.x[:, [column]])
    model = fit(name, "binary", rows, params=quick(name, steps=5), cardinalities=(CARDINALITIES[column],))
    assert_is_prediction(model.predict(rows.x), 60, "binary")


@pytest.mark.parametrize("task", ["regression", "binary"])
def test_honours_weights(name, task):
    """Every row comes twice, with opposite targets: only the weights say which to believe."""
    rows, test = table(task, 200, seed=0), table(task, 200, seed=2)
    opposite = 1 - rows.y if task == "binary" else -rows.y
    both = Rows(np.tile(rows.x, (2, 1)), np.r_[opposite, rows.y], weight=np.repeat([0.05, 1.95], 200))
    assert loss(fit(name, task, both).predict(test.x), test.y) < 0.85 * (np.log(2) if task == "binary" else 1)


def test_a_passed_deadline_aborts(name):
    watch = Watch(STEPS, deadline=0)
    with pytest.raises(OutOfTimeError):
        fit(name, "binary", table("binary", 100, seed=0), watch=watch)
    assert watch.done <= 1


def test_a_hopeless_fit_is_pruned(name):
    train, valid, params = table("binary", 400, seed=0), table("binary", 100, seed=1), quick(name)
    if params[model_class(name).length] == 1:
        pytest.skip("a fit of one step has no checkpoint")
    falling = (1 / step for step in itertools.count(1))  # or it may stop early, before any checkpoint
    hopeless = replace(judge(valid, prune_above=[0.0] * CHECKPOINTS), stopping_loss=lambda _: next(falling))
    watch = Watch(params[model_class(name).length], hopeless)
    with pytest.raises(PrunedError):
        fit(name, "binary", train, valid=valid, watch=watch)
    assert len(watch.curve) == 1


@pytest.mark.parametrize("task", ["regression", "multiclass"])
def test_the_recorded_length_reproduces_an_early_stopped_fit(name, task):
    model, train, valid = model_class(name), table(task, 200, seed=0), table(task, 50, seed=1)
    params, seen = quick(name, steps=250 if model.length == "rounds" else 12), []

    def best_at_third_look(prediction):
        seen.append(prediction.copy())
        return abs(len(seen) - 3)

    watch = Watch(params[model.length], Judge(best_at_third_look, lambda prediction: 0.0))
    stopped = fit(name, task, train, valid=valid, params=params, watch=watch).predict(valid.x)
    if len(seen) >= 3:  # the watch was shown this very model
        np.testing.assert_allclose(stopped, seen[2], atol=2e-2 if model.scheduled else 1e-4)
    recorded = params if model.scheduled else params | {model.length: watch.best_step}
    again = fit(name, task, train, params=recorded, watch=Watch(watch.best_step))
    np.testing.assert_allclose(again.predict(valid.x), stopped, atol=1e-6)


def sample(name, seed):
    random = np.random.default_rng(seed)

    def choose(_, parameter):
        options = parameter.choices or [parameter.low, parameter.default, parameter.high]
        return options[random.integers(len(options))]

    return quick(name, built_in_space(name).build(choose), steps=5)


@pytest.mark.parametrize(("seed", "task"), list(enumerate(N_CLASSES)))
def test_samples_of_its_space_build(name, seed, task):
    built_in_space(name).check_references()
    rows = table(task, 60, seed)
    assert_is_prediction(fit(name, task, rows, params=sample(name, seed)).predict(rows.x), 60, task)
