"""The Optuna mirror of the ledger, on a real SQLite file."""

import optuna
import pytest

from automl.metrics.metric import METRICS
from automl.search import database
from automl.search.ledger import Fit, Trial
from automl.search.space import Space
from automl.search.studies import Studies
from tests.processes import wait_until

SPACE = Space.model_validate({"params": {"rate": [0.03, 0.1], "depth": {"low": 1, "high": 8}}})


@pytest.fixture
def url(tmp_path):
    return database.sqlite_url(tmp_path / "studies.db")


def mirror(url, *trials):
    studies = Studies(url, "run", {"a": SPACE, "b": SPACE}, METRICS["rmse"])
    for trial in trials:
        studies.update(trial)
    return studies


def finished(number, model="a", rate=0.1):
    fits = {0: Fit(loss=number, seconds=1, length={})}
    return Trial(model=model, number=number, params={"rate": rate, "depth": 2}, state="complete", folds=fits)


def study(url, model="a"):
    return optuna.create_study(study_name=f"run/{model}", storage=str(url), load_if_exists=True)


def values(url, model="a"):
    return [trial.value for trial in study(url, model).trials]


def test_a_choice_that_the_clock_changed_holds_up_no_trial(url):
    assert mirror(url, finished(0, rate=0.18), finished(1)).close(10) is None
    shortened, plain = study(url).trials
    assert (shortened.params, plain.params) == ({"depth": 2}, {"rate": 0.1, "depth": 2})
    assert shortened.user_attrs["config"]["rate"] == 0.18


def test_a_trial_from_outside_takes_the_place_of_none_and_none_is_written_twice(url):
    ours = [finished(0), finished(1)]
    mirror(url, ours[0]).close(10)
    study(url).add_trial(optuna.trial.create_trial(value=9))
    mirror(url, *ours).close(10)
    assert values(url) == [0, 9, 1]


def test_a_study_deleted_in_mid_run_comes_back_whole(url):
    database.disconnect(database.connect(url))
    studies = mirror(url, finished(0), finished(1))
    wait_until(lambda: values(url) == [0, 1])
    optuna.delete_study(study_name="run/a", storage=str(url))
    studies.update(finished(0, "b"))  # which gets the deleted study's id
    studies.update(finished(2))
    assert studies.close(10) is None
    assert (values(url), values(url, "b")) == ([0, 1, 2], [0])
