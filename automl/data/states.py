"""Saved arrays of the parts of a fitted whole, kept apart by a prefix."""

import numpy as np

State = dict[str, np.ndarray]


def nested(prefix: str, state: State) -> State:
    return {f"{prefix}.{name}": array for name, array in state.items()}


def part(prefix: str, state: State) -> State:
    """The inverse of `nested`; empty if there is no such part.

    >>> part("a", nested("a", {"x": 1}) | nested("b", {"x": 2}))
    {'x': 1}
    """
    start = f"{prefix}."
    return {name.removeprefix(start): array for name, array in state.items() if name.startswith(start)}
