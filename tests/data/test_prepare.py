import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from automl.errors import UserError
from tests.data.tables import customers, noise, prepared, said, two_classes, warned, with_target


def all_splits(dataset, folds):
    return [dataset.splitter.split(folds, shuffle, fold) for shuffle in (0, 1) for fold in range(folds)]


def test_test_rows_shape_nothing():
    table = customers(100).assign(place=np.arange(100) + 0.5)
    dataset = prepared(table, holdout=0.2)
    is_test = np.isin(table["place"], dataset.test.x[:, -1])
    assert is_test.sum() == 20
    table.loc[is_test, ["amount", "city", "review"]] = [1e12, "Oslo", "quite other words"]
    changed = prepared(table, holdout=0.2)
    assert changed.schema.to_state()[0] == dataset.schema.to_state()[0]
    np.testing.assert_array_equal(changed.train.x, dataset.train.x)


def test_the_frame_is_left_as_it_was():
    table = customers()
    prepared(table, holdout=0.2, missing="0", duplicates="group").schema.encode(table)
    pd.testing.assert_frame_equal(table, customers())


def test_groups_stay_whole_and_are_no_feature():
    machine = np.repeat(np.arange(40), 5)
    columns = {
        "machine": [f"m{number}" for number in machine],
        "a": machine + 0.5,
        "y": two_classes(40)[machine],
    }
    dataset = prepared(columns, group="machine", holdout=0.2)
    assert dataset.schema.inputs == ("a",)
    a = dataset.train.x[:, 0]
    assert len(dataset.test) == 40
    assert not set(a) & set(dataset.test.x[:, 0])
    for split in all_splits(dataset, 5) + all_splits(dataset, 1):
        assert not set(a[split.train]) & set(a[split.valid])


def test_no_row_learns_from_a_later_one():
    day = np.random.default_rng(0).permutation(np.repeat(np.arange(50), 4))
    when = (pd.Timestamp("2024-01-01") + pd.to_timedelta(day, "D")).strftime("%d/%m/%Y")
    dataset = prepared({"a": day + 0.5, "when": when, "y": noise(200)}, time_column="when", holdout=0.2)
    a = dataset.train.x[:, 0]
    assert (a.max(), dataset.test.x[:, 0].min()) == (39.5, 40.5)
    assert dataset.train.time.tolist() == (a - 0.5).tolist()
    for split in all_splits(dataset, 4):
        assert a[split.train].max() < a[split.valid].min()


def test_the_users_folds_are_used_as_given():
    fold = np.array([30, 10, 20] * 10)
    dataset = prepared(with_target(noise(30)) | {"fold": fold}, fold_column="fold", holdout=0.2)
    assert (dataset.splitter.fixed_folds, dataset.schema.inputs, dataset.test) == (3, ("a",), None)
    assert "No holdout" in said(dataset)
    assert [set(fold[split.valid]) for split in all_splits(dataset, 3)] == [{10}, {20}, {30}] * 2


def test_weights_have_mean_one_and_zero_weights_drop_their_rows():
    dataset = prepared({"a": noise(6), "w": [0, 1, 1, 2, 2, 4], "y": list("cabab" + "a")}, weight="w")
    assert dataset.train.weight.tolist() == [0.5, 0.5, 1, 1, 2]
    assert (dataset.schema.inputs, dataset.target.classes.tolist()) == (("a",), ["a", "b"])
    assert "1 row of weight zero" in said(dataset)


@pytest.mark.parametrize(
    ("cells", "settings", "cause"),
    [
        ([1, 1, -1, 1, 1, 1], {"weight": "b"}, "row 3 has '-1'"),
        ([1, None, 1, 1, 1, 1], {"weight": "b"}, "row 2 has nothing"),
        ([0] * 6, {"weight": "b"}, "weights are zero"),
        (["p", None] * 3, {"group": "b"}, "--group 'b' needs a value"),
        (["p"] * 6, {"group": "b"}, "Too few groups"),
        (["p", "q"] * 3, {"group": "b", "folds": 3}, "at most 2"),
        (["soon"] * 6, {"time_column": "b"}, "needs a date or a number"),
        ([7] * 6, {"time_column": "b"}, "share one time"),
        ([7] * 6, {"fold_column": "b"}, "has 1 value"),
        ([1, 2] * 3, {"fold_column": "b", "folds": 3}, "gives 2 folds"),
        ([1, 2] * 3, {"fold_column": "b", "group": "c"}, "parts row"),
        ([1, 2] * 3, {"group": "y"}, "cannot also decide"),
        ([1, 2] * 3, {"drop": "a,b,c"}, "No column is left"),
        ([1, 2] * 3, {"target": "yy"}, "Did you mean 'y'"),
        ([1, 2] * 3, {"target": None}, "--target"),
    ],
)
def test_a_misused_column_is_an_error_that_names_the_cause(cells, settings, cause):
    with pytest.raises(UserError, match=cause):
        prepared(with_target(noise(6)) | {"b": cells, "c": [1, 1, 2, 2, 3, 3]}, **settings)


def test_repeated_rows_are_counted_and_can_stay_in_one_fold():
    columns = {"id": np.arange(120), "a": np.tile(noise(40), 3), "y": np.tile(two_classes(40), 3)}
    assert "Repeated rows: 80" in warned(prepared(columns, holdout=0.2))
    dataset = prepared(columns, holdout=0.2, duplicates="group")
    a = dataset.train.x[:, 0]
    assert not set(a) & set(dataset.test.x[:, 0])
    for split in all_splits(dataset, 4):
        assert not set(a[split.train]) & set(a[split.valid])


def test_a_repeated_row_joins_its_two_groups():
    columns = with_target([1.5, 2.5, 2.5, 3.5, 4.5, 5.5]) | {"g": [1, 1, 2, 2, 3, 3]}
    assert prepared(columns, group="g", duplicates="group").train.group.tolist() == [0, 0, 0, 0, 1, 1]


def test_a_test_file_replaces_the_holdout_and_is_read_like_any_prediction():
    columns = {"a": noise(8), "w": 1, "g": list("ppqqrrss"), "y": [1, 0] * 4}
    test = pd.DataFrame({"y": ["0", "1.0", None], "A": ["2,5", "3", "4"], "w": [1, 3, 1], "g": list("stu")})
    dataset = prepared(columns, test_frame=test, holdout=0.2, weight="w", group="g")
    assert len(dataset.train) == 8
    assert (dataset.test.x.tolist(), dataset.test.y.tolist()) == ([[2.5], [3]], [0, 1])
    assert dataset.test.weight.tolist() == [0.5, 1.5]
    assert "shares 1 group" in warned(dataset)
    with pytest.raises(UserError, match="class that no training row has, such as 'maybe'"):
        prepared(columns, test_frame=test.assign(y="maybe"))


@pytest.mark.parametrize("cells", [noise(10), np.ones(10), np.arange(30)])
def test_an_estimator_makes_do_with_one_poor_column(cells):
    dataset = prepared({"x0": cells}, y=two_classes(len(cells)), classify=True)
    assert dataset.train.x.shape == (len(cells), 1)
    assert not np.isnan(dataset.train.y).any()


def test_a_column_that_gives_the_target_away_is_named():
    returned = (noise(300) > 1).astype(int)
    columns = {
        "refund_amount": np.where(returned, 50 + noise(300, 1), np.nan),
        "status": np.where(returned, "refunded", "kept"),
        "useful": 2 * returned + noise(300, 2),
        "y": returned,
    }
    assert "leak: 'refund_amount', 'status' each gives" in warned(prepared(columns))
    assert "--drop" in warned(prepared(columns))
    assert not prepared(columns, drop="refund_amount,status").warnings


def test_a_copy_of_a_numeric_target_is_named_but_a_strong_feature_is_not():
    y = noise(9000)
    dataset = prepared({"copy": np.exp(y), "strong": y + 0.2 * noise(9000, 1), "y": y})
    assert "leak: 'copy' alone" in warned(dataset)


@pytest.mark.parametrize(("n_rows", "decimals"), [(200, 2), (10_000, 0)])
def test_gaps_filled_with_each_classs_mean_are_named(n_rows, decimals):
    y = two_classes(n_rows)
    months = pd.Series((20 + y + 3 * noise(n_rows)).round(decimals)).mask(noise(n_rows, 1) > 1)
    leaky = months.fillna(months.groupby(y).transform("mean"))
    assert "gaps in 'months'" in warned(prepared({"months": leaky, "b": noise(n_rows, 2), "y": y}))
    assert not prepared({"months": months.fillna(months.mean()), "b": noise(n_rows, 2), "y": y}).warnings


def test_noise_draws_no_warning():
    random = np.random.default_rng(0)
    columns = {f"n{number}": random.normal(size=200).round(number % 3) for number in range(300)}
    assert not prepared(columns | with_target(random.integers(0, 100, 200).astype(str))).warnings


def test_a_code_for_missing_draws_a_warning_that_names_the_flag():
    columns = {
        "a": np.where(noise(200, 1) > 1, 9999, noise(200)),
        "y": np.where(noise(200, 2) > 1, -200, noise(200, 3)),
    }
    columns["b"] = noise(200, 4)
    warnings = prepared(columns).warnings
    assert "target 'y' is -200" in warnings[0]
    assert "--missing=-200" in warnings[0]
    assert "--missing=9999" in warnings[1]
    assert not prepared(columns, missing="-200,9999").warnings


def test_workers_need_no_pandas_and_preparing_needs_no_scipy():
    script = (
        "import sys, automl.data.split; assert 'pandas' not in sys.modules; "
        "import automl.data.read, automl.data.prepare; assert not {'scipy', 'sklearn'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
