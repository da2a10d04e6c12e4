"""The rows of the user's own test file, and what looks wrong with them."""

import numpy as np

from automl.data.cells import Table
from automl.data.holdout import find_overlaps
from automl.data.losses import describe_losses
from automl.data.names import counted, find_column, match_columns, quoted
from automl.data.remarks import Remarks
from automl.data.repeats import row_hashes
from automl.data.roles import Roles, normalised, read_weights
from automl.data.rows import Rows
from automl.data.schema import Schema
from automl.data.target import Target
from automl.errors import UserError

_TOLERATED_SHARE = 0.05


def read_test_rows(
    table: Table, training: Table, roles: Roles, schema: Schema, target: Target, remarks: Remarks
) -> Rows:
    names = list(table.frame.columns)
    y = target.read(table[find_column(target.name, names, "the target, in the --test file")])
    unknown = np.zeros(len(y), bool) if target.task == "regression" else y < 0
    if unknown.any():
        example = quoted(table[find_column(target.name, names, "--test")].cell(int(unknown.argmax())))
        rows = counted(int(unknown.sum()), "test row")
        problem = f"{rows} of a class that no training row has, such as {example}"
        if unknown.mean() > _TOLERATED_SHARE:
            raise UserError(f"The --test file has {problem}. Spell the classes alike in both files.")
        remarks.warnings.append(f"The test scores leave out {problem}.")
    kept, weight = np.flatnonzero(np.isfinite(y) & ~unknown), None
    if not len(kept):
        raise UserError(f"No row of the --test file has a target {quoted(target.name)}.")
    present = match_columns([name for name in (roles.weight, roles.group, roles.time) if name], names)
    if roles.weight in present:
        weight = read_weights(table.take(kept)[present[roles.weight]])
        kept, weight = kept[weight > 0], normalised(weight[weight > 0])
    elif roles.weight is not None:
        remarks.warnings.append(
            f"The --test file has no column {quoted(roles.weight)}, so its rows count equally."
        )
    table = table.take(kept)
    x, losses = schema.encode_table(table)
    dropped = len(y) - len(kept) - int(unknown.sum())
    remarks.notes.append(
        f"Test rows: {len(kept):,} from --test"
        + (f"; dropped {dropped:,} with no target or weight." if dropped else ".")
    )
    if losses:
        remarks.notes.append(f"In the test rows: {describe_losses(list(losses.values()), most=2)}")
    remarks.warnings.extend(find_overlaps(training, table, roles, present))
    return Rows(x, y[kept].astype(np.float64 if target.task == "regression" else np.int64), weight)


def find_copied_test_rows(train: Rows, test: Rows) -> list[str]:
    """Test rows that are training rows, more often than training rows happen to repeat each other."""
    hashes, test_hashes = (row_hashes(np.c_[rows.x, rows.y].astype(np.float32)) for rows in (train, test))
    counts = np.unique(hashes, return_counts=True)[1]
    by_chance, is_copy = counts[counts > 1].sum() / len(hashes), np.isin(test_hashes, hashes)
    if is_copy.mean() <= 2 * by_chance + _TOLERATED_SHARE:
        return []
    return [
        f"The --test file has {counted(int(is_copy.sum()), 'row')} of the training table, so its scores are "
        "too good. Remove them from one of the two."
    ]
