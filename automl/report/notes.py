"""The leaderboard as a note on each of a run's studies."""

import textwrap
import threading
from pathlib import Path

import optuna
from optuna.storages import RDBStorage
from optuna_dashboard import get_note, save_note

from automl.results.archive import Summary, read_archive
from automl.results.folder import PREDICTOR
from automl.results.grids import leaderboard_grid
from automl.results.verdict import verdict

_WIDTH = 100
_HEADING = "## Leaderboard\n"
_END = "*The run rewrites the note down to here. Your own text can follow.*"


class Notes:
    """Written by the dashboard rather than by the run, which would pay a second to import its library."""

    def __init__(self, run: Path, prefix: str, storage: RDBStorage) -> None:
        self._run, self._prefix, self._storage = run, prefix, storage
        self._written: int | None = None  # when the archive was written that the notes show
        self._lock = threading.Lock()

    def refresh(self) -> None:
        archive = self._run / PREDICTOR
        with self._lock:
            if not archive.is_file() or (written := archive.stat().st_mtime_ns) == self._written:
                return
            ours = leaderboard_note(read_archive(self._run)[0])
            for name in optuna.get_all_study_names(self._storage):
                if name.rpartition("/")[0] == self._prefix:
                    study = optuna.load_study(study_name=name, storage=self._storage)
                    if (note := _merged(ours, before := get_note(study))) != before:
                        save_note(study, note)
            self._written = written


def leaderboard_note(summary: Summary) -> str:
    """One block of code: the dashboard sets a Markdown table too tightly, and reads no markup in a block."""
    grid = leaderboard_grid(summary.leaderboard)
    cells = [grid.header, *grid.rows]
    first, *widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    table = [
        "  ".join([name.ljust(first), *map(str.rjust, figures, widths, strict=True)]).rstrip()
        for name, *figures in cells
    ]
    remarks = [*grid.notes, *verdict(summary), *(f"Warning: {warning}" for warning in summary.warnings)]
    lines = [*table, "", *(line for remark in remarks for line in textwrap.wrap(remark, _WIDTH))]
    return f"{_HEADING}\n" + "".join(f"    {line}\n" for line in lines) + f"\n{_END}"


def _merged(ours: str, note: str) -> str:
    r"""Whatever the user wrote stays.

    >>> _merged("new", f"above\n{_HEADING}old{_END}\nbelow"), _merged("new", "mine")
    ('above\nnew\nbelow', 'new\n\nmine')
    """
    old, end, below = note.partition(_END)
    if end and _HEADING in old:
        return old.rpartition(_HEADING)[0] + ours + below
    return f"{ours}\n\n{note}".rstrip()
