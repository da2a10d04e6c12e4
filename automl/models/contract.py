"""What a model is given, and what it must give back."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

import numpy as np

from automl.data.rows import Rows, Shape
from automl.models.watch import Watch

Params = dict[str, Any]
State = dict[str, np.ndarray]
ESTIMATOR = "estimator"  # the parameter of a user's own model that holds its `module:Name`
STOP_AT = "stop_at"  # a parameter that is never searched: the step at which a scheduled fit ends


@dataclass(frozen=True)
class Training:
    """One fit's inputs. Every class occurs in `rows`; a regression target is standardised and varies."""

    rows: Rows
    valid_x: np.ndarray | None  # rows to predict for the watch; None when nothing may stop the fit early
    shape: Shape
    params: Params
    seed: int
    watch: Watch
    device: str = "cpu"  # "auto", "cpu" or "cuda"
    cache: dict[Any, Any] = field(default_factory=dict)  # shared by fits on the same rows and columns
    threads: int = 1  # more only where the memory allows fewer workers than cores


class Model(ABC):
    """A fitted model. The same `Training` gives the same model."""

    # The parameter that counts the steps reported to the watch: rounds, epochs or stages.
    length: ClassVar[str]
    # Whether early steps depend on the total, as under a learning-rate schedule. If so, a fit is
    # cut short by `stop_at` rather than by a smaller `length`.
    scheduled: ClassVar[bool] = False

    @classmethod  # noqa: B027
    def warm_up(cls) -> None:
        """Load what the first fit would otherwise wait for."""

    @classmethod
    @abstractmethod
    def fit(cls, training: Training) -> Self:
        """Train, and keep the model as it was at `training.watch.best_step`."""

    @abstractmethod
    def predict(self, x: np.ndarray) -> np.ndarray:
        """Class probabilities (n_rows, n_classes), also for two classes, or values (n_rows,)."""

    @abstractmethod
    def state(self) -> State:
        """Plain numeric arrays from which `restore` rebuilds the model."""

    @classmethod
    @abstractmethod
    def restore(cls, state: State, shape: Shape, params: Params) -> Self: ...

    @classmethod
    def step_limit(cls) -> str:
        """The parameter that ends a fit after so many steps, and leaves those steps as they were."""
        return STOP_AT if cls.scheduled else cls.length

    @classmethod
    def shorten(cls, params: Params, share: float) -> Params | None:
        """Parameters that cost about `share` of the time of `params`, or None if there are none."""
        steps = int(params[cls.length] * share)
        return params | {cls.length: steps} if steps else None
