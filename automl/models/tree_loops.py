"""The compiled loops that find each row's leaf in each tree, and add up the leaves.

Indices are unsigned, which spares numba's check for negative ones.
"""

from typing import NamedTuple

import numba
import numpy as np

_BLOCK_ROWS, _WALKS = 256, 1024
_NO_CODE = np.float32(2**30)
_index = np.uint32


class Splits(NamedTuple):
    """As in `Trees`. A tree's splits lie together, each before its children."""

    children: np.ndarray
    feature: np.ndarray
    threshold: np.ndarray
    missing_right: np.ndarray
    set_bounds: np.ndarray
    sets: np.ndarray


class Leaves(NamedTuple):
    ends: np.ndarray
    output: np.ndarray
    value: np.ndarray


@numba.njit(cache=True, nogil=True)
def walk(x: np.ndarray, total: np.ndarray, roots: np.ndarray, splits: Splits, leaves: Leaves) -> None:
    """For large trees or few rows. Many walks, each of one row down one tree, take their steps in turn.

    No step waits for the one before it or branches on the data, so the processor overlaps them.
    """
    children, feature, threshold, missing_right, set_bounds, sets = splits
    ends, output, value = leaves
    node_of, row_start, walking = np.empty(_WALKS, _index), np.empty(_WALKS, _index), np.empty(_WALKS, _index)
    cells, width, has_sets = x.reshape(-1), x.shape[1], len(set_bounds) > 0
    for first_row in range(0, len(total), _BLOCK_ROWS):
        n_rows = min(_BLOCK_ROWS, len(total) - first_row)
        block = cells[first_row * width :]
        for first_tree in range(0, len(roots), _WALKS // n_rows):
            n_trees, n_walking = min(_WALKS // n_rows, len(roots) - first_tree), 0
            for tree in range(n_trees):
                root = roots[first_tree + tree]
                for row in range(n_rows):
                    path = _index(tree * n_rows + row)
                    node_of[path], row_start[path], walking[_index(n_walking)] = root, row * width, path
                    n_walking += root >= 0
            while n_walking:
                n_stepping, n_walking = n_walking, 0
                for place in range(n_stepping):
                    path = walking[_index(place)]
                    node = node_of[path]
                    cell = block[row_start[path] + _index(feature[node])]
                    right = cell > threshold[node]
                    if has_sets:
                        code = _index(np.int32(min(_NO_CODE, abs(cell))))  # harmless for a number or a gap
                        word, end = set_bounds[node] + (code >> _index(5)), set_bounds[node + _index(1)]
                        is_listed = sets[min(word, end)] >> (code & _index(31)) & _index(1)
                        right &= (word >= end) | (is_listed == 0)
                    right |= (cell != cell) & missing_right[node]
                    child = children[node, _index(right)]
                    node_of[path], walking[_index(n_walking)] = child, path
                    n_walking += child >= 0
            for tree in range(n_trees):
                for row in range(n_rows):
                    _add(total, first_row + row, ~node_of[_index(tree * n_rows + row)], ends, output, value)


@numba.njit(cache=True, nogil=True)
def sweep(x: np.ndarray, total: np.ndarray, roots: np.ndarray, splits: Splits, leaves: Leaves) -> None:
    """For small trees and many rows. Every split is tried on all of a block, which vector instructions do.

    A row moves by a step that may be 0, as stores under a condition are slow on some processors.
    """
    children, feature, threshold, missing_right, set_bounds, sets = splits
    ends, output, value = leaves
    for first_row in range(0, len(total), _BLOCK_ROWS):
        columns = x[first_row : first_row + _BLOCK_ROWS].T.copy()
        n_rows = columns.shape[1]
        node_of = np.empty(n_rows, np.int32)
        for root in roots:
            node_of[:] = root
            node, last = np.int32(root), np.int32(root)
            while 0 <= node <= last:
                column, limit, (left, right) = _index(feature[node]), threshold[node], children[node]
                to_left, to_right = np.int32(left - node), np.int32(right - node)
                of_gap = to_right if missing_right[node] else to_left
                for row in range(n_rows):
                    cell = columns[column, row]
                    step = (to_right if cell > limit else to_left) if cell == cell else of_gap
                    node_of[row] += step * (node_of[row] == node)
                for word in range(
                    np.int32(set_bounds[node + 1] - set_bounds[node]) if len(set_bounds) else 0
                ):
                    listed, first_code = sets[set_bounds[node] + word], np.float32(32 * word)
                    for row in range(n_rows):
                        place = columns[column, row] - first_code
                        code = _index(np.int32(min(_NO_CODE, abs(place))))
                        bit = _index(listed >> (code & _index(31))) & _index(1)
                        is_listed = (bit != 0) & (place >= 0) & (place < 32)
                        node_of[row] += (left - right) * (is_listed & (node_of[row] == right))
                node, last = np.int32(node + 1), max(last, left, right)
            for row in range(n_rows):
                _add(total, first_row + row, ~node_of[row], ends, output, value)


@numba.njit(inline="always")
def _add(
    total: np.ndarray, row: int, leaf: int, ends: np.ndarray, output: np.ndarray, value: np.ndarray
) -> None:
    for entry in range(ends[_index(leaf - 1)] if _index(leaf) else 0, ends[_index(leaf)]):
        total[_index(row), _index(output[_index(entry)])] += value[_index(entry)]
