"""A file that is read a block at a time gives what it gives whole, wherever the blocks end."""

import csv
import gzip
import io
import os
import threading
import warnings
from contextlib import contextmanager
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from automl.data.read import read_for_prediction, read_table, stream_for_prediction
from automl.data.survey import encode_blocks
from automl.errors import UserError
from automl.settings import validated
from tests.data.tables import encoded_file, noise, prepared, two_classes, written
from tests.data.test_read import CLEAN, SAVED

SEEDED = {"derandomize": True, "deadline": None, "database": None}
SCHEMA = prepared(
    {
        "amount": np.linspace(200, 9000, 12),
        "price": [f"${price}" for price in range(200, 212)],
        "share": [f"{share}%" for share in range(12)],
        "weight": [f"{weight}.5 kg" for weight in range(200, 212)],
        "serial": np.arange(12) * 7 + 45_000,
        "day": pd.date_range("2024-01-01", periods=12, freq="11D"),
        "tree": ["oak", "elm"] * 6,
        "y": two_classes(12),
    }
).schema
NUMBERS = ["567", "1.230", "1.234", "1,234", "1.5", "2.25", "2,5", "3,75", "4,125.5", "12345", "1e3", "nan"]
NUMBERS += ["", "?", "oak", "$5", "$6", "€7", "8%", "0.05", "inf"]
DATES = ["01/02/2024", "13/02/2024", "14/02/2024", "02/13/2024", "02/14/2024", "2024-03-04", "45000", ""]
DATES += ["18.03.04", "18:30", "19:45", "soon"]
SPELLINGS = {
    "amount": NUMBERS,
    "price": NUMBERS,
    "share": NUMBERS,
    "weight": [*NUMBERS, "1.234 kg", "2,5 kg"],
    "serial": DATES,
    "day": DATES,
}


@contextmanager
def small_blocks(n_bytes=64, n_rows=3, n_witnesses=256):
    with (
        patch("automl.data.content.PIECE_BYTES", n_bytes),
        patch("automl.data.read._BLOCK_ROWS", n_rows),
        patch("automl.data.parquet._BATCH_ROWS", n_rows + 1),
        patch("automl.data.survey._WITNESSES", n_witnesses),
    ):
        yield


def whole(path, schema):
    table = read_for_prediction(str(path), validated({}), schema)
    return table.frame, schema.encode(table.frame), table.notes


def streamed(path, schema):
    stream = stream_for_prediction(str(path), validated({}), schema)
    frames, xs = zip(*encode_blocks(stream.frames, schema), strict=True)
    return pd.concat(frames), np.vstack(xs), stream.notes


def outcome(read, path, schema):
    with warnings.catch_warnings(record=True, action="always") as caught:
        try:
            frame, x, notes = read(path, schema)
        except UserError as error:
            return str(error)
    return frame.to_csv(index=False), str(x.tolist()), notes, [str(each.message) for each in caught]


@pytest.fixture(scope="module")
def clean_schema():
    return prepared(CLEAN).schema


@pytest.mark.parametrize("way", SAVED)
def test_a_file_streams_however_it_was_saved(way, clean_schema, tmp_path):
    path = written(tmp_path, SAVED[way](), "table.dat")
    expected = outcome(whole, path, clean_schema)
    assert not isinstance(expected, str)
    with small_blocks(n_bytes=701, n_rows=23):
        assert outcome(streamed, path, clean_schema) == expected


@settings(max_examples=120, **SEEDED)
@given(data=st.data(), n_rows=st.integers(1, 5), n_witnesses=st.sampled_from([1, 2, 256]))
def test_a_column_is_read_by_all_its_cells_wherever_they_stand(data, n_rows, n_witnesses, tmp_path_factory):
    name = data.draw(st.sampled_from(list(SPELLINGS)))
    spellings = data.draw(st.lists(st.sampled_from(SPELLINGS[name]), min_size=1, max_size=6))
    cells = data.draw(st.lists(st.sampled_from(spellings), min_size=2, max_size=10))
    others = {"amount": "300", "share": "5%", "weight": "3", "serial": "45001", "day": "2024-01-05"}
    others["price"] = "$3"
    table = pd.DataFrame(others | {name: cells, "tree": np.resize(["oak", "fir", "elm"], len(cells))})
    table.loc[len(cells) - 1, "other"] = data.draw(st.sampled_from(["", "1,5", "1.5", "31/01/2024"]))
    content = table.to_parquet() if data.draw(st.booleans()) else table.to_csv(index=False)
    path = written(tmp_path_factory.getbasetemp(), content)
    expected = outcome(whole, path, SCHEMA)
    with small_blocks(n_rows=n_rows, n_witnesses=n_witnesses):
        assert outcome(streamed, path, SCHEMA) == expected


@pytest.mark.parametrize(("last", "first_value"), [("2,5", 1.234), ("2.5", 1234)])
def test_the_last_cell_settles_the_first(last, first_value, tmp_path):
    schema = prepared({"a": [200, 900, 300, 500], "b": noise(4), "y": [0, 1] * 2}).schema
    path = written(tmp_path, "a;b\n" + "1,234;1\n" * 20 + f"{last};1\n")
    with small_blocks():
        assert streamed(path, schema)[1][0, 0] == np.float32(first_value)


@settings(max_examples=100, **SEEDED)
@given(
    rows=st.lists(st.tuples(*[st.text('a ,"\n\ré😊\ufeff', max_size=5)] * 2), min_size=1, max_size=8),
    ending=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    n_bytes=st.integers(4, 40),
    slip=st.sampled_from(["", "x,y,z", 'x,"y', '"x,y\nx,y\n"x,y', "x", ",", "a,b"]),
)
def test_rows_and_their_mistakes_are_found_wherever_the_bytes_are_cut(
    rows, ending, encoding, n_bytes, slip, tmp_path_factory
):
    buffer = io.StringIO()
    writer = csv.writer(buffer, lineterminator=ending, quoting=csv.QUOTE_ALL)
    writer.writerows([("a", "b"), *[("p", "q")] * 4, *rows])
    text = buffer.getvalue() + slip + ending + "p,q"
    path = written(tmp_path_factory.getbasetemp(), gzip.compress(text.encode(encoding)))

    def read():
        try:
            table = read_table(str(path), validated({"separator": ",", "header": "1"}))
        except UserError as error:
            return str(error)
        return table.frame.to_csv(), table.notes

    expected = read()
    with small_blocks(n_bytes):
        assert read() == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a,y\n" + "1,2\n" * 150 + "1,2,3\n", "Row 152 has 3 cells"),
        ("a,y\n" + "1,2\n" * 150 + '"1,2\n1,2\n"1,2\n', "line 152 swallows the rows down to line 154"),
        ('{"a": 1}\n' * 150 + '{"a": }\n', "line 151"),
        ('{"a": 1}\n' * 150 + '{"a":\n', "not valid JSON"),
    ],
    ids=["ragged", "quote", "json", "cut json"],
)
def test_a_late_mistake_is_named_by_its_place_in_the_file(text, cause, tmp_path):
    with small_blocks(), pytest.raises(UserError, match=cause):
        read_table(str(written(tmp_path, text)), validated({}))


def test_the_encoding_a_nameless_column_and_a_json_key_may_show_last(tmp_path):
    path = written(tmp_path, ("a,,\n" + "oak,,\n" * 150 + "café,,7\n").encode("cp1252"))
    lines = written(tmp_path, '{"a": 1}\n' * 50 + '{"a": 2,\n "b": 3}\n', "rows.jsonl")
    with small_blocks():
        last, last_line = (read_table(str(p), validated({})).frame.iloc[-1].to_dict() for p in (path, lines))
    assert (last, last_line) == ({"a": "café", "column2": "7"}, {"a": "2", "b": "3"})


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_read_as_a_file(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_text, args=("a,y\n1,2\n",), daemon=True).start()
    assert read_table(str(pipe), validated({})).frame.to_dict("list") == {"a": ["1"], "y": ["2"]}


@pytest.mark.parametrize("first", ["1,2", '1, "2"'])
def test_a_row_of_bare_separators_is_predicted_and_a_blank_line_is_not(first, tmp_path):
    schema = prepared({"a": noise(4), "b": noise(4, 1), "y": [0, 1] * 2}).schema
    x = encoded_file(written(tmp_path, f"a,b\n{first}\n,\n\n3,4\n,\n\n"), schema)
    np.testing.assert_array_equal(x, [[1, 2], [np.nan] * 2, [3, 4], [np.nan] * 2])
