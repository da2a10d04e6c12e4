import ast
import runpy
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

from automl.search.space_files import built_in_space
from tests.report.hostile import FORMULA, QUOTES, SCRIPT, TARGET, hostile_table
from tests.tables import make_table


def run_script(automl, run, model):
    """Its variables, the packages that it imports, and the leaderboard's row."""
    automl(f"export {run} --format python --model {model} --output best.py")
    nodes = list(ast.walk(ast.parse(Path("best.py").read_text(encoding="utf-8"))))
    imported = {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    imported |= {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}
    [row] = [row for row in automl(f"leaderboard {run} --format json").json() if row["model"] == model]
    return runpy.run_path("best.py"), imported, row


def pinned_run(automl, model, changes, **settings):
    config = {name: parameter.default for name, parameter in built_in_space(model).params.items()}
    study = {"data": "table.csv", "target": "y", "configs": {model: config | {"rounds": 40} | changes}}
    Path("study.yaml").write_text(yaml.safe_dump(study | settings))
    automl("run study.yaml --workers 1 --out run")


@pytest.mark.parametrize(
    ("model", "task", "changes", "settings"),
    [
        ("lightgbm", "multiclass", {"linear_start": True}, {"weight": "w"}),
        ("lightgbm", "binary", {"linear_start": True}, {"metric": "f1", "positive": "no", "group": "shop"}),
        ("lightgbm", "regression", {}, {"metric": "rmsle", "time_column": "day"}),
        ("xgboost", "regression", {"unskew_target": True}, {"metric": "mae", "folds": 1}),
        ("catboost", "binary", {}, {"metric": "roc_auc", "fold_column": "part"}),
    ],
)
def test_boosted_trees_need_only_their_library_and_reproduce_the_score(
    automl, model, task, changes, settings
):
    rows = np.arange(1500)
    table = make_table(task, len(rows)).assign(w=1 + rows % 3, shop=rows % 50, part=rows % 5)
    table["day"] = pd.date_range("2020-01-01", periods=len(rows)).strftime("%d/%m/%Y")
    if "unskew_target" in changes:
        table["y"] = np.exp(table.y / 30)
    table.to_csv("table.csv", index=False, sep=";", decimal=",")
    pinned_run(automl, model, changes, **settings)
    script, imported, row = run_script(automl, "run", model)
    assert imported == {model, "numpy", "pandas", "sklearn"}
    assert np.mean(script["scores"]) == pytest.approx(row["validation_mean"], abs=2 * row["validation_std"])
    assert len(script["predict"](table.head(3).assign(colour="unseen"))) == 3


def test_any_other_config_or_table_is_retrained_exactly_through_automl(automl):
    table = make_table("regression")
    table.assign(a=[f"${value:,.3f}" for value in table.a + 1000]).to_csv("table.csv", index=False)
    pinned_run(automl, "lightgbm", {})
    script, imported, row = run_script(automl, "run", "lightgbm")
    assert imported == {"automl"}
    assert script["row"].validation_mean == pytest.approx(row["validation_mean"])

    shutil.move("table.csv", "elsewhere.csv")
    assert "--data" in automl("export run --format python", code=2).err
    assert "elsewhere.csv" in automl("export run --format python --data elsewhere.csv").out


def test_users_text_stays_text_in_the_script(automl, hostile_run):
    script, imported, _ = run_script(automl, hostile_run, "lightgbm")
    assert "automl" not in imported
    assert (script["TARGET"], script["NUMBERS"][:2], script["CATEGORIES"]) == (
        TARGET,
        [SCRIPT, FORMULA],
        [QUOTES],
    )
    assert set(script["CLASSES"]) == set(hostile_table()[TARGET])
