"""NODE's inner loops for the CPU, on C-contiguous float32 arrays.

The last axis is the innermost loop everywhere, so that the compiler turns it into vector instructions.
All kernels live in this file because numba's cache notices no edit to a callee in another.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numba
import numpy as np

ZERO, EIGHTH, QUARTER, HALF, ONE, TWO, FOUR, EIGHT = np.array([0, 0.125, 0.25, 0.5, 1, 2, 4, 8], np.float32)
_NEWTON_STEPS = 40
_NEWTON_TOLERANCE = 1e-4  # the step that finds this error still runs, and squares it
_PADDING = 16  # keeps scratch rows from sharing cache sets when the batch size is a power of two


def _kernel(function: Callable[..., None]) -> Any:
    compile_ = partial(numba.njit, fastmath=True, error_model="numpy", nogil=True)
    try:
        return compile_(cache=True)(function)
    except RuntimeError:  # no writable folder for the cache: compile in each process
        return compile_()(function)


@_kernel
def entmax_forward(scores: np.ndarray, shares: np.ndarray, scratch: np.ndarray) -> None:
    """Entmax-1.5 down each column of `scores` (inputs, gates). `scratch` is (4, gates).

    The norm of max(z/2 - tau, 0) is convex in tau, so Newton's method reaches 1 from below with no sort.
    """
    n_inputs, n_gates = scores.shape
    top, tau, total, squares = 0, 1, 2, 3
    for gate in range(n_gates):
        scratch[top, gate] = scores[0, gate]
        scratch[tau, gate] = -ONE
    for i in range(n_inputs):
        for gate in range(n_gates):
            score, best = scores[i, gate], scratch[top, gate]
            scratch[top, gate] = score if score > best else best
    for _ in range(_NEWTON_STEPS):
        for gate in range(n_gates):
            scratch[total, gate] = scratch[squares, gate] = ZERO
        for i in range(n_inputs):
            for gate in range(n_gates):
                root = (scores[i, gate] - scratch[top, gate]) * HALF - scratch[tau, gate]
                root = root if root > ZERO else ZERO
                scratch[total, gate] += root
                scratch[squares, gate] += root * root
        unsettled = 0
        for gate in range(n_gates):
            norm = np.sqrt(scratch[squares, gate])
            scratch[tau, gate] += (norm - ONE) * norm / scratch[total, gate]
            unsettled += norm - ONE > _NEWTON_TOLERANCE
        if not unsettled:
            break
    for i in range(n_inputs):
        for gate in range(n_gates):
            root = (scores[i, gate] - scratch[top, gate]) * HALF - scratch[tau, gate]
            shares[i, gate] = root * root if root > ZERO else ZERO


@_kernel
def entmax_backward(shares: np.ndarray, upstream: np.ndarray, d_scores: np.ndarray, sums: np.ndarray) -> None:
    """`sums` is (2, gates) of zeros."""
    n_inputs, n_gates = shares.shape
    for i in range(n_inputs):
        for gate in range(n_gates):
            root = d_scores[i, gate] = np.sqrt(shares[i, gate])
            sums[0, gate] += root * upstream[i, gate]
            sums[1, gate] += root
    for gate in range(n_gates):
        sums[0, gate] /= sums[1, gate]
    for i in range(n_inputs):
        for gate in range(n_gates):
            d_scores[i, gate] *= upstream[i, gate] - sums[0, gate]


def scratch_for(depth: int, n_rows: int) -> tuple[np.ndarray, np.ndarray]:
    """Room for one tree's gates (depth, rows) and for the weights of its groups of four leaves."""
    size = n_rows + _PADDING
    return np.empty((depth, size), np.float32), np.empty((2 ** (depth - 2), size), np.float32)


@_kernel
def _route(
    features: np.ndarray,
    thresholds: np.ndarray,
    scales: np.ndarray,
    tree: int,
    gates: np.ndarray,
    weights: np.ndarray,
) -> None:
    """Fill in one tree's gates, and by doubling the weight of each path through all but the first two."""
    _, depth, n_rows = features.shape
    for level in range(depth):
        threshold, scale = thresholds[tree, level], scales[tree, level]
        for row in range(n_rows):
            u = (features[tree, level, row] - threshold) * scale
            u = TWO if u > TWO else (-TWO if u < -TWO else u)
            gates[level, row] = HALF + EIGHTH * u * np.sqrt(EIGHT - u * u)
    for row in range(n_rows):
        weights[0, row] = ONE
    for level in range(2, depth):
        n_paths = 1 << (level - 2)
        for path in range(n_paths):
            for row in range(n_rows):
                parent = weights[path, row]
                left = parent * gates[level, row]
                weights[path, row] = left
                weights[path + n_paths, row] = parent - left


@_kernel
def trees_forward(
    features: np.ndarray,  # (trees, depth, rows), depth at least 2
    thresholds: np.ndarray,  # (trees, depth)
    scales: np.ndarray,  # (trees, depth)
    leaves: np.ndarray,  # (trees, channels, 2**depth)
    out: np.ndarray,  # (trees, channels, rows) of zeros, or (1, channels, rows) for the sum over trees
    gates: np.ndarray,
    weights: np.ndarray,
) -> None:
    """Four neighbouring leaves are a bilinear form in the first two gates, which needs no memory."""
    n_trees, _, n_rows = features.shape
    for tree in range(n_trees):
        _route(features, thresholds, scales, tree, gates, weights)
        slot = tree % out.shape[0]
        for channel in range(leaves.shape[1]):
            for path in range(weights.shape[0]):
                base = leaves[tree, channel, 4 * path + 3]
                by_a = leaves[tree, channel, 4 * path + 2] - base
                by_b = leaves[tree, channel, 4 * path + 1] - base
                by_both = leaves[tree, channel, 4 * path] - base - by_a - by_b
                for row in range(n_rows):
                    a, b = gates[0, row], gates[1, row]
                    out[slot, channel, row] += weights[path, row] * (
                        base + by_a * a + b * (by_b + by_both * a)
                    )


@_kernel
def trees_backward(
    features: np.ndarray,
    thresholds: np.ndarray,
    scales: np.ndarray,
    leaves: np.ndarray,
    upstream: np.ndarray,  # shaped as `out` of `trees_forward`
    d_features: np.ndarray,
    d_thresholds: np.ndarray,
    d_log_temperatures: np.ndarray,
    d_leaves: np.ndarray,
    gates: np.ndarray,
    weights: np.ndarray,
    d_gates: np.ndarray,
    d_weights: np.ndarray,
) -> None:
    """Route each tree again, then walk the doubling in reverse."""
    n_trees, depth, n_rows = features.shape
    for tree in range(n_trees):
        _route(features, thresholds, scales, tree, gates, weights)
        slot = tree % upstream.shape[0]
        for level in range(depth):
            for row in range(n_rows):
                d_gates[level, row] = ZERO
        for path in range(weights.shape[0]):
            for row in range(n_rows):
                d_weights[path, row] = ZERO
            for channel in range(leaves.shape[1]):
                base = leaves[tree, channel, 4 * path + 3]
                by_a = leaves[tree, channel, 4 * path + 2] - base
                by_b = leaves[tree, channel, 4 * path + 1] - base
                by_both = leaves[tree, channel, 4 * path] - base - by_a - by_b
                d_base = d_by_a = d_by_b = d_by_both = ZERO
                for row in range(n_rows):
                    a, b, gradient = gates[0, row], gates[1, row], upstream[slot, channel, row]
                    reached = gradient * weights[path, row]
                    slope_b = by_b + by_both * a
                    d_weights[path, row] += gradient * (base + by_a * a + b * slope_b)
                    d_gates[0, row] += reached * (by_a + by_both * b)
                    d_gates[1, row] += reached * slope_b
                    d_base += reached
                    d_by_a += reached * a
                    d_by_b += reached * b
                    d_by_both += reached * a * b
                d_leaves[tree, channel, 4 * path] = d_by_both
                d_leaves[tree, channel, 4 * path + 1] = d_by_b - d_by_both
                d_leaves[tree, channel, 4 * path + 2] = d_by_a - d_by_both
                d_leaves[tree, channel, 4 * path + 3] = d_base - d_by_a - d_by_b + d_by_both
        for level in range(depth - 1, 1, -1):
            n_paths = 1 << (level - 2)
            for path in range(n_paths):
                for row in range(n_rows):
                    parent = weights[path, row] + weights[path + n_paths, row]
                    d_right = d_weights[path + n_paths, row]
                    gap = d_weights[path, row] - d_right
                    weights[path, row] = parent
                    d_weights[path, row] = d_right + gates[level, row] * gap
                    d_gates[level, row] += parent * gap
        for level in range(depth):
            threshold, scale = thresholds[tree, level], scales[tree, level]
            total = moment = ZERO
            for row in range(n_rows):
                u = (features[tree, level, row] - threshold) * scale
                room = FOUR - u * u
                room = room if room > ZERO else ZERO
                d_u = d_gates[level, row] * QUARTER * room / np.sqrt(FOUR + room)
                d_features[tree, level, row] = d_u * scale
                total += d_u
                moment += d_u * u
            d_thresholds[tree, level] = -total * scale
            d_log_temperatures[tree, level] = -moment
