import http.client
import json
import threading

import pytest

from automl.errors import UserError
from automl.report.dashboard import dashboard_server


@pytest.fixture
def server(finished_run):
    with dashboard_server(finished_run, 0, None) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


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
