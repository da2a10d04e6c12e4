import datetime
import json
import os
import subprocess
import sys
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from automl.data.columns import TextColumn
from automl.data.dates import Moments
from automl.data.numbers import Numerals
from automl.data.schema import DataWarning, Schema
from automl.errors import UserError
from tests.data.tables import (
    customers,
    encoded_file,
    noise,
    prepared,
    prepared_file,
    said,
    two_classes,
    warned,
    with_target,
    written,
)

quickly = settings(max_examples=60, derandomize=True, deadline=None, database=None)


def kinds(dataset):
    return {column.name: column.kind for column in dataset.schema.columns}


def encoded(schema, cells):
    return schema.encode(pd.DataFrame({"a": cells}))[:, 0].tolist()


def column_file(folder, cells):
    return written(folder, pd.DataFrame(with_target(cells)).to_csv(index=False))


def test_words_like_na_are_values_among_text_and_gaps_among_numbers(tmp_path):
    text = "region,size,y\nNA,1,None\nEU,NA,Mild\nAS,3,Severe\n,4,None\n"
    dataset = prepared_file(written(tmp_path, text))
    assert dataset.target.classes.tolist() == ["Mild", "None", "Severe"]
    np.testing.assert_array_equal(dataset.train.x, [[2, 1], [1, np.nan], [0, 3], [np.nan, 4]])


def test_leading_zeros_tell_categories_apart_at_prediction_too(tmp_path):
    dataset = prepared_file(column_file(tmp_path, ["007", "07", "7", "X7"] * 3))
    assert dataset.schema.cardinalities == (4,)
    assert encoded_file(written(tmp_path, "a\n007\n"), dataset.schema).tolist() == [[0]]
    assert prepared_file(column_file(tmp_path, ["007", "07", "7"] * 3)).schema.cardinalities == (3,)


def test_one_stray_token_leaves_prices_numeric_and_is_reported(tmp_path):
    prices = [f"{price:.2f}" for price in 50 + noise(300)]
    dataset = prepared_file(column_file(tmp_path, [*prices, "?", "call us"]))
    assert dataset.train.x[:300, 0].tolist() == np.float32(prices).tolist()
    assert np.isnan(dataset.train.x[300:]).all()
    for seed in range(8):  # wherever the holdout puts them
        dataset = prepared(with_target([*prices, "?", "call us"]), holdout=0.5, seed=seed)
        assert "'call us' in row 302" in warned(dataset)
        assert "Read '?' as missing: 1 cell of 'a'" in said(dataset)


def test_a_late_letter_makes_the_whole_column_categories(tmp_path):
    assert prepared_file(column_file(tmp_path, ["5", "6"] * 5000 + ["A1"])).schema.cardinalities == (3,)
    assert prepared(with_target([5, "5", 5.0, "A1", 6, "6"])).train.x[:, 0].tolist() == [0, 0, 0, 2, 1, 1]


def test_awkward_names_are_kept():
    names = ["mass [g]", "a:b", "a,b", "größe", "x.y", 0]
    columns = {name: noise(20, seed) for seed, name in enumerate(names)} | {"y": two_classes(20)}
    assert prepared(columns).schema.sources == tuple(map(str, names))
    assert prepared(columns, drop="a,b,x.y").schema.sources == ("mass [g]", "a:b", "größe", "0")


@pytest.mark.parametrize(
    ("plain", "dtypes"),
    [
        ([3, None, 1, 2], ["Int64", "Float32", "int8[pyarrow]", "Sparse[float]", "float16", object]),
        ([True, None, False, True], ["boolean", "bool[pyarrow]", "category"]),
        (["oak", None, "elm", "ash"], ["string", "string[pyarrow]", "category", object]),
    ],
)
def test_extension_types_encode_like_plain_ones(plain, dtypes):
    expected = prepared(with_target(plain)).train.x
    assert np.isnan(expected[:, 0]).tolist() == [False, True, False, False]
    for dtype in dtypes:
        np.testing.assert_array_equal(prepared(with_target(pd.Series(plain, dtype=dtype))).train.x, expected)


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        ([Decimal("1.230"), Decimal("2.500"), None, Decimal(4)], "number"),
        (pd.to_timedelta([1, 2, None, 4], unit="h"), "number"),
        ([datetime.date(2024, 1, day) for day in (1, 2, 3, 4)], "date"),
        ([datetime.time(hour) for hour in (1, 2, 3, 4)], "date"),
        (pd.period_range("2024-01", periods=4, freq="M"), "date"),
        (pd.date_range("2024-01-01", periods=4, tz="Europe/Oslo"), "date"),
        (pd.cut([1, 2, 8, 9], 2), "category"),
        ([b"oak", b"\xff", b"oak", None], "category"),
        ([[1], [2], {"a": 1}, None], "category"),
        (["Yes", "no", "NA", "TRUE"], "boolean"),
        (["yes", "no", "none", "yes"], "category"),
        (["m", "f", "f", "m"], "category"),
        (["1", "2", "3+", "2"], "category"),
        (["1.2.10", "1.2.11", "2.0.10", "1.2.10"], "category"),
        (["12 kg", "7.5 kg", "3kg", None], "number"),
        (["500", "2k", "3k", "70"], "category"),
        (["$5", "€5", "$7", "€9"], "category"),
        (["1540", "2210", "1540", "2210"], "category"),
        ([2**60, 2**60 + 1, 2**60, 2**60 + 1], "category"),
    ],
)
def test_no_column_is_ignored_for_its_type(cells, kind):
    dataset = prepared(with_target(cells))
    assert kinds(dataset) == {"a": kind}
    assert len(np.unique(dataset.train.x, axis=0)) > 1


def test_columns_are_matched_by_name():
    table = pd.DataFrame({"a": noise(9), "b": noise(9, 1), "c": noise(9, 2), "y": two_classes(9)})
    dataset = prepared(table)
    for other in (table[["c", "a", "b"]], table.assign(note="hi"), table.rename(columns={"a": " A"})):
        np.testing.assert_array_equal(dataset.schema.encode(other), dataset.train.x)
    with pytest.raises(UserError, match="needs the column 'c'"):
        dataset.schema.encode(table[["a", "b"]])


def test_category_codes_are_fixed_at_fit():
    schema = prepared(with_target(["oak", "ash", "elm", "oak"])).schema
    assert encoded(schema, ["oak"]) == [2]
    assert encoded(schema, pd.Categorical(["ash", "oak"], ["oak", "elm", "ash"])) == [0, 2]
    with pytest.warns(DataWarning, match="2 cells of 'a' with an unseen category, such as 'birch' in row 1"):
        np.testing.assert_array_equal(encoded(schema, ["birch", "elm", "birch"]), [np.nan, 1, np.nan])


def test_a_category_survives_a_drift_of_type():
    schema = prepared(with_target([1, 2, 3, 10**15]), categorical="a").schema
    for cells in ([1, 10**15], [1.0, 1e15], ["1", str(10**15)], [" 1.0", "1000000000000000,0"]):
        assert encoded(schema, cells) == [0, 1]
    np.testing.assert_array_equal(encoded(schema, [2.0, np.nan]), [2, np.nan])


def test_whole_numbers_may_arrive_with_fractions_and_gaps():
    schema = prepared(with_target([1, 2, 3, 1])).schema
    np.testing.assert_array_equal(encoded(schema, ["2.5", "", None]), [2.5, np.nan, np.nan])
    assert encoded(schema, ["2,125"]) == [2.125]
    assert np.isnan(encoded(schema, [None])).all()
    with pytest.warns(DataWarning, match="'inf' in row 2"):
        np.testing.assert_array_equal(encoded(schema, [1, np.inf]), [1, np.nan])


def test_a_number_in_another_unit_is_not_taken_for_the_same():
    schema = prepared(with_target(["12 kg", "7 kg", "3 kg", "4 kg"])).schema
    with pytest.warns(DataWarning, match="'5 lb'"):
        np.testing.assert_array_equal(encoded(schema, ["5 KG", "5", "5 lb"]), [5, 5, np.nan])


def test_letter_case_is_ignored_unless_it_carries_meaning():
    cells = ["Oak", "oak", "OAK ", "elm"]
    assert prepared(with_target(cells)).schema.cardinalities == (2,)
    assert prepared(with_target(cells), categorical="a").schema.cardinalities == (4,)
    assert prepared(with_target(list("abcdefghijABCDEFGHIJ") * 3)).schema.cardinalities == (20,)


def test_an_ambiguous_comma_is_settled_by_evidence_or_refused(tmp_path):
    cells = ["1,234", "2,500", "7,125", "9,000"]
    with pytest.raises(UserError, match=r"'1,234'.*--decimal"):
        prepared(with_target(cells))
    assert prepared(with_target(cells), decimal=",").train.x[1, 0] == 2.5
    assert prepared(with_target(cells), decimal=".").train.x[1, 0] == 2500
    assert prepared(with_target(cells) | {"b": ["0,5", "1,5", "2", "3"]}).train.x[1, 0] == 2.5
    assert prepared(with_target([*cells, "567"])).train.x[1, 0] == 2500


def test_one_row_is_read_in_its_own_files_style(tmp_path):
    text = "small;large;y\n1,5;1.200,5;p\n2,125;900;q\n3;2.000;p\n4;3.500,25;q\n"
    schema = prepared_file(written(tmp_path, text), decimal=",").schema
    assert encoded_file(written(tmp_path, "small,large\n2.125,1500\n"), schema).tolist() == [[2.125, 1500]]
    assert encoded_file(written(tmp_path, "small,large\n2.5,1.125\n"), schema).tolist() == [[2.5, 1.125]]
    assert encoded_file(written(tmp_path, "small;large\n2;1.125\n"), schema).tolist() == [[2, 1125]]


def test_an_ambiguous_date_is_refused_and_then_follows_the_training_order():
    cells = ["01/02/2024", "03/04/2024", "05/06/2024", "07/08/2024"]
    with pytest.raises(UserError, match=r"'01/02/2024'.*--date-order"):
        prepared(with_target(cells))
    for order, meant in (("dmy", "2024-02-01"), ("mdy", "2024-01-02")):
        schema = prepared(with_target(cells), date_order=order).schema
        assert (
            encoded(schema, cells[:1]) == encoded(schema, [meant]) == encoded(schema, [pd.Timestamp(meant)])
        )


def test_a_date_becomes_its_calendar_parts():
    schema = prepared(with_target(pd.date_range("2024-01-01", periods=9, freq="1000h"))).schema
    for cell in ("2024-02-29 18:30", "2024-02-29T20:30:00+02:00", "29 Feb 2024 6:30 PM", 45351 + 37 / 48):
        assert schema.encode(pd.DataFrame({"a": [cell]}))[0, 1:].tolist() == [2, 60, 29, 3, 18.5]
    with pytest.warns(DataWarning, match="no date"):
        assert np.isnan(encoded(schema, ["2023-02-29"])).all()


@pytest.mark.parametrize(
    "cells",
    [
        1.7e9 + np.arange(10),
        np.append(1e12 + np.arange(9) / 4, 0),
        1e300 * np.arange(10),
        1e-300 * np.arange(10),
        pd.date_range("2024-05-01", periods=10, freq="s"),
    ],
)
def test_float32_keeps_close_or_extreme_values_apart(cells):
    x = prepared(with_target(cells)).train.x
    assert np.isfinite(x).all()
    assert len(np.unique(x[:, 0])) == 10


@pytest.mark.parametrize("n_filler", [5, 12])
def test_text_is_reduced_to_columns_that_carry_its_words(n_filler):
    random = np.random.default_rng(0)
    y = two_classes(600)
    moods, filler = (["awful", "late", "rude"], ["great", "kind", "quick"]), [f"word{n}" for n in range(200)]
    texts = [" ".join([*random.choice(moods[label], 2), *random.choice(filler, n_filler)]) for label in y]
    dataset = prepared({"review": texts, "y": y}, holdout=0.3)
    assert 10 < len(dataset.schema.sources) < 60
    weights = np.linalg.lstsq(dataset.train.x, dataset.train.y - 0.5)[0]
    assert np.mean((dataset.test.x @ weights > 0) == dataset.test.y) > 0.95


def guests(n_rows):
    return [f"{['Dr.', 'Ms', 'MS.'][n % 3]} Name{n}, Family{n // 2}" for n in range(n_rows)]


def test_short_texts_of_a_small_table_become_flags_for_their_common_words():
    dataset = prepared(with_target(guests(300)))
    assert any("common words of 'a'" in note for note in dataset.notes)
    schema = reloaded(dataset.schema)
    new = pd.DataFrame({"a": ["dr Who", "Ms. Dr", "Nobody", "...", None]})
    expected = [[0, 1, 6], [1, 1, 6], [0, 0, 6], [0, 0, 3], [np.nan] * 3]
    np.testing.assert_array_equal(schema.encode(new), expected)
    np.testing.assert_array_equal(schema.encode(new[-1:]), expected[-1:])


@pytest.mark.parametrize(
    "texts", [guests(400) + guests(100), [f"a{n % 60} b{n % 7} c{n}" for n in range(600)]]
)
def test_short_texts_keep_their_components_if_they_repeat_or_share_many_words(texts):
    assert isinstance(prepared(with_target(texts)).schema.columns[0], TextColumn)


def test_short_texts_without_common_words_keep_their_length():
    dataset = prepared(with_target([f"Name{n} Family{n}" for n in range(40)]))
    assert dataset.schema.encode(pd.DataFrame({"a": ["Jo Li"]})).tolist() == [[5]]


@pytest.mark.parametrize(("n_rows", "told", "width"), [(300, {"text": "a"}, 16), (2100, {}, 49)])
def test_short_texts_get_components_if_they_are_many_or_the_user_says(n_rows, told, width):
    assert prepared(with_target(guests(n_rows)), **told).train.x.shape[1] == width


def test_identifiers_and_constants_are_left_out_and_named():
    n_rows = 60
    columns = {
        "line": np.arange(1, n_rows + 1),
        "customerId": np.random.default_rng(0).choice(10**6, n_rows, replace=False),
        "key": [f"7590-VH{number}" for number in range(n_rows)],
        "year": np.arange(1960, 1960 + n_rows),
        "paid": np.random.default_rng(1).choice(10**6, n_rows, replace=False),
        "same": 1,
        "flag": [1, None] * 30,
        "y": np.sort(two_classes(n_rows)),
    }
    dataset = prepared(columns, holdout=0.2)
    assert dataset.schema.inputs == ("year", "paid", "flag")
    assert "identifiers: 'line', 'customerId', 'key'. To use one, pass --keep" in said(dataset)
    assert "constant: 'same'" in said(dataset)
    assert prepared(columns, keep="line,key").schema.inputs == ("line", "key", "year", "paid", "flag")


def test_every_guess_can_be_overridden():
    columns = {"a": ["01", "02"] * 2, "b": [1, 2, 3, 4], "c": [20240101, 20240301] * 2, "d": ["p q", "r"] * 2}
    dataset = prepared(columns | {"y": two_classes(4)}, numeric="a", categorical="b", dates="c", text="d")
    assert kinds(dataset) == {"a": "number", "b": "category", "c": "date", "d": "text"}
    with pytest.raises(UserError, match="'a' holds no number: row 1 has 'oak'"):
        prepared(with_target(["oak", "elm"] * 2), numeric="a")
    with pytest.raises(UserError, match="both --numeric and --categorical"):
        prepared(with_target([1, 2] * 2), numeric="a", categorical="a")


def test_columns_without_names_are_overridden_by_position():
    dataset = prepared(np.arange(8).reshape(4, 2), y=two_classes(4), classify=True, categorical=[1])
    assert kinds(dataset) == {"x0": "number", "x1": "category"}


def test_the_users_missing_values_hold_in_any_spelling():
    dataset = prepared(
        with_target([-200, 1, 2, 3]) | {"b": ["oak", "Unknown", "elm", "-200,0"]}, missing="-200,unknown"
    )
    assert np.isnan(dataset.train.x).tolist() == [[True, False], [False, True], [False, False], [False, True]]
    assert np.isnan(dataset.schema.encode(pd.DataFrame({"a": ["-200,0"], "b": ["unknown"]}))).all()


def test_codes_depend_on_neither_row_order_nor_target():
    table = customers()
    schema = prepared(table).schema
    shuffled = prepared(table.sample(frac=1, random_state=1).assign(y=noise(len(table)))).schema
    np.testing.assert_array_equal(shuffled.encode(table), schema.encode(table))


def test_codes_do_not_depend_on_the_hash_seed():
    script = (
        "from tests.data.tables import *; print(prepared(customers(), holdout=0.2).train.x.tobytes().hex())"
    )
    environment = os.environ | {"PYTHONHASHSEED": "123", "PYTHONPATH": os.pathsep.join(sys.path)}
    printed = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    assert printed.strip() == prepared(customers(), holdout=0.2).train.x.tobytes().hex()


def reloaded(schema):
    info, arrays = schema.to_state()
    assert all(array.dtype.kind in "iuf" for array in arrays.values())
    return Schema.from_state(json.loads(json.dumps(info, allow_nan=False)), arrays)


def test_a_reloaded_schema_encodes_each_row_alone_as_in_a_batch():
    table = customers()
    dataset = prepared(table)
    schema = reloaded(dataset.schema)
    alone = np.concatenate([schema.encode(table[row : row + 1]) for row in range(len(table))])
    np.testing.assert_array_equal(alone, dataset.train.x)
    assert dataset.train.x.dtype == np.float32
    assert dataset.train.x.flags.c_contiguous


CELLS = (
    st.floats(),
    st.integers(),
    st.booleans(),
    st.text(max_size=8),
    st.datetimes(),
    st.text("019.,- e%", max_size=5),
)


@pytest.mark.filterwarnings("ignore::automl.data.schema.DataWarning")
@settings(quickly, max_examples=200)
@given(
    st.one_of([st.lists(st.none() | cell, min_size=4, max_size=25) for cell in (*CELLS, st.one_of(CELLS))])
)
def test_any_column_is_replayed_exactly_after_a_reload(cells):
    columns = with_target(cells) | {"b": noise(len(cells))}
    dataset = prepared(columns, decimal=".", date_order="dmy")
    x = dataset.train.x
    np.testing.assert_array_equal(reloaded(dataset.schema).encode(pd.DataFrame(columns)), x)
    assert not np.isinf(x).any()
    for place in dataset.shape.categorical:
        assert set(x[~np.isnan(x[:, place]), place]) == set(range(dataset.schema.cardinalities[place]))


@quickly
@given(st.integers(-(10**12), 10**12), st.sampled_from([",.", ".,", " ,", "'."]))
def test_any_amount_is_read_in_any_style(cents, marks):
    text = f"{cents / 100:,.2f}".translate(str.maketrans(",.", marks))
    numerals = Numerals(pa.array([text]))
    assert numerals.read(numerals.evident_mark).tolist() == [cents / 100]


@quickly
@given(
    st.datetimes(datetime.datetime(1969, 1, 1), datetime.datetime(2068, 1, 1)),
    st.sampled_from(
        ["%Y-%m-%dT%H:%M:%SZ", "%d/%m/%Y %H:%M:%S", "%d.%m.%y %H.%M.%S", "%a, %B %d, %Y %I:%M:%S %p"]
    ),
)
def test_any_moment_is_read_as_python_reads_it(moment, spelling):
    expected = moment.replace(microsecond=0, tzinfo=datetime.UTC).timestamp()
    assert Moments(pa.array([moment.strftime(spelling).lower()])).read("dmy").tolist() == [expected]
