"""How much each column matters, by a small and quick LightGBM."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from automl.data.cache import cached
from automl.data.features.embedding import Embedding
from automl.data.features.fold import inner_splits, target_columns
from automl.data.rows import Rows, Shape
from automl.models.contract import Training
from automl.models.levels import Levels

if TYPE_CHECKING:
    from lightgbm import Booster

_MOST_ROWS, _MOST_CELLS = 10_000, 10_000_000
_MOST_LEVELS = 63
_TREES = 60
_MOST_CLASSES = 12
_IMPORTANCE_OPTIONS = {"learning_rate": 0.2, "feature_fraction": 0.7}
_EVIDENCE_OPTIONS = {
    "learning_rate": 0.1,
    "feature_fraction": 0.5,
    "num_leaves": 8,  # contributions cost far more in larger trees
    "min_data_in_leaf": 5,  # or a rare flag could never show its worth
}
_EVIDENCE_PARTS = 3
_FLOOR = 0.02  # of an equal share: a column that the trees passed over still counts a little


def shared_importance(training: Training) -> np.ndarray:
    """That of the training rows, measured once for all the fits on them."""
    return cached(training.cache, "importance", lambda: column_importance(training.rows, training.shape))


def stretched_embedding(training: Training, rows: Rows, *, bandwidth: float = 1.0) -> Embedding:
    """Columns weighed by importance to the `importance_power`; two typical rows lie 1 / `bandwidth` apart."""
    stretch = np.ones(rows.x.shape[1])
    if power := training.params["importance_power"]:
        stretch = (shared_importance(training) + _FLOOR / len(stretch)) ** power
    points = Embedding.fit(rows.x, training.shape, stretch).transform(rows.x[:2000])
    spread = np.sqrt(2 * points.var(axis=0).sum())
    return Embedding.fit(rows.x, training.shape, stretch / (max(spread, 1e-3) * bandwidth))


def weak_columns(training: Training) -> list[int]:
    """Those that help by no more than `column_selection` - 1 standard errors. The best always stays."""
    strictness = training.params.get("column_selection")
    if not strictness or training.shape.n_classes > _MOST_CLASSES:  # the rarer classes would have no say
        return []
    evidence = cached(training.cache, "evidence", lambda: _column_evidence(training))
    is_weak = (evidence <= strictness - 1) & (evidence < evidence.max())
    return np.flatnonzero(is_weak).tolist() if evidence.max() > 0 else []


def column_importance(rows: Rows, shape: Shape) -> np.ndarray:
    """Each column's share of the gain of all splits; all 0 if no split gains."""
    gains = np.zeros(rows.x.shape[1])
    rows = _sample(rows, shape, _MOST_ROWS)
    for booster in _boosters(rows, shape, _targets(rows, shape), _IMPORTANCE_OPTIONS):
        gains += booster.feature_importance("gain")
    return gains / (gains.sum() or 1)


def _column_evidence(training: Training) -> np.ndarray:
    """How much each column lowers the error on rows that the trees did not see, in standard errors.

    A column of noise has a share of the split gain too, but its contributions to new rows do harm.
    """
    n_columns = training.rows.x.shape[1]
    rows = _sample(training.rows, training.shape, min(_MOST_ROWS, _MOST_CELLS // n_columns))
    targets, helped = _targets(rows, training.shape), np.zeros(rows.x.shape)
    splits = inner_splits(rows, training.seed, folds=_EVIDENCE_PARTS, periods=_EVIDENCE_PARTS)
    for split in (split for split in splits if len(split.train)):
        training.watch.check_deadline()
        known = rows.take(split.train)
        boosters = _boosters(known, training.shape, targets[:, split.train], _EVIDENCE_OPTIONS)
        for booster, target in zip(boosters, targets[:, split.valid], strict=True):
            terms = np.asarray(booster.predict(rows.x[split.valid], pred_contrib=True, num_threads=1))
            errors, contributions = target - terms.sum(axis=1), terms[:, :-1]
            helped[split.valid] += contributions * (2 * errors[:, None] + contributions)
    if rows.weight is not None:
        helped *= rows.weight[:, None]
    return helped.mean(axis=0) * np.sqrt(len(rows)) / np.maximum(helped.std(axis=0), 1e-30)


def _sample(rows: Rows, shape: Shape, most: int) -> Rows:
    rows = rows.take(np.random.default_rng(0).permutation(len(rows))[:most])
    return replace(rows, x=Levels.fit(rows.x, shape, most=_MOST_LEVELS).transform(rows.x))


def _targets(rows: Rows, shape: Shape) -> np.ndarray:
    """Squared error on one class at a time: a softmax would grow a tree for every class in every round."""
    return target_columns(rows.y, shape.n_classes, most=_MOST_CLASSES).T


def _boosters(rows: Rows, shape: Shape, targets: np.ndarray, own: dict[str, float]) -> Iterator[Booster]:
    """One for each target."""
    import lightgbm as lgb  # slow to import, and most configs never ask

    options = {
        "num_leaves": int(np.clip(len(rows) // 150, 6, 31)),
        "min_data_in_leaf": int(np.clip(len(rows) // 20, 1, 20)),
        "max_bin": 63,
        "force_col_wise": True,
        "num_threads": 1,
        "verbosity": -1,
    } | own
    binned = lgb.Dataset(
        rows.x, rows.y, weight=rows.weight, categorical_feature=shape.categorical, params=options
    )
    binned.construct()
    for target in targets:
        booster = lgb.Booster(options, binned.set_label(target.copy()))
        for _ in range(_TREES // len(targets)):
            booster.update()
        yield booster
