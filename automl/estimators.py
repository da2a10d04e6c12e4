"""A run as a scikit-learn estimator."""

import time
from contextlib import nullcontext
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, clone, is_classifier
from sklearn.utils import Tags, check_array, check_consistent_length, check_random_state, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from automl.data.dataset import Dataset
from automl.data.prepare import prepare
from automl.data.read import as_frame
from automl.errors import UserError
from automl.explain.contributions import Explanation, explain
from automl.explain.importance import permutation_importance
from automl.explain.probe import Probe
from automl.models.registry import check_trust
from automl.results.archive import read_archive, write_archive
from automl.results.folder import MANIFEST, PREDICTOR
from automl.results.result import Result
from automl.results.source import opened_data
from automl.run_in_python import run_in_python
from automl.search import database
from automl.settings import CommonSettings, Settings, validated

if TYPE_CHECKING:
    from automl.report.page import Report

_WEIGHT, _GROUP = "(sample_weight)", "(groups)"


@dataclass(kw_only=True, repr=False, eq=False)
class _AutoEstimator(CommonSettings, BaseEstimator):
    holdout: float = 0.0
    random_state: int | np.random.RandomState | None = 0

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Search, run the finals and blend. X is a pandas or Polars frame, or an array."""
        started = time.monotonic()
        frame, target = _checked_frame(X), self._checked_target(y)
        check_consistent_length(frame, target, sample_weight, groups)
        columns = tuple(frame.columns)
        frame, roles = _with_roles(frame, self, sample_weight, groups)
        settings = validated(self._setting_values() | roles)

        def prepared(settings: Settings) -> Dataset:
            dataset = prepare(frame, settings, y=target, classify=is_classifier(self))
            return replace(dataset, columns=columns, named=hasattr(X, "columns"))

        return self._adopt(run_in_python(settings, lambda _: nullcontext(prepared), started))

    def predict(self, X: Any) -> np.ndarray:
        frame = self._frame_to_predict(X)
        return self.predictor_.predict(frame)

    def only(self, model: str) -> Self:
        """A copy that predicts with this model's best config, in place of the blend."""
        check_is_fitted(self)
        return clone(self)._adopt(self.result_.only(model))

    def explain(self, X: Any) -> Explanation:
        """Each column's contribution to each row's prediction."""
        frame = self._frame_to_predict(X)
        return explain(self.predictor_, self.predictor_.schema.encode(frame), frame.index)

    def importance(self, X: Any = None, y: Any = None) -> pd.DataFrame:
        """Permutation importance, best first: on held-out rows of the fit, or on other rows that you give."""
        check_is_fitted(self)
        if X is None:
            probe = Probe.of_held_out(self.result_)
        else:
            frame, target = self._frame_to_predict(X), self._checked_target(y)
            check_consistent_length(frame, target)
            probe = Probe.of_rows(self.predictor_, frame, target)
        return pd.DataFrame(permutation_importance(probe, self.summary_))

    def report(self) -> Report:
        """The page that `automl report` writes. A notebook shows it, and `.save(path)` writes it."""
        from automl.report.page import build_report

        check_is_fitted(self)
        return build_report(self.result_)

    def save(self, folder: str | PathLike[str]) -> None:
        """Write the predictor and its leaderboard, for `load` and `automl predict`, over any earlier save."""
        check_is_fitted(self)
        path = Path(folder).expanduser()
        if (path / MANIFEST).exists():
            raise UserError(f"{path} holds a run, with its own predictor. Save to another folder.")
        if (path / PREDICTOR).exists():
            read_archive(path)  # refuses a file that is not ours
        path.mkdir(parents=True, exist_ok=True)
        write_archive(path, self.summary_, self.predictor_.to_files())

    def _adopt(self, result: Result) -> Self:
        predictor, summary = result.predictor, result.summary
        self.result_, self.predictor_, self.summary_, self.notes_ = result, predictor, summary, summary.notes
        self.leaderboard_ = pd.DataFrame([row.model_dump() for row in summary.leaderboard])
        self.n_features_in_ = len(predictor.columns)
        if predictor.named:
            self.feature_names_in_ = np.array(predictor.columns, dtype=object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_
        if is_classifier(self):
            self.classes_ = predictor.target.classes
        return self

    def _setting_values(self) -> dict[str, Any]:
        values = self.get_params(deep=False)
        seed = values.pop("random_state")
        if not isinstance(seed, int | np.integer):
            seed = check_random_state(seed).randint(2**31)
        return values | {"seed": int(seed), "task": None if is_classifier(self) else "regression"}

    def _checked_target(self, y: Any) -> pd.Series:
        if y is None:
            raise UserError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        target = y if isinstance(y, pd.Series) else pd.Series(column_or_1d(y, warn=True))
        if is_classifier(self) and target.dtype.kind == "f" and np.isfinite(target).all():
            check_classification_targets(target)
        return target.reset_index(drop=True).rename(str(getattr(y, "name", None) or "y"))

    def _frame_to_predict(self, X: Any) -> pd.DataFrame:
        """Columns are matched by name if both tables have names, and otherwise by position."""
        check_is_fitted(self)
        frame = _checked_frame(X, min_rows=0)
        if self.predictor_.named and hasattr(X, "columns"):
            return frame
        if frame.shape[1] != self.n_features_in_:
            raise UserError(
                f"X has {frame.shape[1]} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input."
            )
        return frame.set_axis(self.predictor_.columns, axis="columns")

    def __sklearn_clone__(self) -> Self:
        """A Dask client cannot be copied, so clones share it."""
        params = self.get_params(deep=False)
        return type(self)(cluster=params.pop("cluster"), **clone(params, safe=False))

    def __getstate__(self) -> dict[str, Any]:
        """Once fitted, it has no use for a database's password or a live connection to a cluster."""
        cluster = self.cluster if isinstance(self.cluster, str) else None
        dropped = (
            {"storage": database.without_secrets(self.storage), "cluster": cluster}
            if hasattr(self, "result_")
            else {}
        )
        return super().__getstate__() | dropped

    def __repr__(self, N_CHAR_MAX: int = 700) -> str:
        return BaseEstimator.__repr__(self._shown(), N_CHAR_MAX)

    def _get_params_html(self, *args: Any, **options: Any) -> Any:
        """The table of parameters that a notebook shows."""
        return BaseEstimator._get_params_html(self._shown(), *args, **options)

    def _shown(self) -> Self:
        return type(self)(**self.get_params(deep=False) | {"storage": database.without_secrets(self.storage)})

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        tags.non_deterministic = self.trials is None or self.time is not None or self.workers != 1
        return tags


class AutoClassifier(ClassifierMixin, _AutoEstimator):
    """Finds and blends the best classifiers for a table. docs/settings.md describes the parameters.

    After `fit`: `classes_`, `leaderboard_` (a frame, best first) and `notes_` (what was read and guessed).
    """

    def predict_proba(self, X: Any) -> np.ndarray:
        """Probabilities (n_rows, n_classes), in the order of `classes_`."""
        frame = self._frame_to_predict(X)
        return self.predictor_.estimate(frame)

    def predict_uncertainty(self, X: Any) -> np.ndarray:
        """(n_rows,) from 0 to 1: how little evidence `evidential_mlp` has for each row."""
        frame = self._frame_to_predict(X)
        return self.predictor_.uncertainty(self.predictor_.schema.encode(frame))

    def predict_set(self, X: Any, level: float = 0.9) -> np.ndarray:
        """(n_rows, n_classes) booleans: sets that hold the true class in at least this share of rows."""
        proba = self.predict_proba(X)
        return self.predictor_.sets(proba, level)


class AutoRegressor(RegressorMixin, _AutoEstimator):
    """Finds and blends the best regressors for a table. docs/settings.md describes the parameters.

    After `fit`: `leaderboard_` (a frame, best first) and `notes_` (what was read and guessed).
    """

    def predict_interval(self, X: Any, level: float = 0.9) -> np.ndarray:
        """(n_rows, 2): the ends of intervals that hold the true value in about this share of rows."""
        values = self.predict(X)
        return self.predictor_.interval(values, level)


def load(folder: str | PathLike[str], *, trust: bool = False) -> AutoClassifier | AutoRegressor:
    """The fitted estimator in a run folder, or in one that `save` wrote.

    No code in the folder is run, unless you `trust` it, which a blend with a user's own model needs.
    """
    result = Result.read(Path(folder).expanduser(), singles=None, trust=trust)
    check_trust((member.model for member in result.predictor.recipe.members), trust)
    return _estimator_of(result)


def train(data: str | PathLike[str], **settings: Any) -> AutoClassifier | AutoRegressor:
    """`automl run` as a function: the fitted estimator for a file and the settings of a study file.

    Nothing is kept on disk unless `out` is given.
    """
    started = time.monotonic()
    checked = validated(settings | {"data": data})
    return _estimator_of(run_in_python(checked, opened_data, started))


def _estimator_of(result: Result) -> AutoClassifier | AutoRegressor:
    return (AutoRegressor() if result.summary.task == "regression" else AutoClassifier())._adopt(result)


def _checked_frame(X: Any, min_rows: int = 2) -> pd.DataFrame:
    if not hasattr(X, "columns"):  # scikit-learn's own words for sparse, complex, flat or empty arrays
        checked = check_array(X, dtype=None, ensure_all_finite=False, ensure_min_samples=min_rows)
        X = X if isinstance(X, list) else checked
    return as_frame(X)


def _with_roles(
    frame: pd.DataFrame, settings: CommonSettings, sample_weight: Any, groups: Any
) -> tuple[pd.DataFrame, dict[str, str]]:
    """Weights and groups that came as arguments, as the columns and settings that a file would use."""
    roles = {}
    for role, column, values in (("weight", _WEIGHT, sample_weight), ("group", _GROUP, groups)):
        if values is None:
            continue
        if getattr(settings, role) is not None:
            raise UserError(f"Give either the `{role}` column or fit's {column.strip('()')}, not both.")
        frame, roles[role] = frame.assign(**{column: column_or_1d(values)}), column
    return frame, roles
