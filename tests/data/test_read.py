import bz2
import csv
import gzip
import io
import lzma
import zipfile

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from automl.data.read import as_frame, read_for_prediction, read_table
from automl.errors import UserError
from automl.settings import validated
from tests.data.tables import customers, encoded_file, prepared, prepared_file, written

CLEAN = customers()


def as_csv(table=CLEAN, **options):
    return table.to_csv(index=False, **options)


def as_excel(table=CLEAN, cover=False, **options):
    buffer = io.BytesIO()
    with pd.ExcelWriter(buffer) as writer:
        if cover:
            pd.DataFrame({"About": ["Exported in May"]}).to_excel(writer, sheet_name="Cover", index=False)
        table.to_excel(writer, sheet_name="Rows", index=False, **options)
    return buffer.getvalue()


def as_arff():
    header = ["% customers", "@RELATION customers", "@attribute y {churned, stayed}"]
    header += [f"@attribute '{name}' string" for name in CLEAN.columns[1:]]
    cells = CLEAN.map(lambda cell: "?" if pd.isna(cell) else "'" + str(cell).replace("'", "\\'") + "'")
    return "\n".join([*header, "@data", *(", ".join(row) for row in cells.to_numpy())])


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def with_amounts(spell):
    return CLEAN.assign(amount=CLEAN["amount"].map(spell, na_action="ignore"))


def german(number):
    return f"{number:,.2f}".translate(str.maketrans(",.", ".,"))


SAVED = {
    "csv": as_csv,
    "tabs": lambda: as_csv(sep="\t"),
    "pipes": lambda: as_csv(sep="|"),
    "windows": lambda: as_csv(lineterminator="\r\n").encode("cp1252"),
    "old mac": lambda: as_csv(lineterminator="\r"),
    "utf-16": lambda: as_csv(sep="\t").encode("utf-16"),
    "regional export": lambda: as_csv(sep=";", decimal=",").encode("utf-8-sig"),
    "separator line": lambda: "sep=;\n" + as_csv(sep=";"),
    "all quoted": lambda: as_csv(quoting=csv.QUOTE_ALL),
    "spaces before quotes": lambda: as_csv(quoting=csv.QUOTE_ALL).replace('","', '", "'),
    "gzip": lambda: gzip.compress(as_csv().encode()),
    "bzip2": lambda: bz2.compress(as_csv().encode()),
    "xz": lambda: lzma.compress(as_csv().encode()),
    "zstd": lambda: pa.compress(as_csv().encode(), "zstd", asbytes=True),
    "zip": lambda: zipped({"rows.csv": as_csv(), "__MACOSX/._rows.csv": ""}),
    "parquet": CLEAN.to_parquet,
    "excel": as_excel,
    "excel with a cover and margins": lambda: as_excel(cover=True, startrow=3, startcol=2),
    "json lines": lambda: CLEAN.to_json(orient="records", lines=True, date_format="iso"),
    "json array": lambda: CLEAN.to_json(orient="records", indent=2, date_format="iso"),
    "arff": as_arff,
    "thousands commas": lambda: as_csv(with_amounts("{:,.2f}".format)),
    "thousands dots": lambda: as_csv(
        with_amounts(german).assign(visits=CLEAN["visits"].map(lambda count: german(count)[:-3])), sep=";"
    ),
    "accounting": lambda: as_csv(
        with_amounts(lambda sum_: f"(${-sum_:,.2f})" if sum_ < 0 else f"${sum_:,.2f}")
    ),
    "padded": lambda: as_csv(CLEAN.map(" {} ".format, na_action="ignore").rename(columns=" {} ".format)),
    "capitals": lambda: as_csv().upper(),
    "day first": lambda: as_csv(date_format="%d/%m/%Y"),
    "month first": lambda: as_csv(date_format="%m/%d/%y"),
    "month names": lambda: as_csv(date_format="%b %d, %Y"),
    "title": lambda: "Customer report\n\n" + as_csv(),
    "metadata": lambda: "Exported,2024-05-01\nBy,Ada\n\n" + as_csv(),
    "empty rows": lambda: as_csv().replace("\n", "\n,,,,,,\n\n  \n", 3) + "\n\n",
    "empty columns": lambda: "".join(f",{line},,\n" for line in as_csv().splitlines()),
    "separator after each row": lambda: as_csv().replace("\n", ",\n").replace(",\n", "\n", 1),
    "pandas index": CLEAN.to_csv,
}


@pytest.fixture(scope="module")
def clean():
    return prepared(CLEAN, holdout=0.2)


@pytest.mark.parametrize("way", SAVED)
def test_a_table_trains_and_predicts_alike_however_it_was_saved(way, clean, tmp_path):
    path = written(tmp_path, SAVED[way](), "table.dat")
    dataset = prepared_file(path, holdout=0.2)
    assert dataset.schema.cardinalities == clean.schema.cardinalities
    for rows, expected in ((dataset.train, clean.train), (dataset.test, clean.test)):
        np.testing.assert_array_equal(rows.x, expected.x)
        np.testing.assert_array_equal(rows.y, expected.y)
    expected = clean.schema.encode(CLEAN)
    x = encoded_file(path, clean.schema)
    np.testing.assert_array_equal(np.delete(x, [0, 2, 4], 0) if way == "empty rows" else x, expected)
    np.testing.assert_array_equal(dataset.schema.encode(CLEAN), expected)


def read(folder, text, name="table.csv", **options):
    return read_table(str(written(folder, text, name)), validated(options))


def test_a_regional_export_has_its_target_and_its_decimals(tmp_path):
    dataset = prepared_file(written(tmp_path, "\ufeffy;size\nja;2,75\nnein;1,5\nja;3\nnein;0,25\n"))
    assert dataset.train.x[:, 0].tolist() == [2.75, 1.5, 3, 0.25]


def test_cells_stay_as_they_were_typed(tmp_path):
    frame = read(tmp_path, "id,region,n\n007,NA,12345678901234567890\n=1+1,None,1.50\n").frame
    assert frame.to_numpy().tolist() == [["007", "NA", "12345678901234567890"], ["=1+1", "None", "1.50"]]


@pytest.mark.parametrize("word", ["™", "€5", "ñ", "É", "½ °C"])
@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
def test_one_late_accent_is_decoded_rightly(word, encoding, tmp_path):
    text = "name,y\n" + "oak,1\n" * 300 + f"{word},2\n"
    assert read(tmp_path, text.encode(encoding)).frame["name"].iloc[-1] == word


def test_the_users_word_on_the_dialect_wins(tmp_path):
    text = "a note\nname:y\n東京:1\n".encode("shift_jis")
    frame = read(tmp_path, text, encoding="shift_jis", separator=":", header="2").frame
    assert frame.to_dict("list") == {"name": ["東京"], "y": ["1"]}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        ("a,y\n", "no rows"),
        ("size,y,size\n1,2,3\n", "2 columns are named 'size'"),
        ("a,y\n1,2,3\n4,5,6\n", "2 names, but its rows have 3 cells"),
        ("a,y\n1,2\n1,2\n3,4,5\n1,2\n", "Row 4 has 3 cells"),
        ("a,y\n1,2\n1,2\n3\n", "Row 4 has 1 cell "),
        ('a,y\n1,p\n2,"q\n3,r\n4,s\n', "quote in row 3 is never closed"),
        ("39,clerk,no\n50,cook,yes\n38,cook,no\n", "--header none"),
        ("oak,red\nelm,red\noak,blue\n", "--header none"),
        ('{"a": 1}\n{"a": }\n', "line 2"),
        ('{"a": 1, "a": 2}', "named 'a'"),
        ('{"a": ' * 100_000, "nested too deeply"),
        ("@relation r\n@attribute a real\n@data\n1,2\n", "Line 4 has 2 values"),
        (gzip.compress(b"a,y\n1,2\n" * 50)[:-12], "cut short"),
        (CLEAN.to_parquet()[:-100] + b"PAR1", "damaged"),
        (zipped({"a.csv": "a", "b.csv": "b"}), "should hold one file"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\x81", "--encoding"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "",
)
def test_a_bad_file_is_refused_with_its_cause(content, cause, tmp_path):
    with pytest.raises(UserError, match=cause):
        read(tmp_path, content)


def test_a_mistyped_path_gets_a_suggestion(tmp_path):
    written(tmp_path, "a,y\n1,2\n", "churn.csv")
    with pytest.raises(UserError, match=r"Did you mean 'churn\.csv'"):
        read_table(str(tmp_path / "chrun.csv"), validated({}))
    with pytest.raises(UserError, match="Cannot read"):
        read_table(str(tmp_path), validated({}))


@pytest.mark.parametrize("header", ["0,1,2,y", "2019,2020,2021,y", "price,2020,2021,y"])
def test_names_that_are_numbers_are_still_a_header(header, tmp_path):
    frame = read(tmp_path, f"{header}\n5,6,7,p\n8,9,3,q\n", target="y").frame
    assert (list(frame.columns), len(frame)) == (header.split(","), 2)


@pytest.mark.parametrize("target", ["y", None])
@pytest.mark.parametrize(
    "text",
    [
        "code,y\nX7,yes\n007,no\n",
        ",code,y\nr1,X7,yes\nr2,007,no\n",
        "a,code,y\n\noak,X7,yes\nelm,007,no\n",
        "Report\ncode,y\n7,yes\n8,no\n",
        "Exported,May\n\ncode,y\n7,yes\n8,no\n",
        "Exported,May\na,code,y\n1,7,yes\n2,8,no\n",
        "a,code,b,c,y\n,,,,yes\n,,,,no\n",
    ],
)
def test_the_header_is_told_from_titles_and_from_rows_of_text(text, target, tmp_path):
    assert read(tmp_path, text, target=target).frame["y"].tolist() == ["yes", "no"]


def test_a_row_of_totals_is_no_data_but_a_firm_called_total_is(tmp_path):
    rows = "firm,y\nAda,10\nBix,20\nCob,35\n"
    table = read(tmp_path, rows + "Total,65\n")
    assert (len(table.frame), table.notes) == (3, ["Skipped the last row, which holds totals."])
    assert len(read(tmp_path, rows + "Total,12\n").frame) == 4


def test_a_file_without_a_header_predicts_with_or_without_its_target(tmp_path):
    rows = "p,1.5,7\nq,2.5,8\np,3.5,9\nq,4.5,3\n"
    dataset = prepared_file(written(tmp_path, rows), header="none", target="column1")
    assert len(dataset.train) == 4
    for text in ("p,2.5,8\n", "2.5,8\n", "column3,column2\n8,2.5\n"):
        assert encoded_file(written(tmp_path, text), dataset.schema).tolist() == [[2.5, 8]]
    with pytest.raises(UserError, match="no header and 4 columns"):
        encoded_file(written(tmp_path, "p,1,2.5,8\n"), dataset.schema)


def test_a_blank_row_of_a_one_column_file_is_predicted(tmp_path):
    schema = prepared({"size": [1.0, 2, 3, 4], "y": [0, 1, 0, 1]}).schema
    x = encoded_file(written(tmp_path, "size\n1,5\n\n3\n"), schema)
    np.testing.assert_array_equal(x[:, 0], [1.5, np.nan, 3])


def test_a_prediction_file_may_have_no_rows_or_a_header_elsewhere(clean, tmp_path):
    assert encoded_file(written(tmp_path, as_csv(CLEAN[:0])), clean.schema).shape == (
        0,
        clean.train.x.shape[1],
    )
    table = read_for_prediction(str(written(tmp_path, as_csv())), validated({"header": 3}), clean.schema)
    assert len(table.frame) == len(CLEAN)


def test_a_sheet_can_be_chosen(tmp_path):
    workbook = as_excel(cover=True)
    assert list(read(tmp_path, workbook, sheet="cover").frame.columns) == ["About"]
    assert "'Rows'" in read(tmp_path, workbook, target="y").notes[0]
    with pytest.raises(UserError, match="Did you mean 'Rows'"):
        read(tmp_path, workbook, sheet="Row")


def test_sparse_arff_and_nested_json_become_plain_columns(tmp_path):
    arff = "@relation r\n@attribute a numeric\n@attribute 'b c' {no,yes}\n@data\n{1 yes}\n{0 2.5}\n"
    assert read(tmp_path, arff).frame.to_dict("list") == {"a": ["0", "2.5"], "b c": ["yes", "no"]}
    frame = read(tmp_path, '{"home": {"city": "Oslo"}, "n": 12345678901234567890}\n').frame
    assert frame.to_dict("list") == {"home.city": ["Oslo"], "n": ["12345678901234567890"]}


def test_parquet_keeps_a_named_index_and_long_whole_numbers(tmp_path):
    table = pd.DataFrame({"key": ["p", "q"], "n": pd.array([2**60 + 1, None], "Int64")}).set_index("key")
    frame = read(tmp_path, table.to_parquet()).frame
    assert (frame["key"].tolist(), frame["n"][0]) == (["p", "q"], 2**60 + 1)


def test_tables_that_scikit_learn_ships_are_read_by_name():
    assert read_table("sklearn:iris", validated({})).frame.shape == (150, 5)
    with pytest.raises(UserError, match="Did you mean 'iris'"):
        read_table("sklearn:irs", validated({}))


def test_openml_is_asked_by_id(monkeypatch):
    from sklearn import datasets

    def fetch(data_id, as_frame):
        assert (data_id, as_frame) == (61, True)
        return datasets.load_iris(as_frame=True)

    monkeypatch.setattr(datasets, "fetch_openml", fetch)
    assert len(read_table("openml:61", validated({})).frame) == 150


def test_frames_arrays_and_lists_encode_alike(clean):
    expected = clean.schema.encode(CLEAN)
    np.testing.assert_array_equal(clean.schema.encode(as_frame(pl.from_pandas(CLEAN))), expected)
    features = CLEAN.drop(columns="y")
    for rows in (features.to_numpy(), features.to_numpy().tolist()):
        np.testing.assert_array_equal(
            prepared(as_frame(rows), y=CLEAN["y"], classify=True, holdout=0.2).train.x, clean.train.x
        )


def test_as_frame_names_columns_and_leaves_its_input_alone():
    frame = pd.DataFrame([[1, 2]], columns=["a", 0])
    assert list(as_frame(frame).columns) == ["a", "0"]
    assert list(frame.columns) == ["a", 0]
    assert list(as_frame(np.zeros((1, 2))).columns) == ["x0", "x1"]
    with pytest.raises(UserError, match="named '0'"):
        as_frame(pd.DataFrame([[1, 2]], columns=["0", 0]))
    with pytest.raises(UserError, match="Reshape"):
        as_frame([1, 2])


@settings(max_examples=80, derandomize=True, deadline=None, database=None)
@given(
    rows=st.lists(st.tuples(*[st.text("ab ,;\t|\"'\n\\é€0.", max_size=6)] * 2), min_size=1, max_size=6),
    separator=st.sampled_from(",;\t|"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "cp1252", "utf-16"]),
)
def test_any_cells_survive_a_csv_file(rows, separator, encoding, tmp_path_factory):
    rows = [[f"row{number}", *(f"<{cell}>" for cell in row)] for number, row in enumerate(rows)]
    buffer = io.StringIO()
    csv.writer(buffer, delimiter=separator).writerows([["key", "first", "second"], *rows])
    table = read(tmp_path_factory.getbasetemp(), buffer.getvalue().encode(encoding), separator=separator)
    assert table.frame.to_numpy().tolist() == rows
