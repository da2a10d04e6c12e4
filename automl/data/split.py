"""Which rows a fit learns from, and which score it."""

from itertools import pairwise

import numpy as np

from automl.data.rows import Split
from automl.errors import UserError

_VALID_SHARE = 0.2
_ENOUGH_VALID_ROWS = 10_000
_LEAST_VALID_SHARE = 0.05
_CACHED_ROWS = 15_000_000
_FOLDS, _HOLDOUT, _SUBSAMPLE = range(3)  # separate streams of randomness


class Splitter:
    """Splits rows in units: single rows, or the groups that no split may cut.

    `classes` are class codes to stratify by, `time` holds ranks and `given` the user's folds, from 0.
    """

    def __init__(
        self,
        n_rows: int,
        *,
        seed: int = 0,
        classes: np.ndarray | None = None,
        group: np.ndarray | None = None,
        time: np.ndarray | None = None,
        given: np.ndarray | None = None,
    ) -> None:
        self._n_rows, self._seed, self._time, self._given = n_rows, seed, time, given
        self._classes = np.zeros(n_rows, np.int64) if classes is None else classes
        self._grouped = group is not None
        self._units = np.arange(n_rows) if group is None else np.unique(group, return_inverse=True)[1]
        self._sizes = np.bincount(self._units)
        self._cache: dict[tuple[int, int], list[Split]] = {}
        self.shuffles = time is None and given is None
        self.fixed_folds = None if given is None else int(given.max()) + 1
        if time is None:
            self._strata, self._spare = self._stratify()
            is_enough = len(self._spare) >= max(2, len(self._sizes) / 2)
            self._free = self._spare if is_enough else np.arange(len(self._sizes))
            self.max_folds = self.fixed_folds or len(self._free)
        else:
            starts = np.full(len(self._sizes), time.max())
            np.minimum.at(starts, self._units, time)
            self._starts = starts[self._units]  # for each row, when its unit first appears
            self.max_folds = len(np.unique(starts)) - 1

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_cache": {}}

    def split(self, folds: int, shuffle: int, fold: int) -> Split:
        """One of `folds` splits with disjoint validation rows. One fold is a single validation split."""
        if self.fixed_folds not in (None, folds):
            raise UserError(f"--fold-column gives {self.fixed_folds} folds, not {folds}. Leave --folds out.")
        if folds > self.max_folds:
            raise UserError(f"The training rows allow at most {self.max_folds} folds. Lower --folds.")
        key = (folds, shuffle if self.shuffles else 0)
        if key not in self._cache:
            if sum(count for count, _ in self._cache) * self._n_rows > _CACHED_ROWS:
                self._cache.clear()
            self._cache[key] = self._make_splits(*key)
        return self._cache[key][fold]

    def everything(self) -> Split:
        return _split_off(np.zeros(self._n_rows, bool))

    def hold_out(self, share: float) -> Split:
        """Training and test rows."""
        return self._set_aside(share, self._random(_HOLDOUT))

    def subsample(self, index: np.ndarray, n_rows: int) -> np.ndarray:
        """A sorted, stratified subset of `index`. It exceeds `n_rows` only to keep every class."""
        index = np.sort(index, kind="stable")  # quick where it is sorted already
        if n_rows >= len(index):
            return index
        shuffled = self._random(_SUBSAMPLE).permutation(index)
        classes = self._classes[shuffled].astype(np.int16)  # numpy sorts these by radix
        ordered, counts = shuffled[np.argsort(classes, kind="stable")], np.bincount(classes)
        turns = np.concatenate([np.arange(count) / count for count in counts if count])  # a class starts at 0
        size = max(n_rows, int(np.count_nonzero(counts)))
        early = np.flatnonzero(turns <= np.partition(turns, size - 1)[size - 1])
        return np.sort(ordered[early[np.argsort(turns[early], kind="stable")[:size]]])

    def _random(self, *stream: int) -> np.random.Generator:
        return np.random.default_rng([self._seed, *stream])

    def _stratify(self) -> tuple[np.ndarray, np.ndarray]:
        """Each unit's stratum, and the units that may be scored: not those that hold all of a class."""
        counts = np.bincount(self._classes)
        if self._grouped:
            rarity = np.argsort(np.argsort(counts, kind="stable"))[self._classes]
            rarest = np.full(len(self._sizes), len(counts))
            np.minimum.at(rarest, self._units, rarity)
            strata = rarest * 64 + np.log2(self._sizes).astype(np.int64)
        else:
            strata = self._classes.astype(np.int16)  # numpy sorts these by radix
        holder = np.zeros(len(counts), np.int64)
        holder[self._classes] = self._units
        is_shared = np.bincount(self._classes, self._units != holder[self._classes]) > 0
        is_free = np.ones(len(self._sizes), bool)
        is_free[holder[~is_shared & (counts > 0)]] = False
        return strata, np.flatnonzero(is_free)

    def _lined_up(self, units: np.ndarray, random: np.random.Generator) -> np.ndarray:
        """The units by stratum, and at random within it, so that every k-th is a stratified sample."""
        shuffled = random.permutation(units)
        return shuffled[np.argsort(self._strata[shuffled], kind="stable")]

    def _make_splits(self, folds: int, shuffle: int) -> list[Split]:
        random = self._random(_FOLDS, folds, shuffle)
        if self._given is not None:
            return [_split_off(self._given == fold) for fold in range(folds)]
        if folds == 1:
            share = np.clip(_ENOUGH_VALID_ROWS / self._n_rows, _LEAST_VALID_SHARE, _VALID_SHARE)
            return [self._set_aside(float(share), random)]
        if self._time is not None:
            return self._windows(np.arange(1, folds + 1) / (folds + 1))
        fold_of_unit = np.full(len(self._sizes), -1)
        fold_of_unit[self._lined_up(self._free, random)] = np.resize(
            random.permutation(folds), len(self._free)
        )
        fold_of_row = fold_of_unit[self._units]
        return [_split_off(fold_of_row == fold) for fold in range(folds)]

    def _set_aside(self, share: float, random: np.random.Generator) -> Split:
        if self._time is not None:
            return self._windows(np.array([1 - share]))[0]
        units = self._lined_up(self._spare if len(self._spare) else self._free, random)
        modest = units[self._sizes[units] <= max(0.5, share) * self._n_rows]
        units = modest if len(modest) else units
        count = int(np.clip(round(share * len(self._sizes)), 1, min(len(units), len(self._sizes) - 1)))
        is_aside = np.zeros(len(self._sizes), bool)
        is_aside[units[((np.arange(count) + random.random()) * len(units) / count).astype(np.int64)]] = True
        n_classes = self._classes.max() + 1
        n_learnt = np.bincount(self._classes[~is_aside[self._units]], minlength=n_classes)
        for code in np.flatnonzero(n_learnt == 0):
            holders = self._units[self._classes == code]
            if len(holders) and is_aside[holders].all() and is_aside.sum() > 1:
                is_aside[holders[0]] = False
        return _split_off(is_aside[self._units])

    def _windows(self, shares: np.ndarray) -> list[Split]:
        """Expanding windows that start near these shares of the rows. A group is scored where it starts."""
        assert self._time is not None
        times, counts = np.unique(self._starts, return_counts=True)
        before = (np.cumsum(counts) - counts / 2) / self._n_rows
        steps = np.arange(len(shares))
        # Each cut lies at least one time after the last, and leaves a time for each later one.
        places = np.maximum.accumulate(np.searchsorted(before, shares) - steps).clip(
            1, len(times) - len(shares)
        )
        cuts = [*times[places + steps], times[-1] + 1]
        return [
            Split(
                np.flatnonzero(self._time < start),
                np.flatnonzero((self._starts >= start) & (self._starts < end)),
            )
            for start, end in pairwise(cuts)
        ]


def _split_off(is_valid: np.ndarray) -> Split:
    return Split(np.flatnonzero(~is_valid), np.flatnonzero(is_valid))
