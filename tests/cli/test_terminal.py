import os
import subprocess
import sys
from contextlib import suppress

import pytest

pty = pytest.importorskip("pty")


def test_a_terminal_gets_live_progress_and_its_cursor_back(automl):
    reader, terminal = pty.openpty()
    line = "run table.csv --target y --models lightgbm --trials 20 --seeds 3"
    environment = {name: value for name, value in os.environ.items() if name != "CI"} | {"TERM": "xterm"}
    with subprocess.Popen(
        [sys.executable, "-m", "automl", *line.split()], stdout=terminal, stderr=terminal, env=environment
    ):
        os.close(terminal)
        screen = b""
        with suppress(OSError):  # how Linux ends a terminal's output
            while chunk := os.read(reader, 65536):
                screen += chunk
    os.close(reader)
    text = screen.decode()
    assert all(words in text for words in ("best log_loss", "Ctrl-C keeps", "ensemble", "automl predict"))
    assert text.rindex("\x1b[?25h") > text.rindex("\x1b[?25l")
