"""Studies in a real Postgres server, which these tests start on loopback."""

import os
import re
import shutil
import socket
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import quote

import optuna
import psutil
import psycopg
import pytest

from automl.search import database
from tests.processes import start, trials_in, wait_until

PASSWORD = "s3cr@t/word"
QUICK = "run table.csv --target y --trials 3 --seeds 1"
LINEAR = f"{QUICK} --models linear"


class Server:
    def __init__(self, programs, folder):
        self.programs, self.folder = programs, folder
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.url = f"postgresql://automl:{quote(PASSWORD, safe='')}@127.0.0.1:{self.port}/postgres"

    def call(self, program, *arguments):
        user = "postgres" if os.geteuid() == 0 else None  # Postgres refuses to run as root
        command = [self.programs / program, "-D", self.folder / "data", *arguments]
        subprocess.run(command, check=True, user=user, cwd=self.folder, stdout=subprocess.DEVNULL)

    def start(self):
        options = f"-c listen_addresses=127.0.0.1 -p {self.port} -c unix_socket_directories='' -c fsync=off"
        self.call("pg_ctl", "-l", self.folder / "log", "-w", "-o", options, "start")

    def stop(self):
        self.call("pg_ctl", "-m", "immediate", "-w", "stop")

    def execute(self, *statements):
        with psycopg.connect(self.url, autocommit=True) as connection:
            for statement in statements:
                connection.execute(statement)

    def url_of(self, name, user="automl"):
        return self.url.replace("//automl:", f"//{user}:").removesuffix("postgres") + name

    def states(self, folder, name="postgres"):
        url = self.url_of(name).replace("postgresql", "postgresql+psycopg")
        names = [name for name in optuna.get_all_study_names(url) if name.startswith(f"{folder}-")]
        return {
            name: [t.state.name for t in optuna.load_study(study_name=name, storage=url).trials]
            for name in names
        }


@pytest.fixture(scope="module")
def postgres():
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if found is None:
        assert not os.environ.get("AUTOML_REQUIRE_POSTGRES")
        pytest.skip("no Postgres server is installed")
    with tempfile.TemporaryDirectory() as name:
        server = Server(Path(found).resolve().parent, Path(name))
        (server.folder / "password").write_text(PASSWORD)
        if os.geteuid() == 0:
            for path in (server.folder, server.folder / "password"):
                shutil.chown(path, "postgres")
        server.call(
            "initdb", "-U", "automl", "-A", "scram-sha-256", "--pwfile=password", "-E", "UTF8", "--no-sync"
        )
        server.start()
        yield server
        server.stop()


def test_runs_share_a_database_and_the_password_goes_nowhere(automl, postgres, monkeypatch):
    said = [automl(f"{LINEAR} --storage {postgres.url} --out {parent}/same") for parent in "ab"]
    assert [len(states) for states in postgres.states("same").values()] == [3, 3]
    assert not Path("a/same/studies.db").exists()

    automl("report a/same")
    written = [path.read_bytes() for path in Path("a").rglob("*") if path.is_file()]
    said += [automl(f"export a/same --format {form}") for form in ("yaml", "json", "python")]
    printed = [(ran.out + ran.err).encode() for ran in said]
    assert not any(b"s3cr" in content for content in written + printed)

    assert "PGPASSWORD" in automl(f"{LINEAR} --trials 5 --out a/same", code=2).err
    monkeypatch.setenv("PGPASSWORD", PASSWORD)
    automl(f"{LINEAR} --trials 5 --out a/same")
    assert sorted(len(states) for states in postgres.states("same").values()) == [3, 5]


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://automl:hunter2@127.0.0.1:{port}/postgres",
        "postgres://automl@127.0.0.1:{port}/postgres?password=hunter2",
        "postgres://automl@127.0.0.1:{port}/postgres?pwd=hunter2",
        "postgresql://automl:hun@hunter2@127.0.0.1:{port}/postgres",
        "postgresql://automl:hunter2/postgres",
    ],
)
def test_a_wrong_url_is_reported_without_its_password(automl, postgres, url):
    error = automl(f"{LINEAR} --storage {url.format(port=postgres.port)}", code=2).err
    assert "storage" in error
    assert "hunter2" not in error
    assert not Path("runs").exists()


def test_a_restart_in_mid_run_loses_no_trial(automl, postgres):
    line = f"{QUICK} --models lightgbm --trials 60 --workers 1 --storage {postgres.url} --out restart"
    with start(line) as process:
        wait_until(lambda: len(trials_in("restart")) >= 4)
        children = [child.cmdline() for child in psutil.Process(process.pid).children()]
        postgres.stop()
        during = len(trials_in("restart"))
        wait_until(lambda: len(trials_in("restart")) >= min(during + 3, 60))
        postgres.start()
        errors = process.communicate()[1]
    assert process.returncode == 0, errors
    assert during < 60
    assert children
    assert "s3cr" not in f"{children}{errors}"
    [states] = postgres.states("restart").values()
    assert states == [trial.state.upper() for trial in trials_in("restart")]


@pytest.mark.parametrize("backend", ["postgres", "sqlite"])
def test_runs_that_start_together_on_a_new_database_all_open_it(request, tmp_path, backend):
    text = f"sqlite:///{tmp_path}/new.db"
    if backend == "postgres":
        server = request.getfixturevalue("postgres")
        server.execute("CREATE DATABASE untouched")
        text = server.url_of("untouched")
    with ThreadPoolExecutor(4) as threads:
        for storage in threads.map(database.connect, [database.parse_url(text)] * 4):
            assert storage.get_all_studies() == []
            database.disconnect(storage)


def test_the_manuals_team_database_serves_its_members_and_turns_others_away(automl, postgres):
    manual = (Path(__file__).parents[2] / "docs/cluster.md").read_text()
    statements = re.search(r"```sql\n(.*?)```", manual, re.DOTALL)[1].splitlines()
    passwords = [f"ALTER ROLE {user} PASSWORD '{PASSWORD}'" for user in ("ada", "bo", "guest")]
    postgres.execute(*statements, "CREATE ROLE guest LOGIN", *passwords)
    for user in ("ada", "bo"):
        automl(f"{LINEAR} --storage {postgres.url_of('studies', user)} --out {user}/team")
    assert [len(states) for states in postgres.states("team", "studies").values()] == [3, 3]
    error = automl(f"{LINEAR} --storage {postgres.url_of('studies', 'guest')}", code=2).err
    assert "permission denied" in error
