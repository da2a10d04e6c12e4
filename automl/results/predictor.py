"""What a run delivers: the schema, the blend's fitted models, and the way back to the user's labels."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, ClassVar, Self

import joblib
import numpy as np
import pandas as pd

from automl.data.rows import Shape
from automl.data.schema import Schema
from automl.data.target import Target
from automl.models.learner import Learner
from automl.packing import pack, unpack
from automl.results.calibration import Calibration

_BATCH_ROWS = 65_536
_ROWS_WORTH_THREADS = 200
_HEAD = "predictor.safetensors"


@dataclass(frozen=True)
class Predictor:
    FILES: ClassVar = (_HEAD, "members/")

    schema: Schema
    target: Target
    columns: list[str]  # of the training table, in order, for input that has no names
    members: list[bytes]  # stored learners; their libraries are imported at the first prediction
    weights: list[float]
    calibration: Calibration
    named: bool = True  # whether the user gave the columns their names

    def predict(self, frame: pd.DataFrame) -> np.ndarray:
        """The user's own labels, or values."""
        return self.labels(self.estimate(frame))

    def estimate(self, frame: pd.DataFrame) -> np.ndarray:
        """Probabilities (n_rows, n_classes) in the order of `target.classes`, or values (n_rows,)."""
        x = self.schema.encode(frame)
        n_classes = len(self.target.classes)
        total = np.zeros((len(x), n_classes) if n_classes else len(x))
        learners = self._learners
        with ThreadPoolExecutor(joblib.cpu_count() if len(x) >= _ROWS_WORTH_THREADS else 1) as threads:
            apply = threads.map if len(x) >= _ROWS_WORTH_THREADS else map
            for start in range(0, len(x), _BATCH_ROWS):
                batch = slice(start, start + _BATCH_ROWS)
                predictions = apply(Learner.predict, learners, [x[batch]] * len(learners))
                for weight, prediction in zip(self.weights, predictions, strict=True):
                    total[batch] += weight * prediction
        return self.calibration.apply(total)

    def labels(self, estimate: np.ndarray) -> np.ndarray:
        if self.target.task == "regression":
            return estimate
        return self.target.decode(self.calibration.decide(estimate).argmax(axis=1))

    def to_files(self) -> dict[str, bytes]:
        schema_info, schema_arrays = self.schema.to_state()
        info = {
            "schema": schema_info,
            "target": self.target.to_state(),
            "columns": self.columns,
            "named": self.named,
            "weights": self.weights,
            "calibration": asdict(self.calibration),
        }
        return {_HEAD: pack(info, schema_arrays)} | {
            _member_name(i): blob for i, blob in enumerate(self.members)
        }

    @classmethod
    def from_files(cls, files: dict[str, bytes]) -> Self:
        info, schema_arrays = unpack(files[_HEAD])
        return cls(
            schema=Schema.from_state(info["schema"], schema_arrays),
            target=Target.from_state(info["target"]),
            columns=info["columns"],
            members=[files[_member_name(i)] for i in range(len(info["weights"]))],
            weights=info["weights"],
            calibration=Calibration(**info["calibration"]),
            named=info["named"],
        )

    @cached_property
    def _learners(self) -> list[Learner]:
        shape = Shape(self.schema.cardinalities, len(self.target.classes))
        return [Learner.from_bytes(blob, shape) for blob in self.members]

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_learners"}


def _member_name(index: int) -> str:
    return f"members/{index}.safetensors"
