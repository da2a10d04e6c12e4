"""Rows whose features are the same."""

import numpy as np
import pandas as pd

from automl.data.remarks import Remarks
from automl.data.rows import Rows

_BATCH_CELLS = 2**17
_TOLERATED_SHARE = 0.05


def row_hashes(x: np.ndarray) -> np.ndarray:
    factors = np.random.default_rng(0).integers(2**63, size=x.shape[1], dtype=np.uint64) * 2 + 1
    hashes = np.empty(len(x), np.uint64)
    step = _BATCH_CELLS // x.shape[1] + 1
    for start in range(0, len(x), step):
        bits = (x[start : start + step] + np.float32(0)).view(np.uint32)  # adding 0 turns -0 into 0
        bits ^= bits >> 16  # whole numbers differ only in their high bits
        hashes[start : start + step] = np.einsum("ij,j->i", bits, factors)
    return hashes


def count_repeats(hashes: np.ndarray) -> int:
    ordered = np.sort(hashes)
    return int(np.count_nonzero(ordered[1:] == ordered[:-1]))


def group_repeats(x: np.ndarray, group: np.ndarray | None) -> np.ndarray:
    """Groups that keep repeated rows together, and each of the given groups too."""
    repeats = pd.factorize(row_hashes(x))[0].astype(np.int64)
    if group is None:
        return repeats
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    n_rows = len(group)
    links = coo_array((np.ones(n_rows), (group, n_rows + repeats)), shape=(2 * n_rows, 2 * n_rows))
    return pd.factorize(connected_components(links, directed=False)[1][group])[0].astype(np.int64)


def remark_on_repeats(train: Rows, test: Rows | None, are_grouped: bool, remarks: Remarks) -> None:
    hashes = row_hashes(train.x)
    test_hashes = hashes[:0] if test is None else row_hashes(test.x)
    if not (n_repeats := count_repeats(np.concatenate([hashes, test_hashes]))):
        return
    found = f"Repeated rows: {n_repeats:,} with the same features as another"
    if are_grouped:
        remarks.notes.append(f"{found}; copies stay in one fold.")
    elif n_repeats > _TOLERATED_SHARE * (len(hashes) + len(test_hashes)):
        remarks.warnings.append(
            f"{found}. If they are copies of one record, the scores are too good: pass --duplicates group."
        )
    else:
        remarks.notes.append(f"{found}. To keep copies in one fold, pass --duplicates group.")
