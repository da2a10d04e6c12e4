"""A mistake gets one message with a way out and exit code 2, before anything is written."""

from pathlib import Path

import pytest

from tests.tables import make_table

RUN = "run table.csv --target y"


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("run tabel.csv --target y", ["tabel.csv", "table.csv"]),
        ("run table.csv", ["--target"]),
        ("run", ["table"]),
        ("run table.csv --target color", ["'color'", "'colour'"]),
        ("run sklearn:iriss --target target", ["iris"]),
        ("run absent.yaml", ["absent.yaml"]),
        (f"{RUN} --models lightgmb", ["'lightgmb'", "'lightgbm'"]),
        (f"{RUN} --metric acuracy", ["'accuracy'"]),
        (f"{RUN} --metric rmse", ["rmse", "binary", "log_loss"]),
        (f"{RUN} --trails 3", ["--trials"]),
        (f"{RUN} --time soon", ["time", "10m"]),
        (f"{RUN} --time 0", ["time"]),
        (f"{RUN} --trials 0", ["trials", "1"]),
        (f"{RUN} --holdout 1.5", ["holdout"]),
        (f"{RUN} --folds 5000", ["--folds"]),
        (f"{RUN} --task ranking", ["task", "regression"]),
        (f"{RUN} --drop nois", ["'noise'"]),
        (f"{RUN} --positive maybe", ["maybe", "yes"]),
        (f"{RUN} --out table.csv", ["is a file"]),
        (f"{RUN} --storage mysql://db/runs", ["Postgres"]),
        (f"{RUN} --storage sqlite:///table.csv", ["not a database"]),
        (f"{RUN} --spaces absent.yaml", ["absent.yaml"]),
        ("run table.csv --target a --metric rmsle", ["rmsle", "rmse"]),
        ("leaderboard nowhere", ["not a run folder"]),
        ("predict nowhere table.csv", ["not a run folder"]),
        ("export .", ["not a run folder"]),
        ("dashboard nowhere", ["not a run folder"]),
    ],
)
def test_a_wrong_command(automl, line, words):
    before = Path("table.csv").read_bytes()
    failed = automl(line, code=2)
    assert all(word in failed.err for word in words), failed.err
    assert failed.err.count("Error") == 1
    assert not failed.out
    assert [path.name for path in Path().iterdir()] == ["table.csv"]
    assert Path("table.csv").read_bytes() == before


def test_a_constant_target(automl):
    make_table().assign(y="same").to_csv("table.csv", index=False)
    assert "constant" in automl(RUN, code=2).err


def test_a_metric_that_a_fold_cannot_have_gets_fewer_folds_or_a_refusal(automl):
    make_table(n_rows=100).assign(y=["rare"] * 3 + ["usual"] * 97).to_csv("table.csv", index=False)
    line = f"{RUN} --metric roc_auc --holdout 0 --models linear --trials 1"
    assert "roc_auc is undefined" in automl(f"{line} --folds 5", code=2).err
    assert "on 3 folds" in automl(line).err


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("lightgmb: {params: {}}", ["'lightgbm'"]),
        ("lightgbm: {params: {num_leafs: 4}}", ["'num_leaves'"]),
        ("lightgbm: {num_leaves: 4}", ["num_leaves", "params"]),
        ("lightgbm: {params: {num_leaves: {low: 9, high: 4}}}", ["num_leaves", "above"]),
        ("lightgbm: {params: {num_leaves: {low: 4}}}", ["num_leaves", "high"]),
        ("lightgbm: {params: {num_leaves: {low: 4, hihg: 8}}}", ["'high'"]),
        ("lightgbm: {params: {num_leaves: 3.7}}", ["whole numbers"]),
        ("lightgbm: {params: {num_leaves: []}}", ["empty"]),
        ("lightgbm: {params: {learning_rate: {low: 0, high: 1, log: true}}}", ["learning_rate", "above 0"]),
        ("lightgbm: {params: {learning_rate: fast}}", ["learning_rate", "numbers"]),
        ("lightgbm: {params: {extra_trees: perhaps}}", ["extra_trees", "perhaps"]),
        ("lightgbm: {params: {num_leaves: {default: 4, when: {nothing: [1]}}}}", ["nothing"]),
        ("lightgbm: {portfolio: [{leaves: 4}]}", ["'num_leaves'"]),
        ("lightgbm: [", ["not valid YAML"]),
        ("lightgbm: {}\nlightgbm: {}", ["twice"]),
        ("a: &a [1]\nb: *a", ["aliases"]),
        ("a: " + "[" * 5000, ["nested"]),
        ("just words", ["key: value"]),
    ],
    ids=lambda value: str(value)[:50],
)
def test_a_bad_space(automl, text, words):
    Path("spaces.yaml").write_text(text)
    error = automl(f"{RUN} --spaces spaces.yaml", code=2).err
    assert all(word in error for word in words), error
    assert not Path("runs").exists()


def test_a_mistyped_key_in_a_study_file(automl):
    Path("study.yaml").write_text("data: table.csv\ntarget: y\ntrails: 3\n")
    assert "'trials'" in automl("run study.yaml", code=2).err
