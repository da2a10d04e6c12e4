"""The manual and the study files keep up with the code."""

import re
from pathlib import Path

import pytest

from automl.metrics.metric import METRICS
from automl.models.registry import MODELS
from automl.search.lineup import Lineup
from automl.search.space_files import overridden_spaces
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
    (tmp_path / "spaces.yaml").write_text(example)
    assert overridden_spaces(tmp_path / "spaces.yaml").keys() == {"lightgbm", "node_ple"}


def test_the_readmes_python_example_runs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    exec(re.search(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[1], {})
    assert "ensemble" in capsys.readouterr().out
