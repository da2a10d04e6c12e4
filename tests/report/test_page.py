import shutil
from pathlib import Path

import pytest

from automl import AutoClassifier, AutoRegressor, load
from tests.report.hostile import FORMULA, IMAGE, QUOTES, SCRIPT, TARGET
from tests.tables import make_xy

COMMON = {"Each seed's score", "Best score over time", "Column importance", "Effect of a", "Effect of colour"}
OF_CLASSES = {"Confusion", "Calibration", "ROC", "Precision and recall"}


def open_report(tab, path):
    tab.page.goto(Path(path).resolve().as_uri())
    tab.page.wait_for_function(
        "() => [...document.querySelectorAll('[data-chart]')].every(c => c.querySelector('.trace, .hm'))"
    )
    return set(tab.page.locator("figure h3").all_inner_texts())


def test_a_moved_runs_report_opens_offline_and_leads_with_the_answer(automl, finished_run, tab):
    shutil.copytree(finished_run, "moved", ignore=shutil.ignore_patterns("studies.db*"))
    automl("report moved")
    tab.page.set_viewport_size({"width": 390, "height": 800})
    extras = {"Which differences are real", "Score and prediction time", "Parameters of lightgbm"}
    assert open_report(tab, "moved/report.html") >= COMMON | OF_CLASSES | extras
    assert tab.page.evaluate("document.documentElement.scrollWidth") <= 390

    rows = {row["model"]: row for row in automl("leaderboard moved --format json").json()}
    header = tab.page.inner_text("header")
    assert f"{rows['ensemble']['test_mean']:.4f}" in header
    assert "of 100 test rows" in header
    assert "It relies most on “a”" in header
    assert not tab.faults


@pytest.mark.parametrize(
    ("task", "titles"), [("multiclass", OF_CLASSES), ("regression", {"True and predicted", "Residuals"})]
)
def test_an_estimators_report_shows_in_a_notebooks_frame(task, titles, tab, tmp_path):
    estimator = AutoRegressor if task == "regression" else AutoClassifier
    model = estimator(models="linear", trials=1, seeds=3, folds=3, workers=1).fit(*make_xy(task))
    report = model.report()
    report.save(tmp_path / "report.html")
    assert open_report(tab, tmp_path / "report.html") >= COMMON | titles

    (tmp_path / "cell.html").write_text(f"<meta charset=utf-8>{report._repr_html_()}", encoding="utf-8")
    tab.page.goto((tmp_path / "cell.html").as_uri())
    tab.page.frame_locator("iframe").locator(".trace").first.wait_for(state="attached")
    assert not tab.faults

    model.save(tmp_path / "saved")
    bare = load(tmp_path / "saved").report().html
    assert "Which model is best?" in bare
    assert "What does it rely on?" not in bare


def test_users_text_stays_text_in_the_page_and_its_figures(automl, hostile_run, tab):
    automl(f"report {hostile_run} --output report.html")
    assert open_report(tab, "report.html") >= {f"Effect of {name}" for name in (SCRIPT, FORMULA, QUOTES)}
    assert tab.page.title() == tab.page.inner_text("h1") == f"Predicting {TARGET}"
    assert IMAGE in tab.page.inner_text("table.profile")
    ticks = set(tab.page.locator(".ytick text").all_text_contents())
    assert ticks >= {FORMULA, "<i>'no'\\</i>", "<b>b</b>", "&amp;", SCRIPT[:21] + "…", QUOTES[:21] + "…"}
    assert tab.page.locator("main img, main script").count() == 0
    assert not tab.faults


def test_it_replaces_neither_the_table_nor_a_part_of_the_run(automl, finished_run):
    assert "an input" in automl(f"report {finished_run} -o {finished_run.parent}/table.csv", code=2).err
    assert (
        "part of a run" in automl(f"report {finished_run} -o {finished_run}/held_out.safetensors", code=2).err
    )
    assert "not a run folder" in automl("report nowhere", code=2).err
