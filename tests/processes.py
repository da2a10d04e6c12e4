"""The command as a process of its own, for tests that signal or kill it."""

import shlex
import subprocess
import sys
import time
from pathlib import Path

import psutil

from automl.results.folder import RunFolder


def start(line, **options):
    command = [sys.executable, "-m", "automl", *shlex.split(line)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options)


def wait_until(condition, seconds=120):
    give_up = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < give_up, "the condition never held"
        time.sleep(0.02)
    return result


def trials_in(folder, *states):
    return [trial for trial in RunFolder(Path(folder)).ledger() if not states or trial.state in states]


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
