"""What the scheduler asks of a way to spend the time."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

from automl.search.ledger import Trial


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


class Strategy(Protocol):
    """`free` is the core time left after the trials under way."""

    def offers(self, free: float) -> Iterator[Offer]:
        """The most deserving first."""

    def finals(self, free: float) -> Iterator[tuple[Trial, int]]:
        """The seeds still to run, the most urgent first."""
