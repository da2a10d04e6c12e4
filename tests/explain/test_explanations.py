import io
import shutil

import numpy as np
import pandas as pd
import pytest

from automl import AutoClassifier, AutoRegressor, load
from automl.errors import UserError
from automl.explain.effects import effects
from automl.explain.probe import Probe
from automl.results.archive import read_archive
from automl.results.result import Result
from tests.tables import make_table, make_xy

QUICK = {"trials": 1, "seeds": 3, "folds": 3, "workers": 1, "features": "none"}


@pytest.fixture(scope="module")
def regressor():
    """y is 100 + 20 a - 10 b + 15 for red. The date is noise, in several encoded parts."""
    X, y = make_xy("regression", 1000)
    return AutoRegressor(models="linear", **QUICK).fit(with_day(X), y)


def with_day(X):
    return X.assign(day=pd.date_range("2020-01-01", periods=len(X)))


def test_contributions_are_the_known_causes_and_sum_to_the_prediction(regressor, tmp_path):
    regressor.save(tmp_path)
    new = with_day(make_xy("regression", 50, seed=1)[0]).dropna()
    found = load(tmp_path).explain(new)
    parts = found.contributions
    assert parts.columns.tolist() == ["a", "b", "noise", "colour", "day"]
    assert parts.index.equals(new.index)
    np.testing.assert_allclose(found.base + parts.sum(axis=1), regressor.predict(new))
    for name, values, slope in [("a", new.a, 20), ("b", new.b, -10), ("colour", new.colour == "red", 15)]:
        assert np.polyfit(values.astype(float), parts[name], 1)[0] == pytest.approx(slope, rel=0.12)
    assert parts[["noise", "day"]].abs().mean().max() < 1
    np.testing.assert_allclose(regressor.explain(new.tail(1)).contributions, parts.tail(1), atol=1e-4)


def test_a_classifier_explains_the_probability_of_each_rows_class_even_with_one_column():
    X, y = make_xy("multiclass")
    model = AutoClassifier(models="lightgbm", **QUICK).fit(X[["a"]], y)
    found = model.explain(X.head(20))
    assert found.label.tolist() == model.predict(X.head(20)).tolist()
    np.testing.assert_allclose(
        found.base + found.contributions.a, model.predict_proba(X.head(20)).max(axis=1)
    )


def test_flags_get_their_exact_parts_and_only_changed_rows_are_predicted(monkeypatch):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.random((600, 30)) < 0.1, dtype=float).add_prefix("flag").drop_duplicates()
    model = AutoRegressor(models="linear", **QUICK).fit(X, X @ np.arange(30.0) + rng.normal(size=len(X)))
    predictor, new = model.result_.predictor, X.head(10)
    raised = model.predict(pd.DataFrame(np.eye(30), columns=X.columns)) - model.predict(0 * X.head(1))
    expected = (new - predictor.background.mean(axis=0)) * raised

    sizes, estimate = [], type(predictor).estimate_encoded
    monkeypatch.setattr(
        type(predictor), "estimate_encoded", lambda self, x: sizes.append(len(x)) or estimate(self, x)
    )
    np.testing.assert_allclose(model.explain(new).contributions, expected, atol=1e-3)
    assert sum(sizes) < 0.25 * 32 * new.size


def test_importance_and_effects_name_the_causes(regressor):
    X, y = make_xy("regression", seed=1)
    for table in (regressor.importance(), regressor.importance(with_day(X), y)):
        assert table.column[:3].tolist() == ["a", "b", "colour"]
        assert table.importance[3:].abs().max() < 0.1 * table.importance[2]
    a, colour, day = effects(Probe.of_held_out(regressor.result_), ["a", "colour", "day"], 1)
    assert np.polyfit(a.values, a.means, 1)[0] == pytest.approx(20, rel=0.05)
    assert colour.values[colour.means.argmax()] == "red"
    assert "2020-01-01" < day.values[0] < day.values[-1] < "2022-10-01"


def test_a_memorised_column_is_unimportant_since_no_model_predicts_a_row_that_it_learnt():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(400, 2)), columns=["cause", "noise"])
    y = X.cause + rng.normal(size=400)
    model = AutoRegressor(models="random_forest", **QUICK).fit(X, y)
    unseen, learnt = (model.importance(*rows).set_index("column").importance for rows in ((), (X, y)))
    assert unseen.noise < 0.05 < 0.1 < learnt.noise


def test_a_shared_predictor_holds_no_row_of_the_table(finished_run, tmp_path):
    result = Result.read(finished_run)
    table = pd.read_csv(finished_run.parent / "table.csv")
    rows = result.predictor.schema.encode(table)
    assert not (result.predictor.background[:, None] == rows).all(axis=2).any()
    whole_archive = b"".join(read_archive(finished_run, "")[1].values())
    assert not any(row.tobytes() in whole_archive for row in rows[:50])
    load(finished_run).save(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["predictor.zip"]
    with pytest.raises(UserError, match="new rows"):
        load(tmp_path).importance()


def test_the_command_explains_a_moved_run_and_one_row(automl, finished_run):
    shutil.copytree(finished_run, "moved", ignore=shutil.ignore_patterns("studies.db*", "trials"))
    make_table(seed=1).to_csv("new.csv", index=False)
    for rows in ("", "new.csv"):
        found = [entry["column"] for entry in automl(f"explain moved {rows} --format json").json()]
        assert (found[0], found[-1]) == ("a", "noise")
    make_table(n_rows=10, seed=1).to_csv("new.csv", index=False)
    table = pd.read_csv(io.StringIO(automl("predict moved new.csv --proba --explain").out))
    total = table.base + table.filter(like="contribution_").sum(axis=1)
    np.testing.assert_allclose(total, table.proba_yes, atol=1e-9)
    row = {
        e["column"]: e["contribution"] for e in automl("explain moved new.csv --row 7 --format json").json()
    }
    assert (row["a"], row["(prediction)"]) == pytest.approx((table.contribution_a[7], total[7]), abs=1e-5)


def test_its_mistakes_are_named(automl, finished_run):
    make_table().drop(columns="y").to_csv("bare.csv", index=False)
    for arguments, cause in [
        ("--row 1", "DATA"),
        ("bare.csv --row 300", "no row 300"),
        ("bare.csv", "the target"),
        (finished_run.parent / "table.csv", "learnt from"),
    ]:
        assert cause in automl(f"explain {finished_run} {arguments}", code=2).err
