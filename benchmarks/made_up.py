"""Made-up tables of any size, on which nothing was tuned. The target is the column `y`."""

import numpy as np
import pandas as pd

_SIGNAL_COLUMNS, _HIDDEN_UNITS = 20, 48


def made_up_table(n_rows: int, n_columns: int, n_classes: int = 2, n_levels: int = 0) -> pd.DataFrame:
    """The classes follow a random network of some columns, and of a category with `n_levels`, with noise.

    The network is the same for any number of rows, so that losses can be compared between sizes.
    """
    law, random = np.random.default_rng(0), np.random.default_rng(n_rows)
    n_signals = min(n_columns, _SIGNAL_COLUMNS)
    first = law.normal(size=(n_signals, _HIDDEN_UNITS)) * (law.random((n_signals, _HIDDEN_UNITS)) < 0.15)
    second = law.normal(size=(_HIDDEN_UNITS, n_classes)) / 3
    x = random.standard_normal((n_columns, n_rows), np.float32)
    table = pd.DataFrame({f"x{place}": column for place, column in enumerate(x)}, copy=False)
    lift = np.zeros(n_rows)
    if n_levels:
        codes = random.permutation(n_rows) % n_levels
        table["customer"], lift = "c" + pd.Series(codes).astype(str), law.normal(size=n_levels)[codes]
    labels = []
    for start in range(0, n_rows, 50_000):
        block = slice(start, start + 50_000)
        scores = np.sin(x[:n_signals, block].T @ first) @ second
        scores[:, 0] += lift[block]
        labels.append((scores + random.gumbel(size=scores.shape)).argmax(axis=1))
    return pd.concat([table, "class " + pd.Series(np.concatenate(labels), name="y").astype(str)], axis=1)
