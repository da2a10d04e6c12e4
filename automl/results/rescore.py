"""The leaderboards of finished runs, as stored or under other metrics."""

from collections.abc import Sequence
from pathlib import Path

from automl.errors import UserError
from automl.metrics.metric import check_metric_name, metric_names, named_metric
from automl.packing import unpack
from automl.results.archive import EVIDENCE, read_archive
from automl.results.folder import RunFolder
from automl.results.leaderboard import Evidence, Row, score_rows


def read_leaderboards(folders: Sequence[Path], metrics: Sequence[str]) -> dict[tuple[str, str], list[Row]]:
    """Ranked rows by run and metric. Of several runs, each takes the metrics that suit its task."""
    names = [folder.resolve().name for folder in folders]
    labels = names if len(set(names)) == len(names) else [str(folder) for folder in folders]
    boards: dict[tuple[str, str], list[Row]] = {}
    for folder, label in zip(folders, labels, strict=True):
        suitable = metric_names(read_archive(folder)[0].task)
        chosen = [
            name
            for name in dict.fromkeys(metrics)
            if check_metric_name(name) in suitable or len(folders) == 1
        ]
        for row in _read_leaderboard(folder, chosen):
            boards.setdefault((label, row.metric), []).append(row)
    return boards


def _read_leaderboard(folder: Path, metrics: Sequence[str]) -> list[Row]:
    """The stored rows or, for each of `metrics` in turn, the same finalists rescored and ranked by it."""
    summary, files = read_archive(folder, *([EVIDENCE] if metrics else []))
    if not metrics:
        return summary.leaderboard
    ledger = RunFolder(folder).ledger()
    if EVIDENCE not in files or not ledger.models:
        raise UserError(
            f"{folder} holds a predictor without its trials. Only a whole run folder can be rescored."
        )
    evidence = Evidence.from_arrays(unpack(files[EVIDENCE])[1])
    for trial in ledger:  # a later call that was killed may have added seeds
        trial.seeds = {seed: fit for seed, fit in trial.seeds.items() if seed < len(evidence.seed_rows)}
    chosen = [named_metric(name, summary.task, summary.positive) for name in metrics]
    return [row for metric in chosen for row in score_rows(summary.leaderboard, ledger, evidence, metric)]
