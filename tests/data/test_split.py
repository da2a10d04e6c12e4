import pickle

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from automl.data.split import Splitter
from automl.errors import UserError


def valid_sets(splitter, folds, shuffle=0):
    return [splitter.split(folds, shuffle, fold).valid for fold in range(folds)]


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(
    rows=st.lists(
        st.tuples(st.integers(0, 3), st.integers(0, 15), st.integers(0, 9)), min_size=4, max_size=60
    ),
    uses=st.tuples(st.booleans(), st.booleans(), st.booleans()),
    folds=st.integers(1, 5),
    seed=st.integers(0, 9),
)
def test_any_split_keeps_its_rules(rows, uses, folds, seed):
    classes, group, time = (
        array if used else None for array, used in zip(np.array(rows).T, uses, strict=True)
    )
    splitter = Splitter(len(rows), seed=seed, classes=classes, group=group, time=time)
    assume(splitter.max_folds >= max(folds, 1 if time is not None else 2))
    unions = []
    for shuffle in range(2):
        for fold in range(folds):
            split = splitter.split(folds, shuffle, fold)
            for side in (split.train, split.valid):
                assert len(side)
                assert (np.diff(side) > 0).all()
            assert not set(split.train) & set(split.valid)
            if group is not None:
                assert not set(group[split.train]) & set(group[split.valid])
            if time is None:
                assert len(split.train) + len(split.valid) == len(rows)
            else:
                assert time[split.train].max() < time[split.valid].min()
        unions.append(sorted(np.concatenate(valid_sets(splitter, folds, shuffle))))
        assert len(set(unions[-1])) == len(unions[-1])
    assert folds == 1 or unions[0] == unions[1]


@settings(max_examples=100, derandomize=True, deadline=None, database=None)
@given(st.lists(st.integers(1, 6), min_size=2, max_size=8), st.floats(0.05, 0.9), st.integers(0, 9))
def test_the_holdout_never_takes_the_last_row_of_a_class(sizes, share, seed):
    assume(max(sizes) > 1)
    classes = np.repeat(np.arange(len(sizes)), sizes)
    split = Splitter(len(classes), seed=seed, classes=classes).hold_out(share)
    assert set(classes[split.train]) == set(classes)


def test_folds_are_stratified_and_cover_every_row():
    classes = np.repeat([0, 1, 2], [500, 45, 5])
    folds = valid_sets(Splitter(550, classes=classes), 5)
    assert [np.bincount(classes[valid]).tolist() for valid in folds] == [[100, 9, 1]] * 5
    assert sorted(np.concatenate(folds)) == list(range(550))


def test_groups_are_dealt_evenly_by_class():
    group = np.repeat(np.arange(50), 4)
    classes = (group < 10).astype(int)
    for valid in valid_sets(Splitter(200, classes=classes, group=group), 5):
        assert np.bincount(classes[valid]).tolist() == [32, 8]


def test_splits_follow_the_seed_and_the_shuffle_and_survive_pickling():
    splitter = Splitter(100, seed=3)
    first = splitter.split(5, 1, 2).valid.tolist()
    assert pickle.loads(pickle.dumps(splitter)).split(5, 1, 2).valid.tolist() == first
    assert splitter.split(5, 2, 2).valid.tolist() != first
    assert Splitter(100, seed=4).split(5, 1, 2).valid.tolist() != first


@pytest.mark.parametrize(("n_rows", "n_valid"), [(1000, 200), (100_000, 10_000), (400_000, 20_000)])
def test_a_single_split_takes_a_smaller_share_of_a_big_table(n_rows, n_valid):
    assert len(Splitter(n_rows).split(1, 0, 0).valid) == n_valid


def test_windows_in_time_expand():
    splitter = Splitter(40, time=np.arange(40)[::-1] // 2)
    sizes = [
        (len(split.train), len(split.valid)) for split in (splitter.split(3, 0, fold) for fold in range(3))
    ]
    assert sizes == [(10, 10), (20, 10), (30, 10)]
    assert splitter.max_folds == 19


def test_too_many_folds_are_refused():
    with pytest.raises(UserError, match="at most 3 folds"):
        Splitter(9, group=np.arange(9) // 3).split(4, 0, 0)


def test_a_subsample_is_stratified_sorted_and_keeps_every_class():
    classes = np.repeat([0, 1, 2], [1800, 198, 2])
    splitter, index = Splitter(2000, classes=classes), np.arange(0, 2000, 2)
    subset = splitter.subsample(index, 100)
    assert np.bincount(classes[subset]).tolist() == [89, 10, 1]
    assert subset.tolist() == sorted(set(subset) & set(index)) == splitter.subsample(index, 100).tolist()
    assert splitter.subsample(index, 5000).tolist() == index.tolist()
