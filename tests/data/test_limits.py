import gzip
import io
import json
import subprocess
import sys
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest

from automl.data import limits
from automl.errors import UserError
from tests.data.tables import noise, prepared, prepared_file, written

# The cap counts from what the imports took, which differs between machines.
READ_UNDER_A_CAP = """
import json, resource, sys
import clevercsv, psutil, pyarrow.parquet, python_calamine
from automl.data.read import read_table
from automl.errors import UserError
from automl.settings import validated

read_table(sys.argv[1], validated({}))
cap = psutil.Process().memory_info().data + 400 * 2**20
resource.setrlimit(resource.RLIMIT_DATA, (cap, cap))
for path in sys.argv[2:]:
    try:
        print(json.dumps(read_table(path, validated({})).frame.shape))
    except UserError as error:
        print(json.dumps(str(error)))
"""


def workbook_with_a_far_cell(cell):
    workbook, buffer = openpyxl.Workbook(), io.BytesIO()
    workbook.active["A1"], workbook.active[cell] = "y", 1
    workbook.save(buffer)
    return buffer.getvalue()


def packed_zeros():
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/workbook.xml", "")
        archive.filelist[0].file_size = 2**31 - 1
    return buffer.getvalue()


def parquet_of(column, n_groups=1):
    buffer = io.BytesIO()
    table = pa.table({"a": column})
    with pyarrow.parquet.ParquetWriter(
        buffer, table.schema, compression="zstd", store_schema=False
    ) as writer:
        for _ in range(n_groups):
            writer.write_table(table)
    return buffer.getvalue()


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
def test_files_past_a_limit_are_refused_under_a_memory_cap(tmp_path):
    one_long_text = pa.DictionaryArray.from_arrays(np.zeros(100_000, np.int32), ["x" * 100_000])
    files = {
        "bomb.gz": (gzip.compress(b"0,0\n" * 2**22) * 200, "unpacks to more than"),
        "bomb.xlsx": (packed_zeros(), "unpacks to more than"),
        "rows.parquet": (parquet_of(pa.nulls(2**20, pa.int64()), 300), "unpacks to more than"),
        "texts.parquet": (parquet_of(one_long_text), "unpacks to more than"),
        "corner.xlsx": (workbook_with_a_far_cell("XFD1048576"), "spans 1,048,576 rows"),
        "far.xlsx": (workbook_with_a_far_cell("CV1000000"), "spans 1,000,000 rows"),
        "wide.csv": (",".join(f"c{number}" for number in range(500_000)) + "\n", "the limit is 100,000"),
        "quoted.csv": (",".join(f'"c{number}"' for number in range(500_000)) + "\n", "the limit is 100,000"),
        "cell.csv": ("a,y\n1," + "x" * 5_000_000 + "\n", "longer than 1,000,000 bytes"),
        "late.csv": ("a,y\n" + "1,2\n" * 500 + "1," + "x" * 5_000_000 + "\n", "longer than 1,000,000 bytes"),
        "keys.jsonl": ("".join(f'{{"k{number}": 1}}\n' for number in range(20_000)), "spans 20,000 rows"),
    }
    paths = [written(tmp_path, "a,y\n1,2\n"), *(written(tmp_path, files[name][0], name) for name in files)]
    printed = subprocess.check_output([sys.executable, "-c", READ_UNDER_A_CAP, *paths], text=True)
    for line, (_, cause) in zip(printed.splitlines(), files.values(), strict=True):
        assert cause in json.loads(line)


def test_too_many_classes_are_refused():
    n_rows = limits.MAX_CLASSES + 1
    with pytest.raises(UserError, match="2,001 classes; the limit is 2,000"):
        prepared({"a": noise(n_rows), "y": np.arange(n_rows)}, task="multiclass")


def test_five_thousand_columns_are_read(tmp_path):
    table = pd.DataFrame(noise((12, 5000)).round(2)).add_prefix("c").assign(y=[0, 1] * 6)
    assert prepared_file(written(tmp_path, table.to_csv(index=False))).train.x.shape == (12, 5000)


def test_a_million_categories_and_300_classes_take_one_column():
    codes = np.arange(1_000_000)
    dataset = prepared({"a": codes, "y": codes % 300}, categorical="a", task="multiclass")
    assert (dataset.shape.cardinalities, dataset.shape.n_classes) == ((1_000_000,), 300)
    assert len(np.unique(dataset.train.x)) == 1_000_000
