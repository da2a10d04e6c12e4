"""`predict` on a file of many blocks."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from tests.data.test_streaming import small_blocks
from tests.tables import make_table


def read(name):
    return pd.read_csv(name, dtype=str)


def test_blocks_give_one_table_and_one_warning(automl, finished_run):
    table = make_table(n_rows=30).assign(id=[f"{n:03}" for n in range(30)])
    table.loc[[11, 25], "colour"] = "mauve"
    table.to_csv("new.csv.gz", index=False)
    line = f"predict {finished_run} new.csv.gz --keep id --interval 0.9"
    whole = automl(line)
    with small_blocks(n_rows=7):
        streamed = automl(line)
    assert (streamed.out, streamed.err) == (whole.out, whole.err)
    assert "2 cells of 'colour' with an unseen category, such as 'mauve' in row 12" in streamed.err


def test_a_late_failure_leaves_the_earlier_output(automl, finished_run):
    Path("late.csv").write_text(Path("table.csv").read_text() + "1,2\n")
    for name in ("out.csv", "out.parquet"):
        Path(name).write_text("earlier")
        with small_blocks(n_bytes=1000, n_rows=50):
            assert "2 cells" in automl(f"predict {finished_run} late.csv --output {name}", code=2).err
        assert Path(name).read_text() == "earlier"
    assert not list(Path().glob(".*"))


def test_kept_columns_have_one_type_and_one_spelling_in_all_blocks(automl, finished_run):
    def late(cell, kind):
        return pa.array([None] * 9 + [cell], kind)

    kept = {
        "big": pa.array([2**60 + 1] * 9 + [None]),
        "small": pa.array([1] * 9 + [None], pa.uint8()),
        "flag": late(True, pa.bool_()),
        "day": late(0, pa.date32()),
        "tags": late([1, 2], pa.list_(pa.int64())),
        "tree": late("oak", pa.string()).dictionary_encode(),
        "when": pa.array([0] * 9 + [3_600_000], pa.timestamp("ms")),
        "span": pa.array([0] * 9 + [3_600_000], pa.duration("ms")),
    }
    table = pa.table({**make_table(n_rows=10).to_dict("list"), **kept})
    pyarrow.parquet.write_table(table, "new.parquet", row_group_size=4)
    with small_blocks():
        for name in ("out.parquet", "out.csv"):
            automl(f"predict {finished_run} new.parquet --keep {','.join(kept)} --output {name}")
    out = pyarrow.parquet.read_table("out.parquet", columns=list(kept))
    assert out.to_pydict() == pa.table(kept).to_pydict()
    assert out.schema.types == pa.table(kept).schema.types
    assert pd.read_parquet("out.parquet")["big"][0] == 2**60 + 1
    first = read("out.csv").iloc[0][["big", "small", "when", "span"]].tolist()
    assert first == [str(2**60 + 1), "1", "1970-01-01 00:00:00", "0 days 00:00:00"]


def test_a_file_without_rows_gives_a_table_without_rows(automl, finished_run):
    make_table()[:0].to_parquet("none.parquet")
    make_table()[:0].to_csv("none.csv", index=False)
    assert automl(f"predict {finished_run} none.parquet").out == "prediction\n"
    automl(f"predict {finished_run} none.csv --proba --keep a --output out.parquet")
    assert np.shape(pd.read_parquet("out.parquet")) == (0, 4)
