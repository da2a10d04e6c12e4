"""Multiples of a learning rate, as functions of the share of the steps that are done."""

import math
from collections.abc import Callable

_WARM_UP = 0.1


def one_cycle(progress: float) -> float:
    """A straight rise, then half a cosine down to zero."""
    if progress < _WARM_UP:
        return progress / _WARM_UP
    return (1 + math.cos(math.pi * (progress - _WARM_UP) / (1 - _WARM_UP))) / 2


def four_cycles(progress: float) -> float:
    """RealMLP's: each cycle is twice as long as the one before."""
    return (1 - math.cos(2 * math.pi * math.log2(1 + 15 * progress))) / 2


def flat_cosine(progress: float) -> float:
    """1 for the first half, then half a cosine down to zero."""
    return (1 + math.cos(math.pi * max(0, 2 * progress - 1))) / 2


SCHEDULES: dict[str, Callable[[float], float]] = {
    "one_cycle": one_cycle,
    "four_cycles": four_cycles,
    "flat_cosine": flat_cosine,
    "constant": lambda progress: 1.0,
}
