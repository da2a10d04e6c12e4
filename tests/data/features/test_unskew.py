import numpy as np
import pytest

from automl.data.features.unskew import Unskew

NORMAL = np.random.default_rng(0).normal(size=2000)


@pytest.mark.parametrize(
    ("y", "power"),
    [(np.exp(NORMAL), 0), (np.exp(NORMAL) - 50, 0), ((NORMAL + 4) ** 2, 0.5), (-np.exp(NORMAL), 1)],
    ids=["log-normal", "negative", "squared", "left tail"],
)
def test_chooses_the_evening_power_and_undoes_it(y, power):
    unskew = Unskew.fit(y, None)
    assert unskew.power == power
    np.testing.assert_allclose(unskew.undo(unskew.apply(y)), y)


def test_an_extrapolation_stays_near_the_training_range():
    assert Unskew.fit(np.array([1.0, 10, 100]), None).undo(np.array([1e6])) == pytest.approx(109.9)
