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


def listed(states: list[State]) -> State:
    return {name: array for i, state in enumerate(states) for name, array in nested(str(i), state).items()}


def unlisted(state: State) -> list[State]:
    """The inverse of `listed`.

    >>> unlisted(listed([{"x": 1}, {"x": 2}]))
    [{'x': 1}, {'x': 2}]
    """
    return [part(str(i), state) for i in range(len({name.partition(".")[0] for name in state}))]
