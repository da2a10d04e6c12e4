"""A model with all that is fitted around it inside one fold."""

import math
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Self

import numpy as np

from automl.data.rows import Rows, Shape
from automl.models.contract import STOP_AT, Model, Params, Training
from automl.models.registry import model_class
from automl.models.watch import Judge, TooSlowError, Watch
from automl.packing import pack, unpack


@dataclass(frozen=True)
class TargetScale:
    """Maps the target to what a model learns: standardised values, or codes of the classes in the fold."""

    n_classes: int
    present: list[int]
    absent_probability: float = 0.0
    log: bool = False
    center: float = 0.0
    spread: float = 0.0

    @classmethod
    def fit(cls, rows: Rows, n_classes: int, *, log: bool) -> Self:
        if n_classes:
            return cls(
                n_classes, np.unique(rows.y).tolist(), absent_probability=0.1 / (len(rows) + n_classes)
            )
        y = np.log1p(rows.y) if log else rows.y
        center = np.average(y, weights=rows.weight)
        spread = math.sqrt(np.average((y - center) ** 2, weights=rows.weight)) if np.ptp(y) else 0.0
        return cls(0, [], log=log, center=float(center), spread=spread)

    @property
    def varies(self) -> bool:
        return len(self.present) > 1 or self.spread > 0

    def encode(self, y: np.ndarray) -> np.ndarray:
        if self.n_classes:
            return np.searchsorted(self.present, y)
        return ((np.log1p(y) if self.log else y) - self.center) / self.spread

    def decode(self, prediction: np.ndarray) -> np.ndarray:
        if not self.n_classes:
            values = np.asarray(prediction, np.float64) * self.spread + self.center
            return np.expm1(values) if self.log else values
        if len(self.present) == self.n_classes:
            return prediction
        proba = np.full((len(prediction), self.n_classes), self.absent_probability)
        proba[:, self.present] = prediction * (
            1 - self.absent_probability * (self.n_classes - len(self.present))
        )
        return proba


@dataclass(frozen=True)
class Lesson:
    """The rows of one split, and the terms on which they are learnt."""

    rows: Rows
    shape: Shape
    seed: int
    valid_x: np.ndarray | None = None
    judge: Judge | None = None  # given together with `valid_x`
    log_target: bool = False  # the metric is on the log scale
    device: str = "cpu"
    allowance: float = math.inf  # seconds; a longer fit is shortened beforehand
    deadline: float = math.inf  # on time.monotonic
    cache: dict[Any, Any] = field(default_factory=dict)
    curve: list[float] = field(default_factory=list)  # receives the checkpoint losses, also of a pruned fit


@dataclass(frozen=True)
class Learner:
    name: str
    params: Params  # as fitted: shortened, if the allowance asked for it
    length: dict[str, int]  # the change to `params` that repeats this fit with no validation rows
    shape: Shape
    scale: TargetScale
    model: Model | None  # None where the fold's target does not vary

    @classmethod
    def fit(cls, name: str, params: Params, lesson: Lesson) -> Self:
        kind = model_class(name)
        scale = TargetScale.fit(lesson.rows, lesson.shape.n_classes, log=lesson.log_target)
        if not scale.varies:
            return cls(name, params, {}, lesson.shape, scale, None)
        training = Training(
            rows=replace(lesson.rows, y=scale.encode(lesson.rows.y)),
            valid_x=lesson.valid_x,
            shape=replace(lesson.shape, n_classes=len(scale.present)),
            params=params,
            seed=lesson.seed,
            watch=Watch(0),
            device=lesson.device,
            cache=lesson.cache,
        )
        model, params, best_step = _fit_within_allowance(kind, training, lesson, scale.decode)
        return cls(
            name, params, {STOP_AT if kind.scheduled else kind.length: best_step}, lesson.shape, scale, model
        )

    def predict(self, x: np.ndarray) -> np.ndarray:
        """Probabilities of all the run's classes (n_rows, n_classes), or values (n_rows,)."""
        if self.model is None:
            return self.scale.decode(np.ones((len(x), 1)) if self.shape.n_classes else np.zeros(len(x)))
        return self.scale.decode(self.model.predict(x))

    def to_bytes(self) -> bytes:
        info = {"name": self.name, "params": self.params, "length": self.length, "scale": asdict(self.scale)}
        return pack(info, {} if self.model is None else self.model.state())

    @classmethod
    def from_bytes(cls, blob: bytes, shape: Shape) -> Self:
        info, state = unpack(blob)
        scale, model = TargetScale(**info["scale"]), None
        if scale.varies:
            seen = replace(shape, n_classes=len(scale.present))
            model = model_class(info["name"]).restore(state, seen, info["params"])
        return cls(info["name"], info["params"], info["length"], shape, scale, model)


def _fit_within_allowance(
    kind: type[Model], training: Training, lesson: Lesson, decode: Callable[[np.ndarray], np.ndarray]
) -> tuple[Model, Params, int]:
    """Fit, starting again with shorter parameters if the first steps show that the fit is too long."""
    started, allowance, params = time.monotonic(), lesson.allowance, training.params
    judge = lesson.judge and lesson.judge.after(decode)

    def can_cut(share: float) -> bool:
        only_fewer_steps = params | {kind.length: int(params[kind.length] * share)}
        return not kind.scheduled and kind.shorten(params, share) == only_fewer_steps

    while True:
        steps = params.get(STOP_AT, params[kind.length])
        watch = Watch(steps, judge, allowance=allowance, deadline=lesson.deadline, can_cut=can_cut)
        lesson.curve.clear()
        watch.curve = lesson.curve
        try:
            model = kind.fit(replace(training, params=params, watch=watch))
        except TooSlowError as slow:
            left = 1 - min((time.monotonic() - started) / lesson.allowance, 0.5)
            shorter = kind.shorten(params, slow.share * left)
            if shorter is None:
                raise
            params, allowance = shorter, math.inf
        else:
            return model, params | {kind.length: watch.steps} if watch.cut else params, watch.best_step
