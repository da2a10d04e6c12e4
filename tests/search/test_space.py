import pytest

from automl.data.rows import Shape
from automl.models.registry import MODELS
from automl.search.ledger import Fit, Trial
from automl.search.proposals import Proposer
from automl.search.space import Space
from automl.search.space_files import built_in_space

CONDITIONAL = Space.model_validate(
    {
        "params": {
            "kind": ["plain", "binned"],
            "bins": {"low": 2, "high": 64, "log": True, "default": 8, "when": {"kind": ["binned"]}},
            "rate": {"low": "1e-3", "high": 1, "log": True, "default": 0.1},
        },
        "portfolio": [{}, {"kind": "binned", "bins": 500}, {"rate": 0.5, "tables": {"rows": [1000, None]}}],
    }
)


def search(space, loss, count):
    proposer, trials = Proposer("m", space, space.first_configs(100, Shape((0,), 2)), seed=0), []
    while len(trials) < count and (proposal := proposer.propose(trials, float("inf"), set())):
        folds = {0: Fit(loss=loss(proposal.params), seconds=1, length={})}
        trials.append(Trial(model="m", number=len(trials), state="complete", folds=folds, **vars(proposal)))
    return trials


@pytest.mark.parametrize("model", MODELS)
def test_built_in_portfolios_lie_inside_their_spaces(model):
    space = built_in_space(model)
    space.check_references()
    for entry in space.portfolio:
        assert entry.values.items() <= space.complete(entry.values).items()
    assert Space.model_validate_json(space.model_dump_json()) == space


@pytest.mark.parametrize("model", MODELS)
def test_any_sample_can_be_pinned_as_it_is(model):
    space = built_in_space(model)
    for trial in search(space, lambda params: 1.0, 8):
        assert space.pinned(trial.params).complete({}) == trial.params


def test_the_portfolio_comes_first_clipped_and_chosen_by_the_table():
    first, second, third = search(CONDITIONAL, lambda params: 1.0, 3)
    assert first.params == {"kind": "plain", "rate": 0.1}
    assert second.params == {"kind": "binned", "bins": 64, "rate": 0.1}
    assert third.portfolio_entry is None


def test_tpe_homes_in_and_respects_conditions():
    trials = search(CONDITIONAL, lambda params: abs(params["rate"] - 0.01) + (params["kind"] == "plain"), 50)
    assert all(("bins" in trial.params) == (trial.params["kind"] == "binned") for trial in trials)
    assert sum(trial.loss < 0.02 for trial in trials[25:]) > 12


def test_a_small_space_is_used_up_without_repeats():
    trials = search(Space.model_validate({"params": {"depth": [1, 2, 3]}}), lambda params: 1.0, 10)
    assert sorted(trial.params["depth"] for trial in trials) == [1, 2, 3]
