"""How much each column matters, by a small and quick LightGBM."""

from dataclasses import replace

import numpy as np

from automl.data.cache import cached
from automl.data.features.embedding import Embedding
from automl.data.features.fold import target_columns
from automl.data.rows import Rows, Shape
from automl.models.contract import Training
from automl.models.levels import Levels

_MOST_ROWS = 10_000
_MOST_LEVELS = 63
_TREES = 60
_MOST_CLASSES = 12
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


def column_importance(rows: Rows, shape: Shape) -> np.ndarray:
    """Each column's share of the gain of all splits; all 0 if no split gains."""
    import lightgbm as lgb  # slow to import, and most configs never ask

    rows = rows.take(np.random.default_rng(0).permutation(len(rows))[:_MOST_ROWS])
    rows = replace(rows, x=Levels.fit(rows.x, shape, most=_MOST_LEVELS).transform(rows.x))
    options = {
        "learning_rate": 0.2,
        "num_leaves": int(np.clip(len(rows) // 150, 6, 31)),
        "min_data_in_leaf": int(np.clip(len(rows) // 20, 1, 20)),
        "feature_fraction": 0.7,
        "max_bin": 63,
        "force_col_wise": True,
        "num_threads": 1,
        "verbosity": -1,
    }
    # Squared error on one class at a time: a softmax would grow a tree for every class in every round.
    targets = target_columns(rows.y, shape.n_classes, most=_MOST_CLASSES).T
    binned = lgb.Dataset(
        rows.x, rows.y, weight=rows.weight, categorical_feature=shape.categorical, params=options
    )
    binned.construct()
    gains = np.zeros(rows.x.shape[1])
    for target in targets:
        booster = lgb.Booster(options, binned.set_label(target.copy()))
        for _ in range(_TREES // len(targets)):
            booster.update()
        gains += booster.feature_importance("gain")
    return gains / (gains.sum() or 1)
