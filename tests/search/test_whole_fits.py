"""The fits on all the training rows, with which an automatic run ends."""

import json
import math

import numpy as np
import pytest
from sklearn.metrics import root_mean_squared_error

from automl import AutoRegressor, load
from automl.data.split import Splitter
from automl.results.speed_limit import shared_out, thinned, trimmed
from automl.search.ledger import Fit, Trial
from automl.search.plan import Plan
from automl.search.strategy import Final
from tests.processes import trials_in
from tests.tables import make_table


def trial_with(folds, seeds, wholes, seconds_per_row=1):
    fit = Fit(loss=0, seconds=1, length={}, seconds_per_row=seconds_per_row)
    fits = {"folds": folds, "seeds": seeds, "wholes": wholes}
    return Trial(model="m", number=0, params={}, **{k: dict.fromkeys(range(n), fit) for k, n in fits.items()})


@pytest.mark.parametrize("order", [None, np.arange(100)])
def test_it_learns_from_every_training_row_and_scores_none(order):
    split = Plan(5, 1).split(Splitter(100, time=order), "whole", 2)
    assert (split.train.tolist(), len(split.valid)) == (list(range(100)), 0)


@pytest.mark.parametrize(
    ("model", "stage", "rounds"),
    [("lightgbm", "whole", 100), ("lightgbm", "seed", 80), ("mine", "whole", 80)],
)
def test_only_a_built_in_booster_gets_more_rounds_for_it(model, stage, rounds):
    folds = {0: Fit(loss=0, seconds=1, length={"rounds": 80})}
    trial = Trial(model=model, number=0, params={"rounds": 3000}, folds=folds)
    assert Final(trial, stage, 0).params == {"rounds": rounds}


def test_it_counts_as_three_fits_of_its_bag():
    shares = [(stage, share) for _, stage, _, share in shared_out([(trial_with(1, 1, 1), 0.5)])]
    assert shares == [
        ("fold", pytest.approx(0.1)),
        ("seed", pytest.approx(0.1)),
        ("whole", pytest.approx(0.3)),
    ]


@pytest.mark.parametrize(
    ("weight", "wholes", "n_rows", "kept"),
    [
        (0.25, 0, 10_000, (1, 5, 0)),
        (0.25, 2, 10_000, (1, 0, 2)),
        (0.25, 2, 1000, (1, 3, 2)),
        (0.02, 1, 10_000, (1, 0, 0)),
    ],
)
def test_it_takes_their_place_in_the_predictor(weight, wholes, n_rows, kept):
    [(trial, _)] = trimmed([(trial_with(1, 5, wholes), weight)], n_rows)
    assert tuple(map(len, trial.by_stage.values())) == kept


@pytest.mark.parametrize(("wholes", "seeds"), [(0, [5, 5]), (1, [5, 0])])
def test_it_replaces_the_bag_of_a_slow_member(wholes, seeds):
    members = [(trial_with(1, 5, wholes, seconds_per_row), 0.5) for seconds_per_row in (1, 3)]
    assert [len(trial.seeds) for trial, _ in trimmed(members, 10_000)] == seeds


def test_it_is_the_last_fit_that_a_refit_gives_up_to_a_limit():
    [(trial, _)] = thinned([(trial_with(0, 5, 2), 1.0)], limit=1.0)
    assert tuple(map(len, trial.by_stage.values())) == (0, 0, 1)


def test_its_record_is_strict_json():
    trial = trial_with(1, 0, 0).model_copy(update={"wholes": {0: Fit(loss=math.nan, seconds=1, length={})}})
    assert json.loads(trial.model_dump_json())["wholes"]["0"]["loss"] is None
    assert math.isnan(Trial.model_validate_json(trial.model_dump_json()).wholes[0].loss)


@pytest.mark.parametrize("search", ["", "--search-rows 100"])
def test_a_run_delivers_scores_shows_and_keeps_them(automl, search):
    table, test = make_table("regression"), make_table("regression", seed=1)
    table.to_csv("table.csv", index=False)
    test.to_csv("test.csv", index=False)
    line = "run table.csv --target y --test test.csv --time 10m --trials 1 --seeds 1 --folds 3 --out run"
    line += f" {search}"
    automl(line)
    model = load("run")
    assert isinstance(model, AutoRegressor)
    members = model.predictor_.recipe.members
    whole = [member for member in members if member.fit.startswith("whole")]
    assert sum(member.weight for member in whole) > 0.4

    rows = {row["model"]: row for row in automl("leaderboard run --format json").json()}
    assert rows["ensemble"]["whole_fits"] == len(whole)
    assert {row["seeds"] for row in rows.values() if row["params"]} == {1}
    assert rows["ensemble"]["test_mean"] == pytest.approx(
        root_mean_squared_error(test.y, model.predict(test))
    )
    assert not model.result_.held_out.shares[[member in whole for member in members]].any()
    assert model.importance().column[0] == "a"

    def recorded():
        return {(t.key, index, fit.seconds) for t in trials_in("run") for index, fit in t.wholes.items()}

    before = recorded()
    automl(line)
    assert recorded() >= before
