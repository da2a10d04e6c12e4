import math

from automl.search.ledger import Fit, Trial
from automl.search.pruning import checkpoint_limits, is_behind_after_fold, reported_losses


def trial(*losses, curve=()):
    folds = {fold: Fit(loss=loss, seconds=1, length={}) for fold, loss in enumerate(losses)}
    return Trial(model="m", number=0, params={}, folds=folds, curve=list(curve))


def test_an_easy_first_fold_does_not_shelter_a_trial():
    best = [trial(0.1, 0.3, 0.35, 0.4), trial(0.25, 0.3, 0.35, 0.4)]
    assert not is_behind_after_fold(trial(0.2), best)
    assert is_behind_after_fold(trial(0.2, 0.6), best)


def test_nothing_is_pruned_against_a_single_rival():
    assert not is_behind_after_fold(trial(9.0), [trial(0.1, 0.1)])


def test_a_checkpoint_admits_whatever_any_of_the_best_did_there():
    best = [trial(0.1, curve=[0.9, 0.4, 0.2]), trial(0.2, curve=[0.5, 0.3])]
    assert checkpoint_limits(best) == (0.9, 0.4, math.inf)


def test_running_means_follow_the_checkpoints_on_one_axis():
    assert reported_losses(trial(0.25, 0.75, curve=[0.9])) == {0: 0.9, 3: 0.25, 4: 0.5}
