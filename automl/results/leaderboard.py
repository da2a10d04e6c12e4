"""Each model's scores over the seeds of its finals, and how sure its distance from the best is."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, stdev
from typing import Any

import numpy as np
from pydantic import BaseModel

from automl.metrics.metric import Metric, Truth
from automl.results.significance import paired_test
from automl.search.ledger import Ledger, Trial

ENSEMBLE, BASELINE = "ensemble", "baseline"
_UNPAIRED = "validated on the search's split alone, not on the seeds' rows"


class Row(BaseModel):
    model: str
    metric: str
    validation_mean: float | None = None
    validation_std: float | None = None
    test_mean: float | None = None
    test_std: float | None = None
    seeds: int = 0
    trials: int = 0
    pruned: int = 0
    failed: int = 0
    fit_seconds: float | None = None  # of one final; for the ensemble, of all its members
    difference: float | None = None  # this row's score less the best single model's, over their shared seeds
    difference_low: float | None = None  # its 95% interval
    difference_high: float | None = None
    p_value: float | None = None
    search_score: float | None = None  # what chose the trial, and so optimistic
    weight: float | None = None  # in the ensemble
    whole_fits: int = 0  # seeds on all the training rows, which predict in the ensemble but have no score
    note: str = ""
    trial: int | None = None
    params: dict[str, Any] | None = None
    validation_scores: dict[int, float] = {}  # by seed
    test_scores: dict[int, float] = {}

    @property
    def is_single(self) -> bool:
        return self.model not in (ENSEMBLE, BASELINE)


@dataclass(frozen=True)
class Evidence:
    """What the scores come from, besides the finals' predictions. It is stored, for rescoring."""

    train: Truth
    test: Truth | None
    seed_rows: list[np.ndarray]  # the validation rows of each seed
    overlap: float  # validation rows per training row
    constants: np.ndarray  # per seed: the class shares or the mean of its training rows
    blend_rows: np.ndarray
    blend_valid: np.ndarray
    blend_decisions: np.ndarray
    blend_test: np.ndarray
    blend_test_decisions: np.ndarray

    def to_arrays(self) -> dict[str, np.ndarray]:
        arrays = {name: value for name, value in vars(self).items() if isinstance(value, np.ndarray)}
        for side, truth in (("train", self.train), ("test", self.test)):
            arrays |= (
                {f"{side}.{name}": v for name, v in vars(truth).items() if v is not None} if truth else {}
            )
        seeds = {f"seed_rows.{seed}": rows for seed, rows in enumerate(self.seed_rows)}
        return arrays | seeds | {"overlap": np.array(self.overlap)}

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> Evidence:
        return cls(
            train=Truth(arrays["train.y"], arrays.get("train.weight")),
            test=Truth(arrays["test.y"], arrays.get("test.weight")) if "test.y" in arrays else None,
            seed_rows=[arrays[f"seed_rows.{seed}"] for seed in range(len(arrays["constants"]))],
            overlap=float(arrays["overlap"]),
            **{name: array for name, array in arrays.items() if name.startswith(("blend_", "constants"))},
        )


def describe_model(model: str, ledger: Ledger, metric: Metric) -> Row:
    """The model's row before scoring: its trial counts, and the finalist that stands for it."""
    trials, ranked = ledger.counted(model), ledger.ranked(model)
    row = Row(model=model, metric=metric.name, trials=len(trials))
    row.pruned, row.failed = (sum(trial.state == state for trial in trials) for state in ("pruned", "failed"))
    if not ranked:
        failure = next((trial for trial in trials if trial.state == "failed"), None)
        cut_off = (
            f"no trial finished: {ledger.of(model)[-1].reason}" if ledger.of(model) else "not reached in time"
        )
        row.note = f"failed: {failure.reason}" if failure else cut_off
        return row
    chosen = min(ranked, key=_finalist_order)
    row.trial, row.params, row.fit_seconds = chosen.number, chosen.final_params, chosen.fit_seconds
    row.search_score = metric.as_score(chosen.loss)
    if chosen.finals_error:
        row.note = f"its finals failed: {chosen.finals_error}"
    elif not chosen.seeds:
        row.note = "no time for its finals"
    return row


def score_rows(described: Sequence[Row], ledger: Ledger, evidence: Evidence, metric: Metric) -> list[Row]:
    """The leaderboard under `metric`, best first. Only validation scores order it."""
    models = [_score_model(row, ledger, evidence, metric) for row in described if row.is_single]
    most_seeds = max(row.seeds for row in models)
    best = best_single(sorted(models, key=lambda row: _rank(row, metric)))
    seeds = sorted(best.validation_scores) or list(range(len(evidence.seed_rows)))
    rows = [
        _score_ensemble(row_of(described, ENSEMBLE), seeds, evidence, metric),
        *models,
        _score_baseline(seeds, evidence, metric),
    ]
    for row in models:
        if 0 < row.seeds < most_seeds and not row.note:
            row.note = f"only {row.seeds} of {most_seeds} seeds ran, so its mean is over other rows"
    for row in rows:
        if row is not best and (test := paired_test(_differences(row, best, evidence), evidence.overlap)):
            row.difference, row.difference_low, row.difference_high, row.p_value = test
    return sorted(rows, key=lambda row: _rank(row, metric))


def row_of(rows: Sequence[Row], model: str) -> Row:
    return next(row for row in rows if row.model == model)


def best_single(rows: Sequence[Row]) -> Row:
    """Of a ranked leaderboard: the model that the paired tests compare the others with.

    A mean over fewer folds is not comparable, so it is the first of those with the most seeds.
    """
    return max((row for row in rows if row.is_single), key=lambda row: row.seeds)


def doubt_about(rows: Sequence[Row]) -> str | None:
    """A warning, if the constant guess leads a ranked leaderboard or ties for the lead."""
    if row_of(rows, BASELINE).validation_mean != rows[0].validation_mean:
        return None
    return "No model beats the constant guess. The columns may say nothing about the target."


def _differences(row: Row, best: Row, evidence: Evidence) -> list[float]:
    """One for each split that the two share. Seeds that repeat a split add no evidence about new rows."""
    by_split = defaultdict(list)
    for seed in sorted(row.validation_scores.keys() & best.validation_scores.keys()):
        by_split[evidence.seed_rows[seed].tobytes()].append(
            row.validation_scores[seed] - best.validation_scores[seed]
        )
    return [fmean(differences) for differences in by_split.values()]


def _finalist_order(trial: Trial) -> tuple[int, float]:
    return -len(trial.seeds), fmean(fit.loss for fit in trial.seeds.values()) if trial.seeds else trial.loss


def _rank(row: Row, metric: Metric) -> tuple[float, ...]:
    scores = (row.validation_mean, row.search_score)
    return tuple(math.inf if score is None else metric.as_loss(score) for score in scores)


def _with_scores(row: Row, metric: Metric, validation: dict[int, float], test: dict[int, float]) -> Row:
    """A score that is undefined on any seed has no mean: averaging the rest would break the pairing."""
    scores: dict[str, Any] = {"seeds": len(validation), "metric": metric.name}
    scores |= dict.fromkeys(("difference", "difference_low", "difference_high", "p_value"))
    for side, by_seed in (("validation", validation), ("test", test)):
        values = list(by_seed.values()) if all(map(math.isfinite, by_seed.values())) else []
        scores[f"{side}_scores"] = by_seed if values else {}
        scores[f"{side}_mean"] = fmean(values) if values else None
        scores[f"{side}_std"] = stdev(values) if len(values) > 1 else None
    if metric.name != row.metric:
        scores["search_score"] = None
    return row.model_copy(update=scores)


def _score_model(row: Row, ledger: Ledger, evidence: Evidence, metric: Metric) -> Row:
    if row.trial is None:
        return _with_scores(row, metric, {}, {})
    validation, test = {}, {}
    trial = ledger.of(row.model)[row.trial]
    for seed in sorted(trial.seeds):
        rows, valid, test_prediction = ledger.read_fit(trial, "seed", seed, "rows", "valid", "test")
        validation[seed] = metric.score(evidence.train.take(rows), valid)
        if evidence.test:
            test[seed] = metric.score(evidence.test, test_prediction)
    return _with_scores(row, metric, validation, test)


def _score_ensemble(row: Row, seeds: list[int], evidence: Evidence, metric: Metric) -> Row:
    """Scored on the validation rows of the best model's seeds, wherever it has predicted them all."""
    by_labels = metric.reads == "labels"
    valid = evidence.blend_decisions if by_labels else evidence.blend_valid
    is_paired = all(np.isin(evidence.seed_rows[seed], evidence.blend_rows).all() for seed in seeds)
    row_sets = {seed: evidence.seed_rows[seed] for seed in seeds} if is_paired else {0: evidence.blend_rows}
    validation = {
        seed: metric.score(evidence.train.take(rows), valid[np.searchsorted(evidence.blend_rows, rows)])
        for seed, rows in row_sets.items()
    }
    test = evidence.blend_test_decisions if by_labels else evidence.blend_test
    scored = _with_scores(
        row, metric, validation, {0: metric.score(evidence.test, test)} if evidence.test else {}
    )
    if not is_paired:
        scored.validation_scores = {}
        _add_note(scored, _UNPAIRED)
    if evidence.test and scored.test_mean is None:
        _add_note(scored, f"{metric.name} is undefined on the test rows, so no row has a test score")
    return scored


def _add_note(row: Row, note: str) -> None:
    if note not in row.note:  # a rescored row may have it already
        row.note = "; ".join(filter(None, [row.note, note]))


def _score_baseline(seeds: list[int], evidence: Evidence, metric: Metric) -> Row:
    def score(truth: Truth, seed: int) -> float:
        constant = evidence.constants[seed]
        return metric.score(truth, np.broadcast_to(constant, (len(truth.y), *constant.shape)))

    validation = {seed: score(evidence.train.take(evidence.seed_rows[seed]), seed) for seed in seeds}
    test = {seed: score(evidence.test, seed) for seed in seeds} if evidence.test else {}
    return _with_scores(Row(model=BASELINE, metric=metric.name), metric, validation, test)
