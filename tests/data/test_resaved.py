"""Values that another program wrote, or that a spreadsheet rewrote."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pytest

from automl.data.cells import Conventions, Table
from automl.data.schema import DataWarning, Schema
from automl.errors import UserError
from tests.data.tables import encoded_file, noise, prepared, said, warned, with_target, written


def encoded(training, cells):
    info, arrays = prepared(with_target(training)).schema.to_state()
    return Schema.from_state(json.loads(json.dumps(info)), arrays).encode(pd.DataFrame({"a": cells}))[:, 0]


def test_postcodes_keep_their_category_without_their_zeros():
    assert encoded(["02134", "00501", "90210"] * 4, [501, 2134, 90210]).tolist() == [0, 1, 2]
    with pytest.warns(DataWarning, match="unseen"):
        assert np.isnan(encoded(["007", "07", "X"] * 4, ["7"])).all()


def test_numbered_columns_may_be_reordered_and_a_frame_may_be_lazy():
    frame = pd.DataFrame({place: noise(8, place) for place in range(3)})
    dataset = prepared(frame, y=[0, 1] * 4, classify=True)
    for other in (frame[[2, 0, 1]], pl.from_pandas(frame.add_prefix("x")).lazy()):
        np.testing.assert_array_equal(dataset.schema.encode(other), dataset.train.x)


def test_flags_may_arrive_as_words():
    assert encoded([0, 1] * 4, ["TRUE", "FALSE", "1"]).tolist() == [1, 0, 1]


@pytest.mark.parametrize("dates", [["2023-03-15"], ["15/03/2023"], pd.to_datetime(["2023-03-15"])])
def test_serials_may_arrive_as_dates(dates):
    assert encoded([44_000, 45_000, 46_000, 47_000], dates).tolist() == [45_000]


def test_a_percent_sign_in_only_one_file_is_never_a_hundredfold_off():
    shares = np.array([10, 25, 50, 80])
    assert encoded([f"{share}%" for share in shares], [0.5]) == encoded(shares / 100, ["50%"]) == 0.5
    with pytest.raises(UserError, match="had a percent sign in training, so '50'"):
        encoded([f"{share}%" for share in shares], [50])
    with pytest.raises(UserError, match="had no percent sign"):
        encoded(shares, ["50%"])


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["567", "1.230", "12.345", "8"], [567, 1230, 12345, 8]),
        (["567", "1.231", "12.345", "8"], [567, 1.231, 12.345, 8]),
        (["567.000", "1.230", "12.345", "8.000"], [567, 1.23, 12.345, 8]),
        (["R$ 1.234,50", "R$ 2,00", "R$ 3,25", "R$ 4,00"], [1234.5, 2, 3.25, 4]),
        (["EUR 1.50", "EUR 2", "EUR -3", "EUR 4"], [1.5, 2, -3, 4]),
    ],
)
def test_amounts_are_read_as_they_were_meant(cells, values):
    np.testing.assert_allclose(prepared(with_target(cells)).train.x[:, 0], values, rtol=1e-6)


def test_a_column_of_both_date_orders_is_refused_but_one_slip_is_not():
    dates = ["13/01/2024", "14/01/2024", "15/01/2024", "02/03/2024"] * 10
    assert "day first" in said(prepared(with_target([*dates, "01/13/2024"])))
    with pytest.raises(UserError, match="month first in '01/13/2024', so '02/03/2024' may be either"):
        prepared(with_target([*dates, "01/13/2024", "01/14/2024"]))


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        (["yes", "no", "NA"], ["no", "yes"]),
        (["TRUE", "FALSE", "NULL"], ["FALSE", "TRUE"]),
        (["cat", "dog", "nan"], ["cat", "dog"]),
        (["yes", "no", "None"], ["None", "no", "yes"]),
        (["EU", "AS", "NA"], ["AS", "EU", "NA"]),
    ],
)
def test_a_gap_among_labels_is_no_class(labels, classes):
    frame = pd.DataFrame({"a": noise(30), "y": labels * 10})
    dataset = prepared(frame, test_frame=frame)
    assert dataset.target.classes.tolist() == classes
    assert len(dataset.train) == len(dataset.test) == 10 * len(classes)


def test_a_target_with_a_unit_is_a_quantity():
    weights = np.arange(60) % 25 * 1.5
    dataset = prepared({"a": noise(60), "y": [f"{weight} kg" for weight in weights]})
    assert dataset.target.task == "regression"
    np.testing.assert_array_equal(dataset.train.y, weights)


def test_a_code_that_the_target_shares_with_other_columns_is_missing():
    frame = pd.DataFrame({name: noise(300, seed) for seed, name in enumerate("aby")})
    frame = frame.mask(np.random.default_rng(5).random(frame.shape) < 0.1)
    coded = frame.fillna(-200)
    dataset, clean = prepared(coded), prepared(frame)
    np.testing.assert_array_equal(dataset.train.x, clean.train.x)
    np.testing.assert_array_equal(dataset.train.y, clean.train.y)
    x, _ = dataset.schema.encode_table(Table(coded, Conventions()))
    np.testing.assert_array_equal(x, clean.schema.encode(frame))
    assert "Read -200 as missing" in warned(dataset)
    assert prepared(coded, missing="NA").train.y.min() == -200


def test_a_test_file_that_repeats_training_rows_is_named():
    frame = pd.DataFrame(with_target(noise(100)))
    assert "has 20 rows of the training table" in warned(prepared(frame[:70], test_frame=frame[50:]))
    few_kinds = pd.DataFrame(with_target(np.arange(100) % 3))
    assert "--test" not in warned(prepared(few_kinds[:70], test_frame=few_kinds[70:]))


def test_a_prediction_file_without_a_header_is_read_by_position_only_on_request(tmp_path):
    schema = prepared({"a": noise(8), "y": [0, 1] * 4, "b": noise(8, 1)}).schema
    with pytest.raises(UserError, match="--header none if its columns are 'a', 'b' in that order"):
        encoded_file(written(tmp_path, "1,2\n3,4\n"), schema)
    assert encoded_file(written(tmp_path, "1,2\n3,4\n"), schema, header="none").tolist() == [[1, 2], [3, 4]]
    with pytest.raises(UserError, match="had 2 beside the target"):
        encoded_file(written(tmp_path, "1,0,2\n3,1,4\n"), schema, header="none")


@pytest.mark.parametrize("trained", ["", "1899-12-31 "])
@pytest.mark.parametrize("given", ["", "1899-12-30 ", "1899-12-31 "])
def test_a_time_of_day_may_carry_a_spreadsheets_day_zero(trained, given):
    training = [f"{trained}{hour}:00" for hour in (10, 11, 12, 13)]
    assert encoded(training, [f"{given}18:00"]).tolist() == [0.25]


def test_amounts_in_another_currency_are_refused():
    dollars = ["$1", "$2", "$3", "$4"]
    assert [encoded(dollars, [cell])[0] for cell in ("$5", "USD 5", "5", 5)] == [5] * 4
    for trained, given in ((dollars, "€5"), ([f"USD {n}" for n in range(4)], "CAD 5")):
        with pytest.raises(UserError, match=r"had amounts in (\$|USD) in training, but these are in (€|CAD)"):
            encoded(trained, [given])
