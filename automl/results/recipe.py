"""Fitted models with their weights, and how their average is finished."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np

from automl.results.calibration import Calibration
from automl.results.conformal import Conformal
from automl.results.speed_limit import shared_out
from automl.search.ledger import Ledger, Trial
from automl.search.selection import held_out_predictions

MEMBERS = "members/"


@dataclass(frozen=True)
class Member:
    model: str
    trial: int
    fit: str  # such as "seed-2"
    weight: float
    seconds_per_row: float  # of predicting a batch on one core
    blob: bytes  # the stored learner; its library is imported at the first prediction

    @property
    def file(self) -> str:
        return _file(self.model, self.trial, self.fit)


@dataclass(frozen=True)
class Recipe:
    members: list[Member]
    calibration: Calibration
    conformal: Conformal

    @classmethod
    def of_trial(cls, ledger: Ledger, trial: Trial, y: np.ndarray) -> Self:
        """One config alone. `y` is the target of the training rows."""
        rows, prediction = out_of_fold_predictions(ledger, trial)
        return cls(read_members(ledger, [(trial, 1.0)]), Calibration(), Conformal.fit(prediction, y[rows]))

    @property
    def seconds_per_row(self) -> float:
        return sum(member.seconds_per_row for member in self.members)

    def to_state(self) -> dict[str, Any]:
        """All but the members' blobs, which are files of their own."""
        members = [{name: v for name, v in vars(member).items() if name != "blob"} for member in self.members]
        return {
            "members": members,
            "calibration": asdict(self.calibration),
            "conformal": vars(self.conformal),
        }

    @classmethod
    def from_state(cls, state: dict[str, Any], files: Mapping[str, bytes]) -> Self:
        members = [
            Member(**fields, blob=files[_file(fields["model"], fields["trial"], fields["fit"])])
            for fields in state["members"]
        ]
        return cls(members, Calibration(**state["calibration"]), Conformal(**state["conformal"]))


def out_of_fold_predictions(ledger: Ledger, trial: Trial) -> tuple[np.ndarray, np.ndarray]:
    """The rows that any of the trial's fits held out, and the mean of those fits for each."""
    held_out = [ledger.read_fit(trial, stage, index, "rows")[0] for stage, index, _ in trial.fits()]
    rows = np.flatnonzero(np.bincount(np.concatenate(held_out)))
    prediction = held_out_predictions(ledger, trial, rows, finals=True)
    assert prediction is not None
    return rows, prediction


def read_members(ledger: Ledger, trials: Sequence[tuple[Trial, float]]) -> list[Member]:
    return [
        Member(
            *trial.key,
            f"{stage}-{index}",
            weight,
            trial.by_stage[stage][index].seconds_per_row,
            ledger.read_fit(trial, stage, index, "learner")[0].tobytes(),
        )
        for trial, stage, index, weight in shared_out(trials)
    ]


def _file(model: str, trial: int, fit: str) -> str:
    return f"{MEMBERS}{model}-{trial}-{fit}.safetensors"
