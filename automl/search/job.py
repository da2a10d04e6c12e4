"""The one unit of work: fit a config on one split. A search fold and a final seed are the same job."""

import math
import time
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Literal, Self

import numpy as np

from automl.data.rows import Rows, Shape, Split
from automl.data.split import Splitter
from automl.metrics.metric import Metric, Truth
from automl.models.contract import Params
from automl.models.learner import Learner, Lesson
from automl.models.watch import CHECKPOINTS, Judge, OutOfTimeError, PrunedError, TooSlowError
from automl.search.experiment import Experiment
from automl.search.plan import Plan, Stage

_CACHED_CELLS = 20_000_000
_TIMED_ROWS = 300
_SAFE_SHARE = 0.7  # of the time left, for a fit that would be lost if the deadline overtook it


@dataclass(frozen=True)
class Job:
    model: str
    trial: int
    stage: Stage
    index: int
    params: Params
    stops_early: bool = False  # only then does the fit see the validation rows
    prune_above: tuple[float, ...] = (math.inf,) * CHECKPOINTS
    allowance: float = math.inf  # seconds; a longer config is shortened beforehand
    seconds_left: float = math.inf
    rows: int | None = None  # to learn from, in place of the plan's: a fit too costly to lose to the clock


@dataclass(frozen=True)
class Fitted:
    """What a finished fit leaves for the blend and the leaderboard."""

    rows: np.ndarray  # the validation rows' positions
    valid: np.ndarray
    test: np.ndarray  # empty without test rows
    learner: bytes


@dataclass(frozen=True)
class Outcome:
    status: Literal["done", "pruned", "interrupted", "failed"]
    reason: str = ""
    seconds: float = 0.0
    curve: list[float] = field(default_factory=list)
    loss: float = math.nan
    params: Params = field(default_factory=dict)
    length: dict[str, int] = field(default_factory=dict)
    fitted: Fitted | None = None
    seconds_per_row: float = 0.0


@dataclass(frozen=True)
class Workload:
    """All that a worker needs, sent once. The test rows come without their targets."""

    rows: Rows
    test_x: np.ndarray | None
    shape: Shape
    splitter: Splitter
    plan: Plan
    metric: Metric
    seed: int
    device: str
    threads: int = 1  # for each fit
    _caches: dict[tuple[str, int], dict[Any, Any]] = field(default_factory=dict)

    @classmethod
    def of(cls, experiment: Experiment) -> Self:
        dataset, settings = experiment.dataset, experiment.settings
        table = (dataset.train, dataset.test.x if dataset.test else None, dataset.shape, dataset.splitter)
        return cls(*table, experiment.plan, experiment.metric, settings.seed, settings.device)

    @property
    def table_bytes(self) -> int:
        return self.rows.x.nbytes + (0 if self.test_x is None else self.test_x.nbytes) + 48 * len(self.rows)

    @property
    def fit_bytes(self) -> int:
        """Of the largest fit: a few copies of its rows, and each row's gradients and scores."""
        n_rows = len(self.rows) if self.plan.grows else self.plan.final_rows or len(self.rows)
        return n_rows * (3 * self.rows.x[0].nbytes + 40 + 24 * self.shape.n_outputs)

    def __getstate__(self) -> dict[str, Any]:
        """A cluster's workers copy it from each other, and the caches hold the libraries' own pointers."""
        return vars(self) | {"_caches": {}}

    def run(self, job: Job) -> Outcome:
        deadline = time.monotonic() + job.seconds_left
        curve: list[float] = []
        started = time.monotonic()
        try:
            Learner.warm_up(job.model, job.params)
            started = time.monotonic()  # a library's first import is no cost of the config
            return self._fit(job, deadline, curve)
        except PrunedError:
            ending = Outcome("pruned", f"behind the best trials at checkpoint {len(curve)} of its first fold")
        except OutOfTimeError:
            ending = Outcome("interrupted", "the time ran out")
        except TooSlowError:
            ending = Outcome("interrupted", "too slow for the time left")
        except Exception as error:
            ending = Outcome("failed", f"{type(error).__name__}: {' '.join(str(error).split())[:500]}")
        return Outcome(ending.status, ending.reason, time.monotonic() - started, curve)

    def _fit(self, job: Job, deadline: float, curve: list[float]) -> Outcome:
        started = time.monotonic()
        split = self.plan.split(self.splitter, job.stage, job.index, job.rows)
        valid = self.rows.take(split.valid)
        truth = Truth(valid.y, valid.weight)
        lesson = self._lesson(job, split, deadline, curve)
        if job.stops_early:
            judge = Judge(
                partial(self.metric.guide.loss, truth), partial(self.metric.loss, truth), job.prune_above
            )
            lesson = replace(lesson, valid_x=valid.x, judge=judge)
        learner = Learner.fit(job.model, job.params, lesson)

        timed_x = self.rows.x[:_TIMED_ROWS] if self.test_x is None else self.test_x
        timing_started = time.perf_counter()
        timed = self._predict(learner, timed_x)
        seconds_per_row = (time.perf_counter() - timing_started) / len(timed_x)
        prediction = self._predict(learner, valid.x) if len(valid) else timed[:0]
        loss = self.metric.loss(truth, prediction) if len(valid) else math.nan
        if len(valid) and not math.isfinite(loss):
            raise FloatingPointError(f"the validation {self.metric.name} is not a finite number")
        fitted = Fitted(
            split.valid, prediction, timed[:0] if self.test_x is None else timed, learner.to_bytes()
        )
        return Outcome(
            status="done",
            seconds=time.monotonic() - started,
            curve=curve,
            loss=loss,
            params=learner.params,
            length=learner.length,
            fitted=fitted,
            seconds_per_row=seconds_per_row,
        )

    def _lesson(self, job: Job, split: Split, deadline: float, curve: list[float]) -> Lesson:
        safe = _SAFE_SHARE * (deadline - time.monotonic())
        return Lesson(
            rows=self.rows.take(split.train),
            shape=self.shape,
            seed=self._model_seed(job),
            log_target=self.metric.name == "rmsle",
            device=self.device,
            threads=self.threads,
            allowance=job.allowance if job.rows or math.isinf(job.allowance) else min(job.allowance, safe),
            deadline=deadline,
            ends_in_time=job.rows is not None,
            cache=self._cache(job, split),
            curve=curve,
        )

    def _predict(self, learner: Learner, x: np.ndarray) -> np.ndarray:
        prediction = learner.predict(x).astype(np.float32 if self.shape.n_classes else np.float64)
        if not np.isfinite(prediction).all():
            raise FloatingPointError("its predictions are not all finite numbers")
        return prediction

    def _model_seed(self, job: Job) -> int:
        """The same for every model and trial on a split, so that comparisons are paired."""
        entropy = [self.seed, ("fold", "seed", "whole").index(job.stage), job.index]
        return int(np.random.SeedSequence(entropy).generate_state(1)[0] >> 2)

    def _cache(self, job: Job, split: Split) -> dict[Any, Any]:
        """This split's cache; those of the splits least recently used make room for it."""
        if self.plan.grows:  # a fit's seconds must show all that it would cost on more rows
            return {}
        key = (job.stage, job.index)
        self._caches[key] = self._caches.pop(key, {})
        room = _CACHED_CELLS // (len(split.train) * (self.rows.x.shape[1] + 50))
        while len(self._caches) > max(1, min(room, 2 * self.plan.folds)):
            del self._caches[next(iter(self._caches))]
        return self._caches[key]
