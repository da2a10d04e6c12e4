"""Decision trees as plain arrays, and the loop that predicts with them."""

from dataclasses import dataclass, field, fields
from typing import Any, Self

import numba
import numpy as np

from automl.models.contract import State

_BLOCK_ROWS, _WALKS = 256, 1024
_NO_CODE = np.float32(2**30)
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
        total, walks = np.zeros((len(x), n_outputs)), np.empty((3, _WALKS), np.uint32)
        cells = np.require(x, np.float32, ["C", "W"]).reshape(-1)
        _add_leaves(cells, x.shape[1], total, *walks, *vars(self).values())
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


@numba.njit(cache=True, nogil=True)
def _add_leaves(
    cells: np.ndarray,
    width: int,
    total: np.ndarray,
    node_of: np.ndarray,
    row_start: np.ndarray,
    walking: np.ndarray,
    roots: np.ndarray,
    children: np.ndarray,
    feature: np.ndarray,
    threshold: np.ndarray,
    missing_right: np.ndarray,
    leaf_ends: np.ndarray,
    output: np.ndarray,
    value: np.ndarray,
    set_bounds: np.ndarray,
    sets: np.ndarray,
) -> None:
    """Many walks, each of one row down one tree, take their steps in turn.

    No step waits for the one before it or branches on the data, so the processor overlaps them. Indices are
    unsigned, which spares numba's check for negative ones.
    """
    index, has_sets = np.uint32, len(set_bounds) > 0
    for first_row in range(0, len(total), _BLOCK_ROWS):
        n_rows = min(_BLOCK_ROWS, len(total) - first_row)
        block = cells[first_row * width :]
        for first_tree in range(0, len(roots), _WALKS // n_rows):
            n_trees, n_walking = min(_WALKS // n_rows, len(roots) - first_tree), 0
            for tree in range(n_trees):
                root = roots[first_tree + tree]
                for row in range(n_rows):
                    walk = index(tree * n_rows + row)
                    node_of[walk], row_start[walk], walking[index(n_walking)] = root, row * width, walk
                    n_walking += root >= 0
            while n_walking:
                n_stepping, n_walking = n_walking, 0
                for place in range(n_stepping):
                    walk = walking[index(place)]
                    node = node_of[walk]
                    cell = block[row_start[walk] + index(feature[node])]
                    right = cell > threshold[node]
                    if has_sets:
                        code = index(
                            np.int32(min(_NO_CODE, abs(cell)))
                        )  # without effect for a number or a gap
                        word, end = set_bounds[node] + (code >> index(5)), set_bounds[node + index(1)]
                        is_listed = sets[min(word, end)] >> (code & index(31)) & index(1)
                        right &= (word >= end) | (is_listed == 0)
                    right |= (cell != cell) & missing_right[node]
                    child = children[node, index(right)]
                    node_of[walk], walking[index(n_walking)] = child, walk
                    n_walking += child >= 0
            for tree in range(n_trees):
                for row in range(n_rows):
                    leaf = index(~node_of[index(tree * n_rows + row)])
                    for entry in range(leaf_ends[leaf - index(1)] if leaf else 0, leaf_ends[leaf]):
                        total[index(first_row + row), index(output[index(entry)])] += value[index(entry)]
