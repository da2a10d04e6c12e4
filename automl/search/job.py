"""The one unit of work: fit a config on one split. A search fold and a final seed are the same job."""

import math
import time
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np

from automl.data.rows import Rows, Shape, Split
from automl.data.split import Splitter
from automl.metrics.metric import Metric, Truth
from automl.models.contract import Params
from automl.models.learner import Learner, Lesson
from automl.models.registry import model_class
from automl.models.watch import CHECKPOINTS, Judge, OutOfTimeError, PrunedError, TooSlowError
from automl.search.plan import Plan, Stage

if TYPE_CHECKING:  # a worker needs neither pandas nor pydantic
    from automl.data.dataset import Dataset
    from automl.settings import Settings

_CACHED_CELLS = 20_000_000
_TIMED_ROWS = 500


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
    all_rows: bool = False  # a refit: it learns from every row, so none is left to score it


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
    def of(cls, dataset: "Dataset", plan: Plan, metric: Metric, settings: "Settings") -> Self:
        test_x = dataset.test.x if dataset.test else None
        return cls(
            dataset.train,
            test_x,
            dataset.shape,
            dataset.splitter,
            plan,
            metric,
            settings.seed,
            settings.device,
        )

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
            model_class(job.model).warm_up()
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
        split = self._split(job)
        valid = self.rows.take(split.valid)
        truth = Truth(valid.y, valid.weight)
        judge = Judge(
            partial(self.metric.guide.loss, truth), partial(self.metric.loss, truth), job.prune_above
        )
        safe = 0.7 * (deadline - started)  # seconds: a fit that the deadline overtakes is lost
        lesson = Lesson(
            rows=self.rows.take(split.train),
            shape=self.shape,
            seed=self._model_seed(job),
            valid_x=valid.x if job.stops_early else None,
            judge=judge if job.stops_early else None,
            log_target=self.metric.name == "rmsle",
            device=self.device,
            threads=self.threads,
            allowance=job.allowance if job.rows or math.isinf(job.allowance) else min(job.allowance, safe),
            deadline=deadline,
            ends_in_time=job.rows is not None,
            cache=self._cache(job, split),
            curve=curve,
        )
        learner = Learner.fit(job.model, job.params, lesson)
        prediction, seconds_per_row = self._predict(learner, valid.x)
        loss = math.nan if job.all_rows else self.metric.loss(truth, prediction)
        if not ((job.all_rows or math.isfinite(loss)) and np.isfinite(prediction).all()):
            raise FloatingPointError(f"the validation {self.metric.name} is not a finite number")
        test = prediction[:0]
        if self.test_x is not None:
            test, seconds_per_row = self._predict(learner, self.test_x)
        elif job.stops_early:  # the fit had predicted the validation rows already, so that took no time
            seconds_per_row = self._predict(learner, valid.x[:_TIMED_ROWS])[1]
        if job.all_rows:
            split, prediction = Split(split.train, split.valid[:0]), prediction[:0]
        fitted = Fitted(split.valid, prediction, test, learner.to_bytes())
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

    def _split(self, job: Job) -> Split:
        if job.all_rows:  # a few of its own rows show that it predicts numbers, and how quickly
            every_row = np.arange(len(self.rows))
            return Split(every_row, every_row[:_TIMED_ROWS])
        return self.plan.split(self.splitter, job.stage, job.index, job.rows)

    def _predict(self, learner: Learner, x: np.ndarray) -> tuple[np.ndarray, float]:
        """The prediction, and the seconds that it took for each row."""
        started = time.perf_counter()
        prediction = learner.predict(x).astype(np.float32 if self.shape.n_classes else np.float64)
        return prediction, (time.perf_counter() - started) / len(x)

    def _model_seed(self, job: Job) -> int:
        """The same for every model and trial on a split, so that comparisons are paired."""
        return int(
            np.random.SeedSequence([self.seed, job.stage == "seed", job.index]).generate_state(1)[0] >> 2
        )

    def _cache(self, job: Job, split: Split) -> dict[Any, Any]:
        """This split's cache; those of the splits least recently used make room for it."""
        if self.plan.grows:  # a fit's seconds must show all that it would cost on more rows
            return {}
        key = ("all rows", 0) if job.all_rows else (job.stage, job.index)
        self._caches[key] = self._caches.pop(key, {})
        room = _CACHED_CELLS // (len(split.train) * (self.rows.x.shape[1] + 50))
        while len(self._caches) > max(1, min(room, 2 * self.plan.folds)):
            del self._caches[next(iter(self._caches))]
        return self._caches[key]
