"""A model with all that is fitted around it inside one fold."""

import math
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from importlib import import_module
from typing import Any, Self

import numpy as np

from automl.data.cache import cached
from automl.data.features.fold import Fold
from automl.data.features.generate import Features, Generated, switched_on
from automl.data.features.outliers import without_outliers
from automl.data.rows import Rows, Shape
from automl.data.states import nested, part
from automl.models.contract import STOP_AT, Model, Params, Training
from automl.models.gaps import filled, stand_ins
from automl.models.importance import column_importance, shared_importance, weak_columns
from automl.models.registry import MODELS, check_trust, model_class
from automl.models.target_scale import TargetScale
from automl.models.watch import Judge, TooSlowError, Watch
from automl.packing import pack, unpack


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
    threads: int = 1
    allowance: float = math.inf  # seconds; a longer fit is shortened beforehand
    deadline: float = math.inf  # on time.monotonic
    ends_in_time: bool = False  # whether it keeps the steps that fit before the deadline, rather than none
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
    features: Features | None = None
    stand_ins: np.ndarray | None = None
    # The lesson's `valid_x` and its prediction, which the fit has already paid for.
    known: tuple[np.ndarray, np.ndarray] | None = None

    @staticmethod
    def warm_up(name: str, params: Params) -> None:
        model_class(name).warm_up()
        if name in MODELS and (switched_on(params) or params.get("importance_power")):
            import_module("lightgbm")  # it measures the columns' importance

    @classmethod
    def fit(cls, name: str, params: Params, lesson: Lesson) -> Self:
        kind, started = model_class(name), time.monotonic()
        extras = params if name in MODELS else {}  # a user's estimator has its own meanings for these names
        if extras.get("drop_outliers"):
            own_cache: dict[Any, Any] = cached(lesson.cache, "without outliers", dict)
            lesson = replace(lesson, rows=without_outliers(lesson.rows, lesson.shape), cache=own_cache)
        unskew = extras.get("unskew_target", False)
        scale = TargetScale.fit(lesson.rows, lesson.shape.n_classes, log=lesson.log_target, unskew=unskew)
        if not scale.varies:
            return cls(name, params, {}, lesson.shape, scale, None)
        medians = cached(lesson.cache, "stand-ins", lambda: stand_ins(lesson.rows.x, lesson.shape))
        training = Training(
            rows=replace(lesson.rows, y=scale.encode(lesson.rows.y)),
            valid_x=None if lesson.valid_x is None else filled(lesson.valid_x, medians),
            shape=replace(lesson.shape, n_classes=len(scale.present)),
            params=params,
            seed=lesson.seed,
            watch=Watch(0, deadline=lesson.deadline),
            device=lesson.device,
            threads=lesson.threads,
            cache=cached(lesson.cache, "target", dict, variant=scale.unskew.power),
        )
        features, training = _with_features(training, switched_on(extras))
        allowance = max(lesson.allowance - (time.monotonic() - started), lesson.allowance / 2)
        model, params, watch = _fit_within_allowance(
            kind, training, replace(lesson, allowance=allowance), scale.decode
        )
        length, known = {kind.step_limit(): watch.best_step}, None
        if lesson.valid_x is not None and training.valid_x is not None:
            best = model.predict(training.valid_x) if watch.best_prediction is None else watch.best_prediction
            known = (lesson.valid_x, scale.decode(best))
        return cls(name, params, length, lesson.shape, scale, model, features, medians, known)

    def predict(self, x: np.ndarray, generated: Generated | None = None) -> np.ndarray:
        """Probabilities of all the run's classes (n_rows, n_classes), or values (n_rows,)."""
        if self.known and x is self.known[0]:
            return self.known[1]
        if self.model is None:
            return self.scale.decode(np.ones((len(x), 1)) if self.shape.n_classes else np.zeros(len(x)))
        return self.scale.decode(self.model.predict(self._inputs(x, generated)))

    def uncertainty(self, x: np.ndarray) -> np.ndarray | None:
        """For each row, from 0 to 1, if the model has a measure of its own."""
        measure = getattr(self.model, "uncertainty", None)
        return measure and measure(self._inputs(x))

    def _inputs(self, x: np.ndarray, generated: Generated | None = None) -> np.ndarray:
        """Rows with this fit's own stand-ins are not those whose columns other members generated."""
        whole = filled(x, self.stand_ins)
        return self.features.transform(whole, generated if whole is x else None) if self.features else whole

    def to_bytes(self) -> bytes:
        info = {"name": self.name, "params": self.params, "length": self.length, "scale": asdict(self.scale)}
        parts = {"model": self.model, "features": self.features}
        arrays = {} if self.stand_ins is None else {"stand_ins": self.stand_ins}
        for name, fitted in parts.items():
            arrays |= nested(name, fitted.state()) if fitted else {}
        return pack(info, arrays)

    @classmethod
    def from_bytes(cls, blob: bytes, shape: Shape, *, trust: bool = False) -> Self:
        info, state = unpack(blob)
        check_trust([info["name"]], trust)
        params, scale = info["params"], TargetScale.from_dict(info["scale"])
        model = features = None
        if scale.varies:
            seen = replace(shape, n_classes=len(scale.present))
            if generated := part("features", state):
                features = Features.restore(generated, params)
                seen = features.shape(seen)
            model = model_class(info["name"]).restore(part("model", state), seen, params)
        return cls(
            info["name"], params, info["length"], shape, scale, model, features, state.get("stand_ins")
        )


def _with_features(training: Training, amounts: dict[str, int]) -> tuple[Features | None, Training]:
    """The same training on the generated columns, with a cache of its own for what is made of them."""
    cache = training.cache
    if not amounts:
        return None, training

    def measure(rows: Rows, shape: Shape) -> np.ndarray:
        return shared_importance(training) if rows is training.rows else column_importance(rows, shape)

    def generate() -> tuple[Features, np.ndarray, dict[Any, Any]]:
        fold = Fold(training.rows, training.shape, training.seed, measure, training.watch.check_deadline)
        return *Features.fit(fold, amounts, cache, weak_columns(training)), {}

    features, x, own_cache = cached(cache, "features", generate, variant=tuple(amounts.items()))
    return features, replace(
        training,
        rows=replace(training.rows, x=x),
        valid_x=None if training.valid_x is None else features.transform(training.valid_x),
        shape=features.shape(training.shape),
        cache=own_cache,
    )


def _fit_within_allowance(
    kind: type[Model], training: Training, lesson: Lesson, decode: Callable[[np.ndarray], np.ndarray]
) -> tuple[Model, Params, Watch]:
    """Fit, starting again with shorter parameters if the first steps show that the fit is too long."""
    started, allowance, params = time.monotonic(), lesson.allowance, training.params
    judge = lesson.judge and lesson.judge.after(decode)

    def can_cut(share: float) -> bool:
        only_fewer_steps = params | {kind.length: int(params[kind.length] * share)}
        return not kind.scheduled and kind.shorten(params, share) == only_fewer_steps

    while True:
        steps = params[STOP_AT if STOP_AT in params else kind.length]
        watch = Watch(
            steps,
            judge,
            allowance=allowance,
            deadline=lesson.deadline,
            can_cut=can_cut,
            ends_in_time=lesson.ends_in_time,
        )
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
            return model, params | {kind.step_limit(): watch.steps} if watch.cut else params, watch
