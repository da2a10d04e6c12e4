import numpy as np
import pytest

from automl.data.rows import Rows
from automl.metrics.metric import METRICS, Truth
from automl.results.blend import Blend
from automl.results.calibration import Calibration
from automl.search.ledger import Fit, Trial


def blend(predictions, y, metric, weight=None, time=None):
    folds = {0: Fit(loss=0, seconds=1, length={})}
    trials = [Trial(model="m", number=number, params={}, folds=folds) for number in range(len(predictions))]
    table = Rows(np.zeros((len(y), 1)), y, weight, time=time)
    return Blend.fit(trials, np.array(predictions), np.arange(len(y)), table, METRICS[metric])


@pytest.mark.parametrize("metric", ["rmse", "mae", "r2", "rmsle"])
def test_members_with_independent_errors_share_the_weight_and_a_poor_one_gets_none(metric):
    rng = np.random.default_rng(0)
    y = rng.normal(100, 10, 2000)
    members = blend([y + rng.normal(0, noise, 2000) for noise in (1, 1, 30)], y, metric).members
    assert {trial.number: weight for trial, weight in members} == pytest.approx({0: 0.5, 1: 0.5}, abs=0.1)


def test_the_validation_score_does_not_profit_from_the_choice_of_weights():
    rng = np.random.default_rng(0)
    y, noise = rng.normal(size=40), rng.normal(0, 0.5, (48, 40))
    fitted = blend(noise, y, "mse")
    in_sample = sum(weight * noise[trial.number] for trial, weight in fitted.members)
    assert np.mean((in_sample - y) ** 2) < 0.9 * np.var(y) < np.mean((fitted.valid - y) ** 2)


def test_row_weights_choose_the_member():
    y = np.zeros(200)
    good_on_first_half = np.repeat([0.0, 1.0], 100)
    [(trial, _)] = blend(
        [1 - good_on_first_half, good_on_first_half], y, "mse", np.repeat([1, 1e-6], 100)
    ).members
    assert trial.number == 1


def test_the_temperature_undoes_overconfidence():
    rng = np.random.default_rng(0)
    honest = rng.dirichlet(np.ones(3), 20_000)
    y = (rng.random((20_000, 1)) > honest.cumsum(axis=1)).sum(axis=1)
    bold = Calibration(temperature=0.5).finish(honest)
    assert Calibration.fit(
        bold[None], np.ones(1), Truth(y), METRICS["log_loss"]
    ).temperature == pytest.approx(2, abs=0.1)


def test_balanced_accuracy_gets_a_threshold_near_the_class_share():
    rng = np.random.default_rng(0)
    chance = rng.beta(1, 9, 20_000)
    truth = Truth((rng.random(20_000) < chance).astype(int))
    threshold, _ = Calibration.fit(
        np.column_stack([1 - chance, chance])[None], np.ones(1), truth, METRICS["balanced_accuracy"]
    ).class_weights
    assert threshold == pytest.approx(0.1, abs=0.04)


def test_a_timid_regression_is_stretched():
    rng = np.random.default_rng(0)
    signal = rng.normal(100, 10, 20_000)
    timid = 100 + 0.8 * (signal - 100)
    truth = Truth(signal + rng.normal(size=20_000))
    np.testing.assert_allclose(
        Calibration.fit(timid[None], np.ones(1), truth, METRICS["rmse"]).finish(timid), signal, atol=0.3
    )


def test_members_that_each_rule_out_a_class_are_all_heard():
    y = np.random.default_rng(0).integers(3, size=3000)
    members = np.stack([(1 - np.eye(3)[(y + shift) % 3]) * 0.497 + 0.002 for shift in (1, 2)])
    calibration = Calibration.fit(members, np.full(2, 0.5), Truth(y), METRICS["log_loss"])
    assert calibration.power < 1
    assert calibration.blend(members, [0.5, 0.5])[np.arange(3000), y].min() > 0.99


@pytest.mark.parametrize("metric", ["rmse", "mae"])
def test_predictions_stop_at_an_end_where_the_target_piles_up_and_nowhere_else(metric):
    cause = np.random.default_rng(0).normal(size=2000)
    calibration = blend([cause], np.maximum(cause, 0), metric).calibration
    lowest, highest = calibration.blend([np.array([-50.0, 50.0])], [1])
    assert lowest == 0
    assert highest > 4 * cause.max()


def test_a_noiseless_target_with_few_values_may_still_be_extrapolated():
    y = np.arange(500.0) % 5
    calibration = blend([y + np.random.default_rng(0).normal(0, 1e-3, 500)], y, "rmse").calibration
    assert (calibration.floor, calibration.ceiling) == (None, None)


def test_under_a_time_order_only_zero_is_a_wall():
    trend = np.linspace(-2, 12, 1000)
    timeless, timed = (blend([trend], trend.clip(0, 10), "mae", time=t) for t in (None, np.arange(1000)))
    assert (timeless.calibration.floor, timeless.calibration.ceiling) == (0, 10)
    assert (timed.calibration.floor, timed.calibration.ceiling) == (0, None)


def test_an_end_of_the_scored_rows_alone_is_no_wall():
    cause = np.random.default_rng(0).normal(size=1000)
    table = Rows(np.zeros((1001, 1)), np.r_[cause.clip(0), -5])
    assert Calibration().within_walls(cause, table).floor is None


@pytest.mark.parametrize("offset", [0, 1e9])
def test_beyond_its_held_out_predictions_a_blend_favours_its_cautious_members(offset):
    calibration = Calibration(proven=[offset, offset + 10])
    members = offset + np.array([[2.0, 15, 15, 15, 15, -5], [7, 15, 20, 40, 400, -30]])
    inside, agreed, *rising, below = calibration.blend(members, [0.8, 0.2]) - offset
    assert [inside, agreed] == pytest.approx([3, 15], abs=1e-3)
    assert rising == pytest.approx([10 + 5**0.8 * far**0.2 for far in (10, 30, 390)], abs=0.01)
    assert below == pytest.approx(-(5**0.8) * 30**0.2, abs=0.01)


def test_a_single_config_and_a_time_order_extrapolate_freely():
    rng = np.random.default_rng(0)
    y = rng.normal(size=500)
    members = y + rng.normal(0, 0.3, (2, 500))
    assert blend(members, y, "rmse").calibration.proven == pytest.approx([y.min(), y.max()], abs=0.6)
    assert blend(members[:1], y, "rmse").calibration.proven is None
    assert blend(members, y, "rmse", time=np.arange(500)).calibration.proven is None
