"""What a run delivers: the schema, the blend's fitted models, and the way back to the user's labels."""

import math
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from automl.data.features.generate import Generated
from automl.data.rows import Shape
from automl.data.schema import Schema
from automl.data.target import Target
from automl.errors import UserError, suggest
from automl.models.learner import Learner
from automl.models.registry import MODELS
from automl.packing import pack, unpack
from automl.results.archive import HEAD
from automl.results.leaderboard import ENSEMBLE
from automl.results.recipe import MEMBERS, Recipe
from automl.search.capacity import usable_cores

_BATCH_ROWS = 8192
_ROWS_FOR_TWO_THREADS, _ROWS_FOR_A_THREAD = 256, 500
_BACKGROUND = "background"


@dataclass(frozen=True)
class Predictor:
    FILES: ClassVar = (HEAD, MEMBERS)

    schema: Schema
    target: Target
    columns: list[str]  # of the training table, in order, for input that has no names
    recipe: Recipe
    background: np.ndarray  # made-up encoded rows that a prediction is explained against
    named: bool = True  # whether the user gave the columns their names
    singles: dict[str, Recipe] = field(default_factory=dict)  # by model: its row of the leaderboard
    model: str = ENSEMBLE  # the row that `recipe` stands for
    trust: bool = False  # whether pickled members may be opened; never stored

    def predict(self, frame: pd.DataFrame) -> np.ndarray:
        """The user's own labels, or values."""
        return self.labels(self.estimate(frame))

    def estimate(self, frame: pd.DataFrame) -> np.ndarray:
        """Probabilities (n_rows, n_classes) in the order of `target.classes`, or values (n_rows,)."""
        return self.estimate_encoded(self.schema.encode(frame))

    def estimate_encoded(self, x: np.ndarray, shares: np.ndarray | None = None) -> np.ndarray:
        """`shares` (n_members, n_rows) replaces the members' weights; a member skips the rows of share 0."""
        learners, calibration = self._learners, self.recipe.calibration
        n_classes, weights = len(self.target.classes), [member.weight for member in self.recipe.members]
        total = np.zeros((len(x), n_classes) if n_classes else len(x))

        def add_up(batch: slice) -> None:
            rows, generated = x[batch], Generated()
            for place, learner in enumerate(learners):
                if shares is None:
                    total[batch] += weights[place] * calibration.term(learner.predict(rows, generated))
                elif len(heard := np.flatnonzero(share := shares[place, batch])):
                    total[batch][heard] += (calibration.term(learner.predict(rows[heard])).T * share[heard]).T

        n_threads = self._threads_for(len(x))
        size = min(_BATCH_ROWS, math.ceil(len(x) / n_threads)) or 1
        batches = [slice(start, start + size) for start in range(0, len(x), size)]
        if n_threads == 1:
            list(map(add_up, batches))
        else:
            with _without_library_threads(), ThreadPoolExecutor(n_threads) as threads:
                list(threads.map(add_up, batches))
        return calibration.finish(total)

    def _threads_for(self, n_rows: int) -> int:
        """A user's own estimator may not be safe to call from several at once."""
        if n_rows < _ROWS_FOR_TWO_THREADS or any(
            member.model not in MODELS for member in self.recipe.members
        ):
            return 1
        return min(usable_cores(), max(n_rows // _ROWS_FOR_A_THREAD, 2))

    def codes(self, proba: np.ndarray) -> np.ndarray:
        """The predicted classes' places in `target.classes`."""
        return self.recipe.calibration.decide(proba).argmax(axis=1)

    def labels(self, estimate: np.ndarray) -> np.ndarray:
        return estimate if self.target.task == "regression" else self.target.decode(self.codes(estimate))

    def sets(self, proba: np.ndarray, level: float) -> np.ndarray:
        """(n_rows, n_classes): the conformal sets, each with its predicted class so that none is empty."""
        is_in = self.recipe.conformal.sets(proba, level)
        is_in[np.arange(len(proba)), self.codes(proba)] = True
        return is_in

    def interval(self, values: np.ndarray, level: float) -> np.ndarray:
        """(n_rows, 2): the conformal interval of each prediction."""
        return self.recipe.calibration.bounded(self.recipe.conformal.interval(values, level))

    def uncertainty(self, x: np.ndarray) -> np.ndarray:
        """For each encoded row: the share of belief that no evidence backs, by the evidential members."""
        measures = [measure for learner in self._learners if (measure := learner.uncertainty(x)) is not None]
        if not measures:
            raise UserError(
                "Only evidential_mlp measures its uncertainty. Train it, and choose it with --model "
                "(in Python: `only`). For other models, use --interval."
            )
        return np.mean(measures, axis=0)

    def only(self, model: str) -> Self:
        """The predictor of one model's best config, in place of the blend."""
        if model == self.model:
            return self
        if model not in self.singles:
            known = suggest(model, [self.model, *self.singles])
            raise UserError(f"This predictor holds no fitted {model!r} of its own. {known}")
        return replace(self, recipe=self.singles[model], singles={}, model=model)

    def to_files(self) -> dict[str, bytes]:
        schema_info, schema_arrays = self.schema.to_state()
        info = {
            "schema": schema_info,
            "target": self.target.to_state(),
            "columns": self.columns,
            "named": self.named,
            "model": self.model,
            "recipe": self.recipe.to_state(),
            "singles": {model: recipe.to_state() for model, recipe in self.singles.items()},
        }
        blobs = {m.file: m.blob for recipe in (self.recipe, *self.singles.values()) for m in recipe.members}
        return {HEAD: pack(info, schema_arrays | {_BACKGROUND: self.background})} | blobs

    @classmethod
    def from_files(cls, files: dict[str, bytes], *, trust: bool = False) -> Self:
        info, arrays = unpack(files[HEAD])
        return cls(
            schema=Schema.from_state(info["schema"], arrays),
            target=Target.from_state(info["target"]),
            columns=info["columns"],
            recipe=Recipe.from_state(info["recipe"], files),
            background=arrays[_BACKGROUND],
            named=info["named"],
            model=info["model"],
            singles={model: Recipe.from_state(state, files) for model, state in info["singles"].items()},
            trust=trust,
        )

    @cached_property
    def _learners(self) -> list[Learner]:
        shape = Shape(self.schema.cardinalities, len(self.target.classes))
        return [Learner.from_bytes(member.blob, shape, trust=self.trust) for member in self.recipe.members]

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_learners"}


@contextmanager
def _without_library_threads() -> Iterator[None]:
    """They would only fight ours for the cores."""
    with threadpool_limits(1, "blas"), ExitStack() as restoring:
        if torch := sys.modules.get("torch"):
            restoring.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(1)
        yield
