import http.client
import json
import shlex
import shutil
import threading
from contextlib import contextmanager
from pathlib import Path

import optuna
import pytest
from optuna_dashboard import get_note, save_note

from automl.errors import UserError
from automl.report.dashboard import dashboard_server
from tests.report.hostile import LEAK, TARGET, hostile_table


@contextmanager
def serving(run):
    with dashboard_server(run, 0, None) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


@pytest.fixture
def server(finished_run, tmp_path):
    with serving(shutil.copytree(finished_run, tmp_path / "copy")) as server:  # it writes its notes
        yield server


def ask(server, path, method="GET", **headers):
    connection = http.client.HTTPConnection("127.0.0.1", server.server_port, timeout=60)
    connection.request(method, path, headers=headers)
    response = connection.getresponse()
    return response.status, response.read()


def test_it_serves_each_models_study_with_its_pruned_trials_on_loopback(server):
    assert server.server_address[0] == "127.0.0.1"
    studies = {
        study["study_name"]: study for study in json.loads(ask(server, "/api/studies")[1])["study_summaries"]
    }
    assert studies.keys() == {"run/lightgbm", "run/linear"}
    detail = json.loads(ask(server, f"/api/studies/{studies['run/lightgbm']['study_id']}")[1])
    assert {trial["state"] for trial in detail["trials"]} == {"Complete", "Pruned"}
    assert detail["objective_names"] == ["log_loss"]


def test_another_sites_page_cannot_use_it(server):
    assert ask(server, "/api/studies", Host="site.invalid")[0] == 403
    assert ask(server, "/api/studies/1", "DELETE", Origin="http://site.invalid")[0] == 403
    assert ask(server, "/api/studies", Origin=f"http://127.0.0.1:{server.server_port}")[0] == 200


def test_a_port_in_use_is_named(server, finished_run):
    with pytest.raises(UserError, match="--port"):
        dashboard_server(finished_run, server.server_port, None)


def test_a_browser_shows_the_curves_and_why_a_trial_was_pruned(server, tab):
    [study] = [
        study["study_id"]
        for study in json.loads(ask(server, "/api/studies")[1])["study_summaries"]
        if study["study_name"] == "run/lightgbm"
    ]
    trials = json.loads(ask(server, f"/api/studies/{study}")[1])["trials"]
    pruned = next(trial["number"] for trial in trials if trial["state"] == "Pruned")
    address = f"http://127.0.0.1:{server.server_port}/dashboard/studies/{study}"
    tab.page.goto(address)
    tab.page.get_by_text("Intermediate values").first.wait_for()
    tab.page.locator(".ytitle", has_text="log_loss").first.wait_for()
    tab.page.goto(f"{address}/trials?numbers={pruned}")
    tab.page.get_by_text("behind the best trials").first.wait_for()
    assert "seconds" in tab.page.inner_text("body")
    assert not tab.faults


def test_the_note_follows_the_run_keeps_the_users_own_words_and_shows_names_as_text(automl, tab):
    hostile_table().to_csv("table.csv", index=False)
    line = f"run table.csv --target {shlex.quote(TARGET)} --models linear --seeds 1 --workers 1 --out run"
    automl(f"{line} --trials 1")
    study = optuna.load_study(study_name="run/linear", storage="sqlite:///run/studies.db")
    save_note(study, "my own words")
    with serving(Path("run")) as server:
        ask(server, "/api/studies")
        first = get_note(study)
        automl(f"{line} --trials 2")
        tab.page.goto(f"http://127.0.0.1:{server.server_port}/dashboard/studies/1/note")
        tab.page.get_by_text("my own words").wait_for()
        shown = " ".join(tab.page.inner_text("body").split())
    assert "baseline" in first
    assert get_note(study) != first
    assert shown.count("baseline") == 1
    assert LEAK in shown
    assert not tab.faults
