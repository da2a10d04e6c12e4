"""A large file's fractions are kept as numbers, and nothing else changes."""

from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest

from automl.data.prepare import prepare
from automl.data.read import read_table
from automl.settings import validated
from tests.data.tables import noise, two_classes, written

N_ROWS = 400


def both_ways(folder, table, **options):
    settings = validated({"target": "y"} | options)
    path = str(written(folder, table.to_csv(index=False)))
    with patch("automl.data.content.PIECE_BYTES", 2000), patch("automl.data.measures._LEAST_BYTES", 0):
        compact, spelled = (read_table(path, settings, compact=way) for way in (True, False))
    first, second = (prepare(table.frame, settings) for table in (compact, spelled))
    assert (first.train.x.tobytes(), first.test.x.tobytes()) == (
        second.train.x.tobytes(),
        second.test.x.tobytes(),
    )
    assert first.schema.to_state()[0] == second.schema.to_state()[0]
    assert (compact.notes, first.notes, first.warnings) == (spelled.notes, second.notes, second.warnings)
    return compact


def fractions():
    columns = {name: noise(N_ROWS, seed).round(5).astype(str) for seed, name in enumerate("ab")}
    return pd.DataFrame(columns).assign(y=two_classes(N_ROWS))


@pytest.mark.parametrize(
    ("late", "is_measured"),
    [("", True), ("3", True), ("NA", False), ("nan", False), ("007", False), ("inf", False), ("1,5", False)],
)
def test_one_late_cell_may_keep_a_column_as_text(late, is_measured, tmp_path):
    table = fractions()
    table.loc[N_ROWS - 5, "a"] = late
    dtypes = both_ways(tmp_path, table).frame.dtypes
    assert (dtypes["a"] == np.float64, dtypes["b"] == np.float64) == (is_measured, True)


@pytest.mark.parametrize(
    "options", [{"categorical": "a"}, {"group": "a"}, {"time_column": "a"}, {"target": "a"}]
)
def test_a_column_with_a_job_stays_as_it_was_typed(options, tmp_path):
    assert both_ways(tmp_path, fractions(), **options).frame["a"].dtype == "str"


def test_measures_still_show_the_decimal_mark_and_the_totals(tmp_path):
    table = fractions().astype(str).assign(c=[f"{n % 9 + 1},{n + 100}" for n in range(N_ROWS)])
    table.loc[N_ROWS] = [str(table["a"].astype(float).sum()), "", "Total", ""]
    compact = both_ways(tmp_path, table)
    assert (compact.frame["a"].dtype, compact.notes) == (
        np.float64,
        ["Skipped the last row, which holds totals."],
    )
