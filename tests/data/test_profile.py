import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from automl.cli.profile import profile
from automl.data.profile import profile_table
from automl.errors import UserError
from automl.settings import validated
from tests.data.tables import customers, noise, two_classes, written


def profiled(columns, **settings):
    return profile_table(pd.DataFrame(columns), validated(settings))


def printed(folder, table, *arguments, charset="utf-8"):
    path = written(folder, pd.DataFrame(table).to_csv(index=False))
    return CliRunner(charset=charset).invoke(profile, [str(path), *arguments], catch_exceptions=False).stdout


def test_statistics_agree_with_pandas_and_scipy():
    from scipy.stats import skew

    table = pd.DataFrame({"a": np.exp(noise(500)), "b": noise(500) + noise(500, 1), "y": noise(500, 1)})
    table.loc[:49, "a"] = np.nan
    found = profiled(table, target="y")
    column, a = found.columns[0], table["a"].dropna()
    assert (column.kind, column.missing, column.missing_share, column.distinct) == ("number", 50, 0.1, 450)
    spread = column.spread
    expected = [a.mean(), a.std(ddof=0), *a.quantile([0, 0.25, 0.5, 0.75, 1]), skew(a)]
    actual = [
        spread.mean,
        spread.std,
        spread.min,
        spread.q1,
        spread.median,
        spread.q3,
        spread.max,
        spread.skew,
    ]
    assert actual == pytest.approx(expected)
    assert spread.outliers == (abs(a - a.mean()) > 3 * a.std(ddof=0)).sum()
    assert spread.histogram == np.histogram(a)[0].tolist()
    pairs = found.correlations + found.target_correlations
    assert [(pair.first, pair.second) for pair in pairs] == [("a", "b"), ("b", "y"), ("a", "y")]
    for pair in pairs:
        assert pair.pearson == pytest.approx(table.corr().loc[pair.first, pair.second], abs=1e-6)


def test_it_counts_repeats_and_classes_and_names_codes_and_leaks():
    y = two_classes(100)
    table = pd.DataFrame(
        {"a": np.where(noise(100) > 1, -200, noise(100, 1)), "b": noise(100, 2), "tell": y, "y": y}
    )
    found = profiled(pd.concat([table, table[y == 1][:4]]), target="y")
    assert (found.rows, found.duplicate_rows, found.target.classes) == (104, 4, {"0": 50, "1": 54})
    assert found.columns[0].missing_code == -200
    assert "leak: 'tell'" in found.warnings[0]


@pytest.mark.parametrize(
    "columns",
    [
        {"a": [1], "y": [1]},
        {"a": [None, None], "y": [None, None]},
        {"a": [1e308, -1e308, np.inf], "y": [1e308, 0.5, -1e308]},
        {"y": ["p", "q"]},
    ],
)
@pytest.mark.parametrize("arguments", [(), ("--target", "y")])
def test_a_table_that_no_run_would_take_still_has_a_profile(columns, arguments, tmp_path):
    found = json.loads(printed(tmp_path, columns | {"same": 0}, "--format", "json", *arguments))
    assert [column["name"] for column in found["columns"]] == [*columns, "same"]
    assert "constant" in printed(tmp_path, columns | {"same": 0}, *arguments)


def test_the_command_prints_each_kind_and_honours_settings(tmp_path):
    found = json.loads(
        printed(tmp_path, customers(), "--target", "y", "--drop", "visits", "--format", "json")
    )
    kinds = [column["kind"] for column in found["columns"]]
    assert kinds == ["target", "number", "dropped", "category", "boolean", "date", "text"]
    assert found["columns"][5]["span"] == [
        str(day.date()) for day in customers()["joined"].agg(["min", "max"])
    ]
    assert "60 rows, 7 columns" in printed(tmp_path, customers(), charset="latin-1")
    with pytest.raises(UserError, match="Did you mean 'city'"):
        printed(tmp_path, customers(), "--target", "cty")


def test_users_text_is_neither_markup_nor_terminal_codes(tmp_path):
    text = printed(
        tmp_path, {"[bold]a[/]": ["\x1b[2J", ":smile:"] * 2, "y": ["[/x]", "q"] * 2}, "--target", "y"
    )
    assert "\x1b" not in text
    for literal in ("[bold]a[/]", r"\x1b[2J", ":smile:", "[/x]"):
        assert literal in text


def test_a_code_that_a_run_reads_as_missing_is_missing_in_the_profile_too():
    values = np.random.default_rng(0).uniform(1, 9, (3, 200))
    values[:, :20] = -200
    columns = dict(zip(["a", "b", "y"], values, strict=True))
    found = profiled(columns, target="y")
    assert [column.missing for column in found.columns] == [20, 20, 20]
    assert found.warnings[-1].startswith("Read -200 as missing")
    assert [column.missing for column in profiled(columns, target="y", missing="NA").columns] == [0, 0, 0]
