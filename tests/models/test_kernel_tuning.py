import numpy as np
import pytest

from automl.data.rows import Rows, Shape
from automl.models.kernel_tuning import _slopes
from automl.models.learner import Learner, Lesson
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
