"""Multiples of a learning rate, as functions of the share of the steps that are done."""

import math
from collections.abc import Callable

_WARM_UP = 0.1


def one_cycle(progress: float) -> float:
    """A straight rise, then half a cosine down to zero."""
    if progress < _WARM_UP:
        return progress / _WARM_UP
    return (1 + math.cos(math.pi * (progress - _WARM_UP) / (1 - _WARM_UP))) / 2


def cosine_wave(progress: float) -> float:
    """From 0 to 1 over the first 30% of the steps and back to 0, each along half a cosine."""
    turn = progress / 0.3 if progress < 0.3 else 1 + (progress - 0.3) / 0.7
    return (1 - math.cos(math.pi * turn)) / 2


def cosine_cycle(progress: float) -> float:
    """The cycle of torch's `OneCycleLR`."""
    lowest = 1 / 25 if progress < 0.3 else 1 / 250_000
    return lowest + (1 - lowest) * cosine_wave(progress)


def four_cycles(progress: float) -> float:
    """RealMLP's: each cycle is twice as long as the one before."""
    return (1 - math.cos(2 * math.pi * math.log2(1 + 15 * progress))) / 2


def flat_cosine(progress: float) -> float:
    """1 for the first half, then half a cosine down to zero."""
    return (1 + math.cos(math.pi * max(0, 2 * progress - 1))) / 2


SCHEDULES: dict[str, Callable[[float], float]] = {
    "one_cycle": one_cycle,
    "cosine_cycle": cosine_cycle,
    "four_cycles": four_cycles,
    "flat_cosine": flat_cosine,
    "constant": lambda progress: 1.0,
}
