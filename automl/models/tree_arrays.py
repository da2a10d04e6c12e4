"""Decision trees as plain arrays, and the loop that predicts with them."""

from dataclasses import dataclass, fields
from typing import Any, Self

import numba
import numpy as np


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

    @classmethod
    def from_sklearn(cls, tree: Any) -> Self:
        """The arrays of a fitted estimator's `tree_`."""
        is_leaf = tree.children_left < 0
        node = np.where(is_leaf, -np.cumsum(is_leaf), np.cumsum(~is_leaf) - 1).astype(np.int32)
        exact = tree.threshold[~is_leaf]
        nearest = exact.astype(np.float32)
        values = tree.value[is_leaf, 0]  # (n_leaves, n_outputs)
        leaf, output = np.nonzero(values)
        return cls(
            roots=node[:1].copy(),
            children=node[np.stack([tree.children_left[~is_leaf], tree.children_right[~is_leaf]], axis=1)],
            feature=tree.feature[~is_leaf].astype(np.int32),
            # Rounded down, so that every float32 falls on the side that it did.
            threshold=np.where(nearest > exact, np.nextafter(nearest, np.float32(-np.inf)), nearest),
            missing_right=tree.missing_go_to_left[~is_leaf] == 0,
            leaf_ends=np.cumsum(np.bincount(leaf, minlength=len(values))),
            output=output.astype(np.int32),
            value=values[leaf, output].astype(np.float32),
        )

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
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
        total = np.zeros((len(x), n_outputs))
        _add_leaves(
            np.require(x, np.float32, ["C", "W"]),
            total,
            *(getattr(self, field.name) for field in fields(self)),
        )
        return total


@numba.njit(cache=True)
def _add_leaves(
    x: np.ndarray,
    total: np.ndarray,
    roots: np.ndarray,
    children: np.ndarray,
    feature: np.ndarray,
    threshold: np.ndarray,
    missing_right: np.ndarray,
    leaf_ends: np.ndarray,
    output: np.ndarray,
    value: np.ndarray,
) -> None:
    for root in roots:  # a tree at a time keeps its nodes in the processor's cache
        for row in range(len(x)):
            node = root
            while node >= 0:
                cell = x[row, feature[node]]
                right = missing_right[node] if np.isnan(cell) else cell > threshold[node]
                node = children[node, 1 if right else 0]
            leaf = -1 - node
            for entry in range(leaf_ends[leaf - 1] if leaf else 0, leaf_ends[leaf]):
                total[row, output[entry]] += value[entry]
