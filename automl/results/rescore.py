"""A finished run's leaderboard under other metrics, and several runs side by side."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean

from automl.errors import UserError
from automl.metrics.metric import check_metric_name, metric_names, named_metric
from automl.packing import unpack
from automl.results.archive import EVIDENCE, read_archive
from automl.results.folder import RunFolder
from automl.results.leaderboard import BASELINE, ENSEMBLE, Evidence, Row, score_rows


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


def mean_ranks(leaderboards: Sequence[Sequence[Row]]) -> Mapping[str, float]:
    """Each single model's mean place, among the models that have a score on every leaderboard."""
    scored = [
        {row.model: row.validation_mean for row in rows if row.validation_mean is not None}
        for rows in leaderboards
    ]
    shared = set.intersection(*map(set, scored)) - {ENSEMBLE, BASELINE}

    def place(model: str, scores: Mapping[str, float]) -> float:
        order = [score for name, score in scores.items() if name in shared]  # best first
        return fmean(position for position, score in enumerate(order, start=1) if score == scores[model])

    return {model: fmean(place(model, scores) for scores in scored) for model in shared}
