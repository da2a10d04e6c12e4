"""From encoded rows to the one float32 matrix that a network reads: numbers, then flags, then codes."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Self

import numpy as np
import torch

from automl.data.rows import Shape
from automl.models.contract import State
from automl.models.curves import Curves
from automl.models.levels import Levels

MAX_LEVELS = 4096  # per column; a table's gradient is dense, so its size is paid at every step
_STATISTICS_ROWS = 100_000
_BLOCK_CELLS = 65_536  # a block should fit the cache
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
    """What `_scaler` needs; `ordered` holds several different values."""
    if scaling == "quantile":
        return _normal_knots(ordered)
    if scaling == "standard":
        return np.array([[ordered.mean()], [ordered.std()]])
    low, median, high = np.interp(
        np.array([0.25, 0.5, 0.75]) * (len(ordered) - 1), np.arange(len(ordered)), ordered
    )
    return np.array([[median], [high - low or (ordered[-1] - ordered[0]) / 2]])


def _scaler(fitted: list[np.ndarray], scaling: str) -> Callable[[np.ndarray], np.ndarray]:
    """For all the numbers at once, (rows, numbers)."""
    if scaling == "quantile":
        return Curves.through([each[0] for each in fitted], [each[1] for each in fitted])
    centres, spreads = np.reshape(fitted, (-1, 2)).T
    return partial(_standardise, centres=centres, spreads=spreads, is_robust=scaling == "robust")


def _standardise(values: np.ndarray, centres: np.ndarray, spreads: np.ndarray, is_robust: bool) -> np.ndarray:
    scaled = (values - centres) / spreads
    return smooth_clip(scaled) if is_robust else scaled.clip(-_MAX_DEVIATIONS, _MAX_DEVIATIONS)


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
        scales, levels = (
            _unpack("scales", state),
            [kept.astype(np.int64) for kept in _unpack("levels", state)],
        )
        self.state, self._scale = state, _scaler(scales, scaling)
        self._levels = Levels(state["categories"].tolist(), levels)
        n_flags = len(state["two_valued"]) + len(state["gappy"])
        is_empty = not (scales or levels or n_flags)  # then one blank flag stands in
        self.layout = Layout(len(scales), n_flags + is_empty, tuple(len(kept) + 1 for kept in levels))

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
        size = _BLOCK_CELLS // x.shape[1] + 1
        for start in range(0, len(x), size):
            pause()
            block = np.hstack(self._parts(x[start : start + size]), dtype=np.float32, casting="unsafe")
            out[start : start + size, : block.shape[1]] = block
        return torch.from_numpy(out)

    def _parts(self, x: np.ndarray) -> list[np.ndarray]:
        state = self.state
        filled = np.where(np.isnan(x), state["medians"], x)
        codes = self._levels.transform(x)[:, state["categories"]]
        return [
            self._scale(filled[:, state["numbers"]]),
            filled[:, state["two_valued"]] > state["midpoints"][state["two_valued"]],
            np.isnan(x[:, state["gappy"]]),
            np.fmax(codes + 1, 0),
        ]
