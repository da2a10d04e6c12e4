"""The trees in LightGBM's model text, as arrays."""

import re
from collections import defaultdict

import numpy as np

from automl.models.tree_arrays import Trees, rounded_down

_LINE = re.compile(
    r"\n(num_leaves|split_feature|threshold|decision_type|left_child|right_child|leaf_value|cat_boundaries"
    r"|cat_threshold)=(.*)"
)
_CATEGORICAL, _MISSING_LEFT, _KNOWS_MISSING = 1, 2, 8  # bits of a decision type


def trees_from_text(text: str, n_outputs: int) -> Trees:
    """Each round has a tree for each output. Their sum is the booster's raw score."""
    lines = defaultdict(list)
    for name, values in _LINE.findall(text):
        lines[name].append(values)

    def numbers(name: str, dtype: type = np.int64) -> np.ndarray:
        return np.fromstring(" ".join(filter(None, lines[name])), dtype, sep=" ")

    n_leaves = numbers("num_leaves")
    n_splits = n_leaves - 1
    first_leaf, first_split = np.cumsum(n_leaves) - n_leaves, np.cumsum(n_splits) - n_splits
    tree = np.repeat(np.arange(len(n_leaves)), n_splits)[:, None]
    children = np.column_stack([numbers("left_child"), numbers("right_child")])
    children += np.where(children < 0, -first_leaf[tree], first_split[tree])

    decision, threshold = numbers("decision_type"), numbers("threshold", np.float64)
    is_set = decision & _CATEGORICAL > 0
    # A column that had no missing value in training reads one as 0.
    missing_right = np.where(decision & _KNOWS_MISSING, decision & _MISSING_LEFT == 0, threshold < 0)
    n_words = np.diff(numbers("cat_boundaries"))
    set_sizes = np.zeros(len(decision), np.int64)
    set_sizes[is_set] = n_words[n_words > 0]  # each tree's boundaries start again at 0
    return Trees(
        roots=np.where(n_splits > 0, first_split, ~first_leaf).astype(np.int32),
        children=children.astype(np.int32),
        feature=numbers("split_feature").astype(np.int32),
        threshold=rounded_down(np.where(is_set, -np.inf, threshold)),
        missing_right=missing_right | is_set,
        leaf_ends=np.arange(1, n_leaves.sum() + 1),
        output=np.repeat(np.arange(len(n_leaves), dtype=np.int32) % n_outputs, n_leaves),
        value=numbers("leaf_value", np.float64).astype(np.float32),
        set_bounds=np.cumsum(np.r_[0, set_sizes] if is_set.any() else [], dtype=np.uint32),
        sets=np.r_[numbers("cat_threshold"), 0].astype(np.uint32),
    )
