"""Users' own estimators, as docs/models.md describes them."""

import re
import sys
from pathlib import Path

import numpy as np
import pytest

from automl import AutoRegressor, load
from automl.errors import UserError
from tests.tables import make_xy

MANUAL = (Path(__file__).parents[1] / "docs/models.md").read_text()


@pytest.fixture(autouse=True)
def private_path(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))


def test_the_manuals_example_is_searched_exported_and_opened_only_on_trust(automl):
    for name, text in re.findall(r"```\w+\n# (my_models\.py|spaces\.yaml)\n(.*?)```", MANUAL, re.DOTALL):
        Path(name).write_text(text)
    automl(
        "run table.csv --target y --spaces spaces.yaml --models qda,adaboost --trials 2 --seeds 2 --out mine"
    )
    rows = {row["model"]: row for row in automl("leaderboard mine --format json").json()}
    assert (
        max(rows[name]["validation_mean"] for name in ("qda", "adaboost"))
        < rows["baseline"]["validation_mean"]
    )

    for command in ("predict mine table.csv", "explain mine", "report mine", "refit mine"):
        assert "--trust" in automl(command, code=2).err
    assert automl("predict mine table.csv --trust").out.count("\n") == 301
    with pytest.raises(UserError, match="pickle"):
        load("mine")
    assert load("mine", trust=True).score(*make_xy(seed=1)) > 0.75

    automl("export mine --model qda --output best.yaml")
    automl("run best.yaml --out again")
    again = {row["model"]: row for row in automl("leaderboard again --format json").json()}
    assert again["qda"]["validation_scores"] == rows["qda"]["validation_scores"]


def test_a_boosters_own_wrapper_runs_beside_the_built_in_one_with_weights(tmp_path):
    spaces = tmp_path / "wrapped.yaml"
    spaces.write_text("estimator: lightgbm:LGBMRegressor\nparams: {verbose: -1, n_estimators: 40}\n")
    X, y = make_xy("regression")
    model = AutoRegressor(models="lightgbm,wrapped", spaces=spaces, trials=1, seeds=1, workers=1)
    model.fit(X, y, sample_weight=np.linspace(1, 2, len(y)))
    assert model.only("wrapped").score(*make_xy("regression", seed=1)) > 0.7


@pytest.mark.parametrize("features", ["auto", "none"])
def test_an_own_parameter_named_like_a_feature_is_the_estimators_alone(tmp_path, monkeypatch, features):
    monkeypatch.chdir(tmp_path)
    Path("near.py").write_text(
        "from sklearn.neighbors import KNeighborsRegressor\n"
        "def make(neighbours, pca, column_selection):\n"
        "    return KNeighborsRegressor(neighbours, weights=pca, metric=column_selection)\n"
    )
    Path("spaces.yaml").write_text(
        "named: {estimator: 'near:make', params: {neighbours: 7, pca: distance, column_selection: l1}}\n"
        "plain: {estimator: 'sklearn.neighbors:KNeighborsRegressor',\n"
        "        params: {n_neighbors: 7, weights: distance, metric: l1}}\n"
    )
    settings = {"spaces": "spaces.yaml", "features": features, "trials": 1, "seeds": 1, "workers": 1}
    model = AutoRegressor(models="named,plain", **settings).fit(*make_xy("regression"))
    new = make_xy("regression", seed=1)[0]
    np.testing.assert_array_equal(model.only("named").predict(new), model.only("plain").predict(new))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("mine: {estimator: 'sklearn.svm:SVZ'}", "cannot import"),
        ("mine: {estimator: 'sklearn.svm:SVC', params: {gama: 1}}", "'gamma'"),
        ("svm: {estimator: 'sklearn.svm:SVC'}", "new name"),
        ("../up: {estimator: 'sklearn.svm:SVC'}", "new name"),
    ],
)
def test_a_wrong_estimator_is_named_before_training(automl, text, words):
    Path("spaces.yaml").write_text(text)
    assert words in automl("run table.csv --target y --spaces spaces.yaml", code=2).err
