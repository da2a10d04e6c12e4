import json

import numpy as np
import pandas as pd
import pytest

from automl.data.target import Target
from automl.errors import UserError
from tests.data.tables import noise, prepared, prepared_file, said, warned, written


def from_column(labels, **settings):
    return prepared({"a": noise(len(labels)), "y": labels}, **settings)


def from_estimator(labels, classify=True, **settings):
    return prepared({"a": noise(len(labels))}, y=labels, classify=classify, **settings)


def from_file(folder, labels, **settings):
    rows = "".join(f"{value};{label}\n" for value, label in zip(noise(len(labels)), labels, strict=True))
    return prepared_file(written(folder, "a;y\n" + rows), **settings)


@pytest.mark.parametrize("source", [from_column, from_estimator])
@pytest.mark.parametrize(
    "pair", [(True, False), (1, -1), (5.0, 2.0), ("2", "1"), ("dog", "cat"), (2**60 + 1, 2**60)]
)
def test_labels_come_back_with_their_value_and_type(source, pair):
    labels = list(pair) * 3
    dataset = source(labels)
    target = Target.from_state(json.loads(json.dumps(dataset.target.to_state())))
    decoded = target.decode(dataset.train.y).tolist()
    assert decoded == labels
    assert type(decoded[0]) is type(pair[0])
    assert target.classes.tolist() == sorted(pair)
    assert target.encode(pd.Series(labels)).tolist() == dataset.train.y.tolist()
    assert target.encode(pd.Series([f" {label}".upper() for label in labels])).tolist() == [1, 0] * 3


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        (["10", "2"], [2, 10]),
        (["2.0", "5.0"], [2.0, 5.0]),
        (["007", "07"], ["007", "07"]),
        (["TRUE", "FALSE"], ["FALSE", "TRUE"]),
        (["Yes", " yes", "Yes ", "No"], ["No", "Yes"]),
        (["1", "NA", "0"], [0, 1]),
    ],
)
def test_labels_of_a_text_file_come_back_as_written(labels, classes, tmp_path):
    assert repr(from_file(tmp_path, labels * 3).target.classes.tolist()) == repr(classes)


def test_an_estimator_takes_labels_literally():
    labels = ["Yes", "yes", "yes ", "?"]
    assert from_estimator(labels * 2).target.classes.tolist() == sorted(labels)


@pytest.mark.parametrize("source", [from_column, from_estimator])
def test_an_unused_level_is_no_class(source):
    labels = pd.Categorical(["2", "1"] * 3, categories=["3", "2", "1"])
    assert source(labels).target.classes.tolist() == ["1", "2"]


@pytest.mark.parametrize(
    ("labels", "task"),
    [
        (np.arange(150) * 137 + 9000, "regression"),
        ([1.0, 2.0, 3.0] * 10, "multiclass"),
        ([0.5, 1.5, 2.5] * 10, "regression"),
        (list(range(26)) * 10, "multiclass"),
        (list(range(0, 101, 10)) * 10, "regression"),
        ([3, 14, 15, 92, 65], "regression"),
        ([0.5, 1.5] * 10, "binary"),
    ],
)
def test_the_task_is_guessed_with_its_reason(labels, task):
    dataset = from_column(labels)
    assert dataset.target.task == task
    assert ", as it " in dataset.notes[1]
    assert "--task" in dataset.notes[1]


def test_a_guess_can_be_overridden_and_an_estimator_never_switches():
    assert from_column([1, 2, 3] * 4, task="regression").train.y[:3].tolist() == [1.0, 2.0, 3.0]
    assert from_estimator([0, 1] * 4, classify=False, task="regression").target.task == "regression"
    assert from_estimator(np.arange(40) * 7).target.task == "multiclass"
    with pytest.raises(UserError, match="continuous"):
        from_estimator(noise(40))
    with pytest.raises(UserError, match="needs two classes"):
        from_column([1, 2, 3] * 4, task="binary")


@pytest.mark.parametrize("n_rows", [12, 300])
def test_one_censored_measurement_is_an_error_that_names_it(n_rows, tmp_path):
    labels = [*(3 + noise(n_rows)).round(2), "<0.5"]
    with pytest.raises(UserError, match=rf"'<0\.5' in row {n_rows + 1}"):
        from_file(tmp_path, labels)
    assert len(from_file(tmp_path, labels, missing="<0.5").train) == n_rows


def test_rows_without_a_target_are_dropped_and_counted_but_an_estimator_raises():
    y = 500 + noise(100)
    y[:10], y[10] = np.nan, np.inf
    dataset = from_column(y)
    assert dataset.train.y.tolist() == y[11:].tolist()
    assert "Dropped 11 rows" in said(dataset)
    assert from_column(["cat", None, "dog", ""] * 3).target.classes.tolist() == ["cat", "dog"]
    for bad in (y[:10].tolist() + [1.0] * 9, y[10:]):
        with pytest.raises(UserError, match="y contains"):
            from_estimator(bad, classify=False, task="regression")
        with pytest.raises(UserError, match="y contains"):
            from_estimator(bad)


@pytest.mark.parametrize("seed", range(5))
def test_rare_classes_stay_in_every_training_set_and_draw_a_warning(seed):
    dataset = from_column(np.repeat(list("abcd"), [60, 60, 3, 1]), holdout=0.2, seed=seed)
    assert "Rare classes" in warned(dataset)
    assert "'c', 'd'" in warned(dataset)
    for folds in (1, 5):
        for fold in range(folds):
            assert set(dataset.train.y[dataset.splitter.split(folds, 0, fold).train]) == {0, 1, 2, 3}


@pytest.mark.parametrize(
    ("labels", "positive", "expected"),
    [
        (["defect"] + ["ok"] * 9, None, "defect"),
        (["defect"] + ["ok"] * 9, "OK", "ok"),
        ([0] + [1] * 9, None, 1),
        (["No"] + ["Yes"] * 9, None, "Yes"),
        ([-1.0] + [1.0] * 9, None, 1.0),
        ([0, 1] * 5, 0, 0),
        ([0, 1] * 5, "0", 0),
        ([0.0, 1.0] * 5, "0", 0.0),
        ([True, False] * 5, False, False),
        ([True, False] * 5, "false", False),
        (["No", "Yes"] * 5, False, "No"),
    ],
)
def test_the_positive_class_is_printed_and_can_be_set(labels, positive, expected):
    dataset = from_column(labels, positive=positive)
    assert dataset.target.classes[dataset.target.positive] == expected
    assert f"Positive class: '{expected}'" in said(dataset)


def test_an_impossible_positive_class_is_an_error():
    with pytest.raises(UserError, match="Choose from 'cat', 'dog'"):
        from_column(["cat", "dog"] * 3, positive="cow")
    with pytest.raises(UserError, match="needs two classes"):
        from_column([1, 2, 3] * 3, positive=1)


def test_encoding_an_unknown_label_names_it():
    with pytest.raises(UserError, match="'cow' in row 2"):
        from_column(["cat", "dog"] * 3).target.encode(pd.Series(["cat", "cow"]))


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        (["cat"] * 9, "constant"),
        ([1.5] * 9, "constant"),
        ([None] * 9, "filled in 0 rows"),
        ([0, 1, 0], "at least 4"),
        ([f"name {number}" for number in range(50)], "50 different texts"),
        (pd.date_range("2024-01-01", periods=9), "holds dates"),
    ],
)
def test_a_target_with_nothing_to_learn_is_an_error(labels, cause):
    with pytest.raises(UserError, match=cause):
        from_column(labels)
