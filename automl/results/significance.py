"""Whether one model's lead over another is more than the luck of the splits."""

import math
from collections.abc import Sequence
from statistics import fmean, variance

from scipy.special import stdtr, stdtrit

MIN_SEEDS = 3
LEVEL = 0.05


def paired_test(differences: Sequence[float], overlap: float) -> tuple[float, float, float, float] | None:
    """The mean difference, the ends of its 95% interval and the two-sided p-value.

    This is Nadeau and Bengio's corrected resampled t-test. The seeds' training sets overlap, so the
    variance of the mean grows by `overlap`, the number of validation rows per training row.

    >>> [round(value, 3) for value in paired_test([1.0, 2.0, 3.0], overlap=0.25)]
    [2.0, -1.286, 5.286, 0.12]
    """
    if len(differences) < MIN_SEEDS:
        return None
    mean, freedom = fmean(differences), len(differences) - 1
    error = math.sqrt(variance(differences) * (1 / len(differences) + overlap))
    if not error:
        return mean, mean, mean, float(mean == 0)
    margin = float(stdtrit(freedom, 1 - LEVEL / 2)) * error
    return mean, mean - margin, mean + margin, float(2 * stdtr(freedom, -abs(mean) / error))
