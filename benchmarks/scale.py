"""Run the command on a made-up table, and measure its time, its memory and its loss.

    python benchmarks/scale.py ROWS COLUMNS CLASSES LEVELS [FLAGS OF automl run...]

LEVELS is the number of levels of one more column, a category, or 0 for none. Memory is the peak over the
command and all its workers: `shared` counts a page that several of them map once, and `summed` each time.
"""

import json
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil
from made_up import made_up_table

from automl.results.archive import read_archive
from automl.results.folder import RunFolder


def watch(command: list[str]) -> dict[str, float]:
    started, process, shared, summed = time.monotonic(), psutil.Popen(command, stdout=sys.stderr), 0, 0
    while process.poll() is None:
        with suppress(psutil.Error):
            family = [each.memory_full_info() for each in (process, *process.children(recursive=True))]
            shared, summed = max(shared, sum(m.pss for m in family)), max(summed, sum(m.rss for m in family))
        with suppress(psutil.TimeoutExpired):
            process.wait(0.5)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return {"seconds": time.monotonic() - started, "shared_gib": shared / 2**30, "summed_gib": summed / 2**30}


def main(sizes: list[int], flags: list[str]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        data, out = Path(folder, "table.parquet"), Path(folder, "run")
        made_up_table(*sizes).to_parquet(data)
        costs = watch(
            [sys.executable, "-m", "automl", "run", str(data), "--target=y", f"--out={out}", *flags]
        )
        losses = {row.model: row.test_mean for row in read_archive(out)[0].leaderboard}
        trials = list(RunFolder(out).ledger())
    for trial in sorted((trial for trial in trials if trial.rows), key=lambda trial: trial.started):
        ending = f"{trial.loss:.4f}" if trial.folds else trial.reason
        print(f"{trial.model} on {trial.rows:,} rows, {trial.seconds:.0f} s: {ending}", file=sys.stderr)
    fits = sum(len(trial.folds) + len(trial.seeds) for trial in trials)
    figures = costs | {"fits": fits, "loss": losses["ensemble"], "constant_loss": losses["baseline"]}
    print(json.dumps({name: round(value, 4) for name, value in figures.items()}))


if __name__ == "__main__":
    if len(sys.argv) < 5:
        sys.exit(__doc__)
    main([int(size) for size in sys.argv[1:5]], sys.argv[5:])
