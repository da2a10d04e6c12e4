import numpy as np
import pytest

from automl.data.read import read_table
from automl.errors import UserError
from automl.settings import validated
from tests.data.tables import written

RECORDS = [[f"shop{n % 5}", str(n % 9), str(3 * n % 50)] for n in range(60)]
HEADER, BODY = "shop,staff,y\n", "".join(",".join(record) + "\n" for record in RECORDS)
SUMS = ",".join(str(sum(int(record[place]) for record in RECORDS)) for place in (1, 2))


def read(folder, text):
    return read_table(str(written(folder, text)), validated({"target": "y"}))


@pytest.mark.parametrize(
    ("text", "note"),
    [
        (f"{HEADER}{BODY}Summe,{SUMS}\n", "last row"),
        (f"{HEADER}{BODY},{SUMS}\n", "last row"),
        (f"{HEADER}{BODY}Total,{SUMS}\nAverage,4,24.5\nSource: the tills,,\n", "last 3 rows"),
        (f"{HEADER}All shops,{SUMS}\n{BODY}", "first row"),
        (f"{HEADER},people,[m2]\n{BODY}", "units"),
        (f"{HEADER}----,-----,---\n{BODY}", "a line"),
        (HEADER + BODY.replace("\n", "\n\ufeff" + HEADER, 2), "2 repeats of the header"),
    ],
    ids=["foreign", "unlabelled", "footer", "on top", "units", "ruled", "joined"],
)
def test_rows_that_are_no_records_are_skipped_with_a_note(text, note, tmp_path):
    table = read(tmp_path, text)
    assert table.frame.to_numpy().tolist() == RECORDS
    assert note in table.notes[0]


@pytest.mark.parametrize(
    "text",
    [
        f"{HEADER}{BODY}Megastore,900,5000\n",
        f"{HEADER}{BODY}shop1,3,{SUMS.split(',')[1]}\n",
        f"{HEADER}shop1,NA,?\n{BODY}",
        f"{HEADER}shop1,unknown,unknown\n{BODY}",
        f"{HEADER}shop1,closed,7\n{BODY}",
        f"{HEADER}shop,staff,7\n{BODY}",
    ],
)
def test_an_odd_record_stays(text, tmp_path):
    assert len(read(tmp_path, text).frame) == len(RECORDS) + 1


def test_small_signed_numbers_never_pass_for_totals(tmp_path):
    random = np.random.default_rng(0)
    for _ in range(40):
        text = "a,y\n" + "".join(f"{a},{y}\n" for a, y in random.integers(-2, 3, (25, 2)))
        assert len(read(tmp_path, text).frame) == 25


@pytest.mark.parametrize(("separator", "inner"), ["\t,", ";,", "|,", ",|", ",;"])
def test_lists_within_cells_do_not_pass_for_the_separator(separator, inner, tmp_path):
    rows = [[str(n % 2), inner.join(f"{n % 7}1234")] for n in range(50)]
    text = "\n".join(separator.join(row) for row in [["y", "tags"], *rows])
    assert read(tmp_path, text).frame.to_numpy().tolist() == rows


def test_a_stray_quote_never_swallows_rows(tmp_path):
    with pytest.raises(UserError, match="quote in line 3 swallows the rows down to line 5"):
        read(tmp_path, 'note\ty\nfine\t0\n"odd\t1\nfine\t0\n"odd\t1\nfine\t0\n')
    frame = read(tmp_path, 'note\ty\n"two\n""lines"""\t0\n"big" box\t1\n').frame
    assert frame["note"].tolist() == ['two\n"lines"', "big box"]


def test_the_end_of_file_mark_of_dos_is_no_row(tmp_path):
    assert read(tmp_path, HEADER + BODY + "\x1a").frame.to_numpy().tolist() == RECORDS
