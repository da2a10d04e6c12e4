import io
import json
import shlex
import sys
import warnings
from contextlib import chdir, redirect_stderr, redirect_stdout
from dataclasses import dataclass
from unittest.mock import patch

import pytest

from tests.tables import make_table


@dataclass
class Finished:
    code: int
    out: str
    err: str

    def json(self):
        return json.loads(self.out)


def run_command(line, *, code=0):
    """The command in this process, which spares each test the imports. Its workers are real processes."""
    from automl.cli.main import main

    out, err = io.StringIO(), io.StringIO()
    with (
        patch.object(sys, "argv", ["automl", *shlex.split(line)]),
        redirect_stdout(out),
        redirect_stderr(err),
        warnings.catch_warnings(),
        pytest.raises(SystemExit) as ending,
    ):
        main()
    finished = Finished(ending.value.code or 0, out.getvalue(), err.getvalue())
    assert finished.code == code, finished.err
    return finished


@pytest.fixture
def automl(tmp_path, monkeypatch):
    """Runs a command line in an empty folder that holds table.csv."""
    monkeypatch.chdir(tmp_path)
    make_table().to_csv("table.csv", index=False)
    return run_command


@pytest.fixture(scope="session")
def finished_run(tmp_path_factory):
    """A binary comparison of two models, beside its table.csv. Tests must not change it."""
    folder = tmp_path_factory.mktemp("finished")
    with chdir(folder):
        make_table(n_rows=500).to_csv("table.csv", index=False)
        run_command("run table.csv --target y --models lightgbm,linear --trials 14 --workers 1 --out run")
    return folder / "run"
