import math

import pytest

from automl.data.rows import Shape
from automl.models.registry import AUTOMATIC
from automl.search.ledger import Fit, Trial
from automl.search.lineup import Lineup
from automl.search.proposals import Proposer
from automl.search.space import Space
from automl.search.space_files import built_in_space, learnt_portfolio
from automl.settings import validated


def after_its_first_config(model, length):
    space = built_in_space(model)
    first = space.complete({})
    fit = Fit(loss=1, seconds=1, length=length)
    trial = Trial(model=model, number=0, params=first, portfolio_entry=0, state="complete", folds={0: fit})
    return Proposer(model, space, [first], seed=0), trial


def test_spare_time_lengthens_the_best_config_once():
    proposer, best = after_its_first_config("lightgbm", {"rounds": 100})
    longer = proposer.propose([best], allowance=2, skip=set())
    assert longer.params == best.params | {"rounds": 6000, "learning_rate": pytest.approx(0.03)}
    running = Trial(model="lightgbm", number=1, **vars(longer))
    assert proposer.propose([best, running], allowance=2, skip=set()).origin is None


@pytest.mark.parametrize(("allowance", "stop_at"), [(1.2, 16), (math.inf, 16), (9, 3)])
def test_nothing_is_lengthened_without_spare_time_or_once_it_has_overfitted(allowance, stop_at):
    proposer, best = after_its_first_config("mlp", {"stop_at": stop_at})
    assert proposer.propose([best], allowance, skip=set()).origin is None


def test_early_draws_stay_near_the_best_config():
    proposer, best = after_its_first_config("lightgbm", {"rounds": 100})
    drawn = proposer.propose([best], math.inf, skip=set()).params
    assert 0 < sum(value != best.params[name] for name, value in drawn.items()) < len(drawn) / 2


def test_every_learnt_config_lies_in_its_models_space():
    for model, config in learnt_portfolio():
        assert model in AUTOMATIC
        assert config.values.items() <= built_in_space(model).complete(config.values).items()


def test_an_automatic_run_opens_with_the_learnt_configs_unless_the_user_gave_others(tmp_path):
    (spaces := tmp_path / "spaces.yaml").write_text("mlp: {portfolio: [{layers: 1}]}")
    lineup, shape = Lineup.of(validated({"spaces": spaces})), Shape((0, 0), 2)
    assert [config["layers"] for config in lineup.spaces["mlp"].first_configs(500, shape)] == [1]
    opening = lineup.opening(500, shape)
    assert set(opening) == set(AUTOMATIC)
    assert len(lineup.spaces["lightgbm"].first_configs(500, shape)) == opening.count("lightgbm") > 2


def test_lengthening_ends_after_two_steps():
    proposer, best = after_its_first_config("extra_trees", {})
    trials = [best]
    while (proposal := proposer.propose(trials, allowance=1000, skip=set())).origin is not None:
        fit = Fit(loss=1 / (1 + len(trials)), seconds=1, length={})
        trials.append(
            Trial(model="x", number=len(trials), state="complete", folds={0: fit}, **vars(proposal))
        )
    assert [trial.params["trees"] for trial in trials] == [80, 240, 720]


def test_a_users_range_grows_and_a_fixed_length_is_kept():
    given = Space.model_validate({"params": {"num_leaves": {"low": 8, "high": 512}, "rounds": 200}})
    space = built_in_space("lightgbm").overridden(given)
    first = space.complete({})
    assert space.scaled(first, growth=100)["num_leaves"] == 310
    assert space.scaled(first, effort=3) == first


def test_the_learnt_configs_grow_with_a_large_table():
    lineup, shape = Lineup.of(validated({})), Shape((0, 0), 2)
    assert [lineup.first_configs("lightgbm", n, shape)[0]["num_leaves"] for n in (9000, 800_000)] == [31, 124]
