"""The record of every trial and fit, in the run folder. It is the truth; the Optuna studies mirror it."""

import math
import shutil
from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Annotated, Any, Literal

import numpy as np
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError
from safetensors import SafetensorError, safe_open

from automl.errors import UserError
from automl.files import write_atomically
from automl.models.contract import Params
from automl.models.registry import MODELS
from automl.packing import pack
from automl.search.plan import Stage

if TYPE_CHECKING:
    from automl.search.job import Job, Outcome


class Fit(BaseModel):
    # Not a number, and so null in JSON, for a fit on all the training rows.
    loss: Annotated[float, BeforeValidator(lambda stored: math.nan if stored is None else stored)]
    seconds: float
    length: dict[str, int]
    seconds_per_row: float = 0.0  # of predicting a batch, on one core


class Trial(BaseModel):
    """One config, its folds in the search and, if it is a finalist, its seeds."""

    model_config = ConfigDict(ser_json_inf_nan="constants")

    model: str
    number: int
    params: Params
    portfolio_entry: int | None = None
    origin: int | None = None  # the trial whose config this one repeats, at greater length or on more rows
    rows: int | None = None  # if on more: how many
    shortened_to: float | None = None  # the allowance in seconds, if it cut the fit short
    # An interrupted trial was cut off by the clock, a signal or a kill, and says nothing of its config.
    state: Literal["running", "complete", "pruned", "failed", "interrupted"] = "running"
    reason: str = ""
    curve: list[float] = []
    folds: dict[int, Fit] = {}
    seeds: dict[int, Fit] = {}
    wholes: dict[int, Fit] = {}
    finals_error: str = ""
    seconds: float = 0.0  # in the search
    started: datetime = Field(default_factory=datetime.now)

    def __eq__(self, other: object) -> bool:
        """Searching a list for a trial is common, and most differ in their keys."""
        return isinstance(other, Trial) and self.key == other.key and super().__eq__(other)

    @property
    def key(self) -> tuple[str, int]:
        return self.model, self.number

    @property
    def first_key(self) -> tuple[str, int]:
        """That of the trial with its config on the search's own rows."""
        return self.model, self.origin if self.rows and self.origin is not None else self.number

    @property
    def is_prunable(self) -> bool:
        return self.portfolio_entry is None and self.origin is None

    @property
    def is_booster(self) -> bool:
        return self.model in MODELS and "rounds" in self.params

    @property
    def running_means(self) -> list[float]:
        """The mean loss after each fold, as far as the folds are finished without a gap."""
        losses: list[float] = []
        while len(losses) in self.folds:
            losses.append(self.folds[len(losses)].loss)
        return [fmean(losses[: count + 1]) for count in range(len(losses))]

    @property
    def loss(self) -> float:
        return math.fsum([fit.loss for fit in self.folds.values()]) / len(self.folds)

    @property
    def fit_seconds(self) -> float:
        fits = self.seeds or self.folds
        return sum([fit.seconds for fit in fits.values()]) / len(fits)

    @property
    def final_params(self) -> Params:
        """The parameters with the recorded length: the mean of the folds' best steps."""
        steps = defaultdict(list)
        for fit in self.folds.values():
            for name, step in fit.length.items():
                steps[name].append(step)
        return self.params | {name: round(fmean(values)) for name, values in steps.items()}

    @property
    def by_stage(self) -> dict[Stage, dict[int, Fit]]:
        return {"fold": self.folds, "seed": self.seeds, "whole": self.wholes}

    def fits(self) -> Iterator[tuple[Stage, int, Fit]]:
        for stage, fits in self.by_stage.items():
            yield from ((stage, index, fits[index]) for index in sorted(fits))


def best_first(trials: Iterable[Trial]) -> list[Trial]:
    """The complete ones."""
    return sorted((trial for trial in trials if trial.state == "complete"), key=lambda trial: trial.loss)


class Ledger:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._by_model: dict[str, list[Trial]] = defaultdict(list)
        stored = [_read_trial(file) for file in folder.glob("*/*/trial.json")]
        for trial in sorted(stored, key=lambda trial: trial.key):
            self._by_model[trial.model].append(trial)

    def __iter__(self) -> Iterator[Trial]:
        return (trial for model in self.models for trial in self._by_model[model])

    @property
    def models(self) -> list[str]:
        return sorted(self._by_model)

    def of(self, model: str) -> list[Trial]:
        return self._by_model.get(model, [])

    def counted(self, model: str) -> list[Trial]:
        """The trials that count towards the `trials` setting."""
        return [trial for trial in self.of(model) if trial.state != "interrupted"]

    def ranked(self, model: str | None = None) -> list[Trial]:
        """The trials that finished all their folds on the search's rows, best first."""
        return [trial for trial in self._complete(model) if not trial.rows]

    def grown(self, model: str | None = None) -> list[Trial]:
        """Those that finished on more rows, best first. They join the blend, but are compared with none."""
        return [trial for trial in self._complete(model) if trial.rows]

    def leaders(self, models: Iterable[str], count: int) -> list[Trial]:
        """Each model's `count` finalists, best first."""
        each = ([trial for trial in self.ranked(model) if not trial.finals_error][:count] for model in models)
        return sorted((trial for trials in each for trial in trials), key=lambda trial: trial.loss)

    def add(self, model: str, params: Params, **details: Any) -> Trial:
        trial = Trial(model=model, number=len(self.of(model)), params=params, **details)
        self._trial_folder(trial).mkdir(parents=True, exist_ok=True)
        self.save(trial)
        self._by_model[model].append(trial)
        return trial

    def save(self, trial: Trial) -> None:
        write_atomically(self._trial_folder(trial) / "trial.json", trial.model_dump_json().encode())
        if trial.state not in ("running", "complete"):
            shutil.rmtree(self._trial_folder(trial) / "fits", ignore_errors=True)

    def add_fit(self, trial: Trial, job: Job, outcome: Outcome) -> None:
        """Write a finished fit's arrays, and only then enter it in the trial."""
        assert outcome.fitted
        path = self._fit_path(trial, job.stage, job.index)
        path.parent.mkdir(exist_ok=True)
        learner = np.frombuffer(outcome.fitted.learner, np.uint8)
        write_atomically(path, pack(None, vars(outcome.fitted) | {"learner": learner}))
        trial.by_stage[job.stage][job.index] = Fit.model_validate(outcome, from_attributes=True)

    def read_fit(self, trial: Trial, stage: Stage, index: int, *names: str) -> list[np.ndarray]:
        """Some of a fit's arrays: `rows`, `valid`, `test` or `learner`."""
        path = self._fit_path(trial, stage, index)
        try:
            with safe_open(path, "numpy") as file:
                return [file.get_tensor(name) for name in names]
        except FileNotFoundError, SafetensorError:
            raise _damaged(path) from None

    def _complete(self, model: str | None) -> list[Trial]:
        return best_first(self if model is None else self.of(model))

    def _trial_folder(self, trial: Trial) -> Path:
        return self._folder / trial.model / str(trial.number)

    def _fit_path(self, trial: Trial, stage: Stage, index: int) -> Path:
        return self._trial_folder(trial) / "fits" / f"{stage}-{index}.safetensors"


def _read_trial(path: Path) -> Trial:
    try:
        return Trial.model_validate_json(path.read_bytes())
    except ValidationError:
        raise _damaged(path) from None


def _damaged(path: Path) -> UserError:
    return UserError(
        f"{path} is missing or damaged. The predictor still works; to search on, use another --out."
    )
