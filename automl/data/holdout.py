"""What constrains the splits of a table, and setting its test rows aside."""

from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc

from automl.data.cells import Table
from automl.data.columns import category_keys
from automl.data.fitting import fit_schema
from automl.data.names import counted, quoted
from automl.data.repeats import group_repeats
from automl.data.roles import Roles, read_folds, read_groups, read_times
from automl.data.split import Splitter
from automl.errors import UserError
from automl.settings import Settings


@dataclass(frozen=True)
class Placement:
    """For each row, what decides its side of a split."""

    n_rows: int
    classes: np.ndarray | None
    group: np.ndarray | None
    time: np.ndarray | None
    fold: np.ndarray | None

    def take(self, positions: np.ndarray) -> Placement:
        arrays = (self.classes, self.group, self.time, self.fold)
        return Placement(len(positions), *(None if array is None else array[positions] for array in arrays))

    def splitter(self, seed: int) -> Splitter:
        return Splitter(
            self.n_rows, seed=seed, classes=self.classes, group=self.group, time=self.time, given=self.fold
        )

    def check_divisible(self, max_folds: int) -> None:
        if self.time is not None and max_folds < 1:
            cause = "rows share one time" if self.group is None else "groups start at one time"
            raise UserError(
                f"No split can keep the time order: too many {cause}. Check --time-column and --group."
            )
        if self.time is None and max_folds < 2:
            raise UserError(
                "Too few groups are left to split: training needs two. Check --group and --holdout."
            )


def place_rows(table: Table, roles: Roles, settings: Settings, classes: np.ndarray | None) -> Placement:
    group = None if roles.group is None else read_groups(table[roles.group])
    if settings.duplicates == "group":
        # This schema only tells which rows are alike, identifiers apart. It encodes nothing for a model.
        group = group_repeats(fit_schema(table, roles, lenient=True).x, group)
    time = None if roles.time is None else np.unique(read_times(table[roles.time]), return_inverse=True)[1]
    fold = None if roles.fold is None else read_folds(table[roles.fold])
    if fold is not None and group is not None:
        fold_of_group = np.zeros(group.max() + 1, np.int64)
        fold_of_group[group] = fold
        if len(cut := np.flatnonzero(fold_of_group[group] != fold)):
            raise UserError(
                f"--fold-column parts row {table.row_number(cut[0]):,} from the rest of its group, "
                "which --group or --duplicates group forbids."
            )
    return Placement(len(table), classes, group, time, fold)


def hold_out(
    placement: Placement, settings: Settings, has_test_file: bool
) -> tuple[np.ndarray, np.ndarray, list[str]]:
    """The positions of the training rows and of the test rows, and notes."""
    everything = np.arange(placement.n_rows)
    if has_test_file or not settings.holdout:
        return everything, everything[:0], []
    if placement.fold is not None:
        # Rows drawn across the folds would share whatever the folds keep apart.
        return (
            everything,
            everything[:0],
            ["No holdout, as --fold-column places every row. For test scores, pass --test."],
        )
    splitter = placement.splitter(settings.seed)
    placement.check_divisible(splitter.max_folds)
    split = splitter.hold_out(settings.holdout)
    how = "the latest" if placement.time is not None else "at random"
    how += ", in whole groups" if placement.group is not None else ""
    notes = [f"Holdout: {counted(len(split.valid), 'test row')} ({how}); {len(split.train):,} rows train."]
    if n_unused := placement.n_rows - len(split.train) - len(split.valid):
        notes.append(
            f"Dropped {counted(n_unused, 'row')} of training groups that run on into the test period."
        )
    return split.train, split.valid, notes


def find_overlaps(training: Table, test: Table, roles: Roles, present: dict[str, str]) -> list[str]:
    """Where the user's test file breaks the rules that our own splits keep. `present` names its columns."""
    warnings = []
    if roles.group in present:
        shared = pc.is_in(
            pc.unique(category_keys(test[present[roles.group]])), category_keys(training[roles.group])
        )
        if n_shared := pc.sum(shared).as_py():
            warnings.append(
                f"The --test file shares {counted(n_shared, 'group')} of {quoted(roles.group)} "
                "with the training rows, so its scores may be too good."
            )
    if roles.time in present:
        last = read_times(training[roles.time]).max()
        if n_early := int((read_times(test[present[roles.time]]) < last).sum()):
            warnings.append(
                f"The --test file has {counted(n_early, 'row')} from before the last training row, "
                "so its scores may be too good."
            )
    return warnings
