"""What the scheduler asks of a way to spend the time."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from automl.models.contract import Params
from automl.search.ledger import Trial
from automl.search.plan import Stage

_MORE_ROUNDS = 1.25  # on all rows; an epoch grows with the rows by itself


@dataclass(frozen=True)
class Growth:
    proven: Trial
    rows: int
    effort: float  # how many times as long it may train on each row


@dataclass(frozen=True)
class Offer:
    """A new trial for a model: of its next config, or of a proven one on more rows."""

    model: str
    allowance: float  # seconds for one fit
    growth: Growth | None = None


class Final(NamedTuple):
    """A fit of a finished trial's config, at a length that is known beforehand."""

    trial: Trial
    stage: Stage
    seed: int

    @property
    def lengthening(self) -> float:
        return _MORE_ROUNDS if self.stage == "whole" and self.trial.is_booster else 1

    @property
    def params(self) -> Params:
        params = self.trial.final_params
        return (
            params
            if self.lengthening == 1
            else params | {"rounds": round(params["rounds"] * self.lengthening)}
        )


class Strategy(Protocol):
    """`free` is the core time left after the trials under way."""

    def offers(self, free: float) -> Iterator[Offer]:
        """The most deserving first."""

    def finals(self, free: float) -> Iterator[Final]:
        """The seeds still to run, the most urgent first."""
