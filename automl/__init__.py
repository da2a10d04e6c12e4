"""AutoML for tables: search, prune, retrain over seeds, rank and blend."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from automl.estimators import AutoClassifier, AutoRegressor, load, train

__all__ = ["AutoClassifier", "AutoRegressor", "load", "train"]


def __getattr__(name: str) -> Any:
    # scikit-learn takes a second to import, which neither the command nor a worker should pay.
    if name in __all__:
        return getattr(import_module("automl.estimators"), name)
    raise AttributeError(f"module 'automl' has no attribute {name!r}")
