"""From encoded rows to the one float32 matrix that a network reads: numbers, then flags, then codes."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
import torch

from automl.data.rows import Shape
from automl.models.contract import State

MAX_LEVELS = 4096  # per column; a table's gradient is dense, so its size is paid at every step
_STATISTICS_ROWS = 100_000
_BLOCK_ROWS = 8192  # columns are read one at a time, so a block should fit the cache
_MAX_KNOTS = 256
_MAX_DEVIATIONS = 20


@dataclass(frozen=True)
class Layout:
    """The columns of a network's input."""

    n_numbers: int  # scaled, and never missing
    n_flags: int  # 0 or 1: numbers with two values, and marks of missing numbers
    n_levels: tuple[int, ...]  # per category, rising; code 0 is missing, unseen or rare


def smooth_clip(values: np.ndarray) -> np.ndarray:
    """Nearly the identity around 0, and always inside (-3, 3)."""
    return values / np.sqrt(1 + values**2 / 9)


def _normal_knots(ordered: np.ndarray) -> np.ndarray:
    """(2, knots): quantiles, and the normal score of each. Tied values share their middle rank."""
    n_knots = int(np.clip(len(ordered) // 30, 10, _MAX_KNOTS))
    knots = np.unique(ordered[np.linspace(0, len(ordered) - 1, n_knots).round().astype(int)])
    ranks = (np.searchsorted(ordered, knots, "left") + np.searchsorted(ordered, knots, "right")) / 2
    return np.stack([knots, torch.special.ndtri(torch.from_numpy(ranks / len(ordered))).numpy()])


def _fit_scale(ordered: np.ndarray, scaling: str) -> np.ndarray:
    """What `_scale` needs; `ordered` holds several different values."""
    if scaling == "quantile":
        return _normal_knots(ordered)
    if scaling == "standard":
        return np.array([[ordered.mean()], [ordered.std()]])
    low, median, high = np.interp(
        np.array([0.25, 0.5, 0.75]) * (len(ordered) - 1), np.arange(len(ordered)), ordered
    )
    return np.array([[median], [high - low or (ordered[-1] - ordered[0]) / 2]])


def _scale(values: np.ndarray, fitted: np.ndarray, scaling: str) -> np.ndarray:
    if scaling == "quantile":
        return np.interp(values, *fitted)
    scaled = (values - fitted[0]) / fitted[1]
    return scaled.clip(-_MAX_DEVIATIONS, _MAX_DEVIATIONS) if scaling == "standard" else smooth_clip(scaled)


def _common_levels(codes: np.ndarray) -> np.ndarray:
    """The sorted codes that get a level of their own. Those seen once teach the level for the unseen."""
    levels, counts = np.unique(codes[~np.isnan(codes)], return_counts=True)
    commonest = np.argsort(-counts, kind="stable")[:MAX_LEVELS]
    kept = np.sort(levels[commonest[counts[commonest] > 1]])
    return kept[:0] if len(kept) == 1 and counts.max() == len(codes) else kept  # a constant says nothing


def _pack(name: str, parts: list[np.ndarray], *, leading: tuple[int, ...] = ()) -> State:
    """Arrays of different lengths as two arrays."""
    ends = np.cumsum([0] + [part.shape[-1] for part in parts])
    return {name: np.concatenate([np.empty((*leading, 0)), *parts], axis=-1), f"{name}_ends": ends}


def _unpack(name: str, state: State) -> list[np.ndarray]:
    return [state[name][..., start:end] for start, end in pairwise(state[f"{name}_ends"])]


class InputStage:
    """Statistics of the training rows, and their use on any rows. Constant columns are dropped.

    `scaling` is `quantile` (to a normal distribution), `robust` (median and quartiles, softly clipped)
    or `standard`.
    """

    def __init__(self, state: State, scaling: str) -> None:
        self.state, self._scaling = state, scaling
        self._scales, self._levels = _unpack("scales", state), _unpack("levels", state)
        n_flags = len(state["two_valued"]) + len(state["gappy"])
        is_empty = not (self._scales or self._levels or n_flags)  # then one blank flag stands in
        self.layout = Layout(
            len(self._scales), n_flags + is_empty, tuple(len(kept) + 1 for kept in self._levels)
        )

    @classmethod
    def fit(cls, x: np.ndarray, shape: Shape, scaling: str, random: np.random.Generator) -> Self:
        sample = np.sort(random.choice(len(x), min(len(x), _STATISTICS_ROWS), replace=False))
        numbers, two_valued, gappy, scales = [], [], [], []
        medians, midpoints = np.zeros((2, x.shape[1]))
        for column in shape.numeric:
            values = x[sample, column].astype(np.float64)
            ordered = np.sort(values[~np.isnan(values)])
            if 0 < len(ordered) < len(values):
                gappy.append(column)
            n_changes = np.count_nonzero(np.diff(ordered))
            if n_changes:
                medians[column], midpoints[column] = (
                    ordered[len(ordered) // 2],
                    (ordered[0] + ordered[-1]) / 2,
                )
            if n_changes == 1:
                two_valued.append(column)
            elif n_changes:
                numbers.append(column)
                scales.append(_fit_scale(ordered, scaling))
        levels = {column: _common_levels(x[sample, column]) for column in shape.categorical}
        categories = sorted((c for c in levels if len(levels[c])), key=lambda column: len(levels[column]))
        columns = {"numbers": numbers, "two_valued": two_valued, "gappy": gappy, "categories": categories}
        state: State = {name: np.array(listed, np.int64) for name, listed in columns.items()}
        state |= {"medians": medians, "midpoints": midpoints} | _pack("scales", scales, leading=(2,))
        return cls(state | _pack("levels", [levels[column] for column in categories]), scaling)

    def __call__(self, x: np.ndarray, pause: Callable[[], None] = lambda: None) -> torch.Tensor:
        """The network's input for the rows `x`. `pause` is called often, and may raise."""
        layout = self.layout
        out = np.zeros((len(x), layout.n_numbers + layout.n_flags + len(layout.n_levels)), np.float32)
        for start in range(0, len(x), _BLOCK_ROWS):
            pause()
            self._write(x[start : start + _BLOCK_ROWS], out[start : start + _BLOCK_ROWS])
        return torch.from_numpy(out)

    def _write(self, x: np.ndarray, out: np.ndarray) -> None:
        state = self.state
        targets = iter(out.T)
        for column, fitted in zip(state["numbers"], self._scales, strict=True):
            next(targets)[:] = _scale(self._filled(x, column), fitted, self._scaling)
        for column in state["two_valued"]:
            next(targets)[:] = self._filled(x, column) > state["midpoints"][column]
        for column in state["gappy"]:
            next(targets)[:] = np.isnan(x[:, column])
        for column, kept in zip(state["categories"], self._levels, strict=True):
            place = np.searchsorted(kept, x[:, column]).clip(max=len(kept) - 1)
            next(targets)[:] = np.where(kept[place] == x[:, column], place + 1, 0)

    def _filled(self, x: np.ndarray, column: int) -> np.ndarray:
        values = x[:, column].astype(np.float64)
        return np.where(np.isnan(values), self.state["medians"][column], values)
