"""Any table in memory as a pandas frame."""

from typing import Any

import numpy as np
import pandas as pd

from automl.data.limits import check_columns
from automl.data.names import check_unique
from automl.errors import UserError


def as_frame(X: Any) -> pd.DataFrame:
    """A pandas, Polars or Arrow table, an array or a list of rows, with unique text as column names.

    >>> as_frame([[1, "oak"], [2, "elm"]]).columns.tolist()
    ['x0', 'x1']
    """
    if isinstance(X, pd.DataFrame):
        frame = X
    elif hasattr(X, "collect_schema") and hasattr(X, "collect"):  # a lazy Polars frame
        frame = X.collect().to_pandas()
    elif hasattr(X, "columns") and hasattr(X, "to_pandas"):
        frame = X.to_pandas()
    elif isinstance(X, dict) or (isinstance(X, list) and X and isinstance(X[0], dict)):
        frame = pd.DataFrame(X)
    else:
        frame = _from_array(X)
    check_columns(frame.shape[1])
    labels = frame.columns.tolist()
    if all(type(label) is int for label in labels) and sorted(labels) == list(range(len(labels))):
        names = [f"x{label}" for label in labels]
    else:
        names = [str(label) for label in labels]
    check_unique(names)
    return frame if names == labels else frame.set_axis(names, axis="columns")


def _from_array(X: Any) -> pd.DataFrame:
    if hasattr(X, "toarray"):
        raise UserError("Sparse matrices are not supported. Pass X.toarray().")
    array = np.array(X, dtype=object) if isinstance(X, list | tuple) else np.asarray(X)
    if isinstance(X, np.ma.MaskedArray):
        array = np.where(np.ma.getmaskarray(X), None, array.astype(object))  # type: ignore[call-overload]
    if array.dtype.names and array.ndim == 1:
        return pd.DataFrame(array)
    if array.ndim != 2:
        raise UserError(
            f"Expected a table of rows and columns, got an array of shape {array.shape}. "
            "Reshape your data: array.reshape(-1, 1) for one column, array.reshape(1, -1) for one row."
        )
    check_columns(array.shape[1])
    frame = pd.DataFrame(array, copy=False)
    return frame.infer_objects() if array.dtype == object else frame
