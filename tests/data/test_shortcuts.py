"""A few rows are encoded as the full rules encode them, whatever was encoded before."""

import pickle
import re
import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from automl.data.cells import Conventions, Table
from automl.data.losses import describe_losses
from automl.errors import UserError
from tests.data.tables import customers, prepared, two_classes

TRAINING = pd.DataFrame(
    {
        "size": np.arange(12) * 1.5,
        "stamp": np.arange(12) % 5 + 1e9,
        "share": [f"{share}%" for share in range(12)],
        "flag": [True, False] * 6,
        "code": ["1", "0.1", "007", "oak", "true", "16777217"] * 2,
        "cased": ["True", "true", "1"] * 4,
        "y": two_classes(12),
    }
)
SCHEMA = prepared(TRAINING, missing="-200,unknown", categorical="code,cased").schema
CELLS = {
    "float64": [1.0, 0.0, -0.0, 0.1, 1e9 + 2, -200.0, 16777217.0, 1e300, np.inf, np.nan],
    "float32": [1.0, 0.1, 16777217.0, np.nan],
    "int64": [0, 1, 7, -200, 16777217, 2**62 + 1],
    "Int64": [1, 7, None],
    "bool": [True, False],
    "str": ["1", "1.0", " Oak ", "fir", "TRUE", "True", "1,5", "5%", "?", "NA", "nan", "unknown", None],
}
CELLS |= {"category": CELLS["str"], "object": [cell for cells in CELLS.values() for cell in cells]}


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(data=st.data(), name=st.sampled_from(SCHEMA.inputs), dtype=st.sampled_from(list(CELLS)))
def test_a_few_rows_get_the_values_and_the_warning_of_the_full_rules(data, name, dtype):
    cells = data.draw(st.lists(st.sampled_from(CELLS[dtype]), min_size=1, max_size=3))
    frame = TRAINING[: len(cells)].assign(**{name: pd.Series(cells, dtype=dtype)})
    try:
        expected, losses = SCHEMA.encode_table(Table(frame, Conventions()))
    except UserError as error:
        with pytest.raises(UserError, match=re.escape(str(error))):
            SCHEMA.encode(frame)
        return
    for _ in range(2):
        with warnings.catch_warnings(record=True, action="always") as caught:
            np.testing.assert_array_equal(SCHEMA.encode(frame), expected)
        assert [str(each.message) for each in caught] == [describe_losses([*losses.values()])] * bool(losses)


def test_rows_of_every_kind_encode_one_by_one_and_none_is_pickled():
    table = customers(20).assign(city=["  oSLO", "rome"] * 10)
    dataset = prepared(table)
    rows = [dataset.schema.encode(table[row : row + 1]) for row in range(len(table))]
    np.testing.assert_array_equal(np.vstack(rows), dataset.train.x)
    assert b"oSLO" not in pickle.dumps(dataset.schema)
