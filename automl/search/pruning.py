"""A trial is pruned when it is behind every one of its model's best finished trials at the same point.

The points are a few checkpoints within the first fold, and then the running mean after each fold. The best
trials are the yardstick, not the median, so that slow starters survive wherever slow starters have won.
"""

import math
from collections.abc import Sequence

from automl.models.watch import CHECKPOINTS
from automl.search.ledger import Trial

_YARDSTICKS = 4
_MIN_YARDSTICKS = 2


def checkpoint_limits(ranked: Sequence[Trial]) -> tuple[float, ...]:
    return tuple(
        _limit([trial.curve for trial in ranked[:_YARDSTICKS]], point) for point in range(CHECKPOINTS)
    )


def is_behind_after_fold(trial: Trial, ranked: Sequence[Trial]) -> bool:
    means = trial.running_means
    return means[-1] > _limit([other.running_means for other in ranked[:_YARDSTICKS]], len(means) - 1)


def reported_losses(trial: Trial) -> dict[int, float]:
    """The trial's losses on the pruning axis, as Optuna's intermediate values."""
    return dict(enumerate(trial.curve)) | dict(enumerate(trial.running_means, start=CHECKPOINTS))


def _limit(curves: list[list[float]], point: int) -> float:
    losses = [curve[point] for curve in curves if point < len(curve)]
    return max(losses) if len(losses) >= _MIN_YARDSTICKS else math.inf
