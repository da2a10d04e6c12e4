"""The splits of a run. They are fixed when it starts, so that all its trials stay comparable."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from automl.data.rows import Split
from automl.data.split import Splitter

# A fold of the search, a seed of the finals, or a seed on all the training rows, which has none to score it.
Stage = Literal["fold", "seed", "whole"]


@dataclass(frozen=True)
class Plan:
    folds: int  # K
    search_folds: int  # how many of them score a trial
    # The most rows that a trial and a final learn from, and that score a fit. None is all of them.
    search_rows: int | None = None
    final_rows: int | None = None
    valid_rows: int | None = None
    test_rows: int | None = None
    grows: bool = False  # whether configs that prove themselves are tried again on more rows

    def is_poorer_than(self, other: Plan) -> bool:
        """Whether it has no bags where the other has, or gives its trials far fewer rows."""
        fewer_rows = 2 * (self.search_rows or math.inf) < (other.search_rows or math.inf)
        return (fewer_rows and not (self.grows and other.grows)) or self.folds == 1 < other.folds

    def split(self, splitter: Splitter, stage: Stage, index: int, rows: int | None = None) -> Split:
        """`rows` takes the place of the stage's own limit on the training rows."""
        most = rows or (self.search_rows if stage == "fold" else self.final_rows)
        train = self._uncut(splitter, stage, index).train
        return Split(splitter.subsample(train, most) if most else train, self.valid(splitter, stage, index))

    def valid(self, splitter: Splitter, stage: Stage, index: int) -> np.ndarray:
        rows = self._uncut(splitter, stage, index).valid
        return splitter.subsample(rows, self.valid_rows) if self.valid_rows else rows

    def scored_rows(self, splitter: Splitter, folds: int) -> np.ndarray:
        """The sorted validation rows of the search's first `folds` folds."""
        return np.sort(np.concatenate([self.valid(splitter, "fold", fold) for fold in range(folds)]))

    def _uncut(self, splitter: Splitter, stage: Stage, index: int) -> Split:
        if stage == "seed":
            return splitter.split(self.folds, 1 + index // self.folds, index % self.folds)
        if stage == "whole":
            return splitter.everything()
        # Counted from the last fold, which under a time order is the most like the future.
        return splitter.split(self.folds, 0, self.folds - 1 - index)
