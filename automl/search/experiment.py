"""What a search, its blend and its leaderboard all work from."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from automl.metrics.metric import Metric
from automl.search.plan import Plan

if TYPE_CHECKING:  # a worker needs neither pandas nor pydantic
    from automl.data.dataset import Dataset
    from automl.search.ledger import Ledger
    from automl.settings import Settings


@dataclass(frozen=True)
class Experiment:
    settings: Settings
    dataset: Dataset
    metric: Metric
    plan: Plan
    ledger: Ledger

    @property
    def trial_rows(self) -> int:
        return min(len(self.dataset.train), self.plan.search_rows or len(self.dataset.train))
