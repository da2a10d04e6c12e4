"""The splits of a run. They are fixed when it starts, so that all its trials stay comparable."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from automl.data.rows import Split
from automl.data.split import Splitter


@dataclass(frozen=True)
class Plan:
    folds: int  # K
    search_folds: int  # how many of them score a trial
    search_rows: int | None = None  # the most training rows that a trial gets

    def is_poorer_than(self, other: "Plan") -> bool:
        """Whether it has no bags where the other has, or gives its trials far fewer rows."""
        fewer_rows = 2 * (self.search_rows or math.inf) < (other.search_rows or math.inf)
        return fewer_rows or self.folds == 1 < other.folds

    def split(self, splitter: Splitter, stage: Literal["fold", "seed"], index: int) -> Split:
        if stage == "seed":
            return splitter.split(self.folds, 1 + index // self.folds, index % self.folds)
        # Counted from the last fold, which under a time order is the most like the future.
        split = splitter.split(self.folds, 0, self.folds - 1 - index)
        if self.search_rows is None or len(split.train) <= self.search_rows:
            return split
        return Split(splitter.subsample(split.train, self.search_rows), split.valid)

    def scored_rows(self, splitter: Splitter, folds: int) -> np.ndarray:
        """The sorted validation rows of the search's first `folds` folds."""
        return np.sort(np.concatenate([self.split(splitter, "fold", fold).valid for fold in range(folds)]))
