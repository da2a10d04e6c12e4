"""Decision trees as plain arrays."""

from collections.abc import Callable
from dataclasses import dataclass, field, fields
from typing import Any, Self

import numpy as np

from automl.models.contract import State
from automl.models.tree_loops import Leaves, Splits, sweep, walk

_MOST_SWEPT_TESTS, _FEWEST_SWEPT_ROWS = 160, 48  # beyond these, walking a tree is quicker
_LARGEST = float(np.finfo(np.float32).max) / 2


@dataclass(frozen=True)
class Trees:
    """Splits and leaves of any number of trees. A negative node `n` is the leaf `~n`."""

    roots: np.ndarray  # (n_trees,) int32
    children: np.ndarray  # (n_splits, 2) int32
    feature: np.ndarray  # (n_splits,) int32
    threshold: np.ndarray  # (n_splits,) float32; values up to it go left
    missing_right: np.ndarray  # (n_splits,) bool
    # A leaf lists only its non-zero outputs: of many classes, most leaves hold one.
    leaf_ends: np.ndarray  # (n_leaves,) int64, into the two arrays below
    output: np.ndarray  # int32
    value: np.ndarray  # float32
    # A split on a category sends the codes of a bit set left as well. Without any such split, both are empty.
    set_bounds: np.ndarray = field(default_factory=lambda: np.empty(0, np.uint32))  # (n_splits + 1,)
    sets: np.ndarray = field(default_factory=lambda: np.empty(0, np.uint32))  # ends with a spare word

    @classmethod
    def from_sklearn(cls, tree: Any) -> Self:
        """The arrays of a fitted estimator's `tree_`."""
        is_leaf = tree.children_left < 0
        node = np.where(is_leaf, -np.cumsum(is_leaf), np.cumsum(~is_leaf) - 1).astype(np.int32)
        values = tree.value[is_leaf, 0]  # (n_leaves, n_outputs)
        leaf, output = np.nonzero(values)
        return cls(
            roots=node[:1].copy(),
            children=node[np.stack([tree.children_left[~is_leaf], tree.children_right[~is_leaf]], axis=1)],
            feature=tree.feature[~is_leaf].astype(np.int32),
            threshold=rounded_down(tree.threshold[~is_leaf]),
            missing_right=tree.missing_go_to_left[~is_leaf] == 0,
            leaf_ends=np.cumsum(np.bincount(leaf, minlength=len(values))),
            output=output.astype(np.int32),
            value=values[leaf, output].astype(np.float32),
        )

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        """Of parts that split on numbers only."""
        shifted, splits, leaves, entries = [], 0, 0, 0
        for part in parts:
            nodes = {
                name: np.where(node < 0, node - leaves, node + splits)
                for name, node in (("roots", part.roots), ("children", part.children))
            }
            shifted.append(vars(part) | nodes | {"leaf_ends": part.leaf_ends + entries})
            splits, leaves, entries = (
                splits + len(part.feature),
                leaves + len(part.leaf_ends),
                entries + len(part.value),
            )
        return cls(*(np.concatenate([arrays[field.name] for arrays in shifted]) for field in fields(cls)))

    def sum(self, x: np.ndarray, n_outputs: int) -> np.ndarray:
        """The total over the trees of each row's leaves, (n_rows, n_outputs)."""
        is_small = len(self.feature) + len(self.sets) <= _MOST_SWEPT_TESTS * len(self.roots)
        return self._sum_by(sweep if is_small and len(x) >= _FEWEST_SWEPT_ROWS else walk, x, n_outputs)

    def load_loops(self) -> None:
        """What the first prediction would otherwise wait for."""
        for loop in (walk, sweep):
            self._sum_by(loop, np.empty((0, 1)), 1)

    def _sum_by(self, loop: Callable[..., None], x: np.ndarray, n_outputs: int) -> np.ndarray:
        total = np.zeros((len(x), n_outputs))
        splits = Splits(*(getattr(self, name) for name in Splits._fields))
        leaves = Leaves(self.leaf_ends, self.output, self.value)
        loop(np.require(x, np.float32, ["C", "W"]), total, self.roots, splits, leaves)
        return total

    def state(self) -> State:
        return dict(vars(self))

    @classmethod
    def restore(cls, state: State) -> Self:
        return cls(**{field.name: state[field.name] for field in fields(cls) if field.name in state})


def rounded_down(thresholds: np.ndarray) -> np.ndarray:
    """In single precision, such that every float32 falls on the side that it did."""
    nearest = thresholds.clip(-_LARGEST, _LARGEST).astype(np.float32)
    return np.where(nearest > thresholds, np.nextafter(nearest, np.float32(-np.inf)), nearest)
