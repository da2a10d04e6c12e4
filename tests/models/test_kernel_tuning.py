import numpy as np
import pytest

from automl.data.rows import Rows, Shape
from automl.models.kernel_tuning import _slopes
from automl.models.learner import Learner, Lesson
from automl.models.ramps import Ramps
from automl.search.space_files import built_in_space


@pytest.mark.parametrize("kernel", ["matern", "laplace"])
def test_the_slopes_are_those_of_the_likelihood(kernel):
    random = np.random.default_rng(0)
    points, targets, step = random.normal(size=(30, 3)), random.normal(size=(30, 2)), 1e-6

    def loss(points, ridge):
        distances = np.linalg.norm(points[:, None] - points, axis=2)
        system = np.exp(-distances) * (1 + distances * (kernel == "matern")) + ridge * np.eye(30)
        return (
            30 * np.log((targets * np.linalg.solve(system, targets)).sum()) + np.linalg.slogdet(system)[1]
        ) / 2

    by_point, by_ridge = _slopes(points, targets, kernel, 0.3)
    move = random.normal(size=points.shape)
    assert (by_point * move).sum() == pytest.approx(
        (loss(points + step * move, 0.3) - loss(points, 0.3)) / step, 1e-3
    )
    assert by_ridge == pytest.approx((loss(points, 0.3 * np.exp(step)) - loss(points, 0.3)) / step, 1e-3)


def test_tuning_finds_a_direction_that_no_column_has():
    x = np.random.default_rng(0).normal(size=(2400, 6)).astype(np.float32)
    y, shape = np.sin(x.sum(axis=1)).astype(float), Shape((0,) * 6, 0)

    def error(values):
        params = built_in_space("kernel_ridge").complete(values | {"expert_rows": 400})
        learner = Learner.fit("kernel_ridge", params, Lesson(Rows(x[:2000], y[:2000]), shape, 0))
        return np.mean((Learner.from_bytes(learner.to_bytes(), shape).predict(x[2000:]) - y[2000:]) ** 2)

    assert error({"tuning_steps": 30, "mix_columns": True}) < error({}) / 3


def test_ramps_add_little_to_a_stored_fit():
    x = np.random.default_rng(0).normal(size=(900, 6)).astype(np.float32)
    lesson, space = Lesson(Rows(x, x.sum(axis=1)), Shape((0,) * 6, 0), 0), built_in_space("kernel_ridge")
    sizes = [
        len(Learner.fit("kernel_ridge", space.complete({"ramps": n}), lesson).to_bytes()) for n in (0, 16)
    ]
    assert sizes[1] < 1.3 * sizes[0]


def test_ramps_let_the_fit_jump_in_one_column_and_stay_smooth_in_another():
    x = np.random.default_rng(0).uniform(-1, 1, (1400, 5)).astype(np.float32)
    y, shape = (np.tanh(30 * x[:, 0]) + np.sin(2 * x[:, 1:]).sum(axis=1)).astype(float), Shape((0,) * 5, 0)

    def error(ramps):
        params = built_in_space("kernel_ridge").complete({"ramps": ramps, "tuning_steps": 30})
        learner = Learner.fit("kernel_ridge", params, Lesson(Rows(x[:300], y[:300]), shape, 0))
        return np.mean((Learner.from_bytes(learner.to_bytes(), shape).predict(x[300:]) - y[300:]) ** 2)

    assert error(16) < error(0) / 2


@pytest.mark.parametrize("n_axes", [1, 7, 150, 500])
def test_ramps_keep_the_spread_of_the_points_and_are_few(n_axes):
    random = np.random.default_rng(n_axes)
    points = (random.exponential(size=(300, n_axes)) * random.uniform(2, 9, n_axes)).round().astype("f4")
    ramps = Ramps.fit(points, 16)
    assert 0 < len(ramps.axis) <= 400
    bent = np.unique(ramps.axis)
    assert 2 * ramps.beside(points)[:, n_axes:].var(axis=0).sum() == pytest.approx(
        points[:, bent].var(axis=0).sum(), rel=1e-3
    )
