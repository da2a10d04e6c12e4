"""The manual and the study files keep up with the code."""

import json
import re
import shlex
import shutil
import sys
from http.client import HTTPConnection
from pathlib import Path
from wsgiref.simple_server import WSGIServer

import pytest

from automl.metrics.metric import METRICS
from automl.models.registry import MODELS
from automl.search.lineup import Lineup
from automl.search.space_files import declared_spaces, overridden_spaces
from automl.settings import SETTING_NAMES, read_study_file, validated

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]
STUDIES = sorted(
    path for path in ROOT.glob("studies/**/*.yaml") if "spaces" not in path.relative_to(ROOT).parts
)


@pytest.mark.parametrize(
    ("page", "names"), [("settings", SETTING_NAMES), ("settings", METRICS), ("models", MODELS)]
)
def test_every_public_name_is_documented(page, names):
    text = (ROOT / f"docs/{page}.md").read_text()
    assert [name for name in names if f"`{name}`" not in text] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize("path", STUDIES, ids=lambda path: path.stem)
def test_study_files_hold_valid_settings(path):
    assert Lineup.of(validated(read_study_file(path))).models


def test_the_example_space_is_valid(tmp_path):
    example = re.search(r"```yaml\n(.*?)```", (ROOT / "docs/spaces.md").read_text(), re.DOTALL)[1]
    (path := tmp_path / "spaces.yaml").write_text(example)
    assert overridden_spaces(declared_spaces(path), path).keys() == {"lightgbm", "node_ple"}


def test_the_readme_lists_every_page():
    index = (ROOT / "README.md").read_text().partition("## Manual")[2]
    assert [page.name for page in ROOT.glob("docs/*.md") if f"(docs/{page.name})" not in index] == []


def blocks_of(page):
    return re.findall(r"^```(\w+)\n(.*?)^```", (ROOT / page).read_text(), re.DOTALL | re.MULTILINE)


def follow(automl, blocks):
    """Do as a reader would: save a block that starts with a file's name, and run the others."""
    printed = []
    for language, text in blocks:
        if named := re.match(r"# (\S+\.(?:py|yaml))\n", text):
            Path(named[1]).write_text(text)
        elif language == "python":
            exec(text, {})
        else:
            for command in re.split(r"\n|&&", text.strip()):
                program, *words = shlex.split(command, comments=True)
                if Path(program).name == "automl":
                    printed.append(automl(shlex.join(cheaply(words))))
                else:  # .ci/run runs the line that installs and tests
                    assert program in ("python3.14", ".venv/bin/pip", ".venv/bin/pytest")
    return printed


def cheaply(words):
    """The same command with less to train. Of a repeated flag, the last counts."""
    if words[0] != "run":
        return [*words, *{"dashboard": ["--port", "0"], "refit": ["--workers", "1"]}.get(words[0], [])]
    if "best.yaml" not in words:
        words = ["lightgbm,linear" if word == "all" else word for word in words]
        words += ["--trials", "2"] + ([] if "--models" in words else ["--models", "lightgbm,linear"])
    return [*words, "--folds", "3", "--seeds", "3", "--workers", "1"]


@pytest.fixture
def dashboard_studies(monkeypatch):
    """The names that the dashboard serves. It answers one request, in place of waiting for Ctrl-C."""
    names = []

    def serve_once(server):
        connection = HTTPConnection(*server.server_address, timeout=60)
        connection.request("GET", "/api/studies")
        server.handle_request()
        names.extend(study["study_name"] for study in json.load(connection.getresponse())["study_summaries"])

    monkeypatch.setattr(WSGIServer, "serve_forever", serve_once)
    return names


def test_the_readmes_examples_run(automl, dashboard_studies, capsys):
    shutil.copytree(ROOT / "studies", "studies")
    follow(automl, [blocks_of("docs/first-run.md")[0], *blocks_of("README.md")])
    assert "ensemble" in capsys.readouterr().out
    assert sorted(run.name for run in Path("runs").iterdir()) == [
        "all",
        "breast_cancer-target",
        "churn-Churn",
    ]
    assert Path("predictions.csv").read_text().startswith("id,prediction,proba_No,proba_Yes\nC-1000,")
    assert dashboard_studies == ["churn-Churn/lightgbm", "churn-Churn/linear"]


def test_the_first_run_goes_as_it_is_told(automl, dashboard_studies, monkeypatch):
    monkeypatch.syspath_prepend(Path.cwd())  # so that it leaves the path again with the test
    profile, *_, predicted = follow(automl, blocks_of("docs/first-run.md"))
    del sys.modules["my_models"]
    assert "--missing=-999" in profile.out
    assert "identifiers: 'id'" in profile.out
    assert Path("report.html").stat().st_size > 1e6
    assert re.search(
        r"^fourier & .*\\pm.* & .*\\pm.* & [12]\.\d\d ", Path("both.tex").read_text(), re.MULTILINE
    )
    assert dashboard_studies == ["churn/fourier", "churn/lightgbm"]
    assert len(predicted.out.splitlines()) == 21

    first, again = (automl(f"export paper/{run} --format json").json() for run in ("churn", "again"))
    for model in ("fourier", "lightgbm"):
        assert again[model]["validation_mean"] == pytest.approx(first[model]["validation_mean"])
