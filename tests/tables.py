"""Made-up tables with known causes."""

import numpy as np
import pandas as pd


def make_table(task="binary", n_rows=300, seed=0):
    """Numbers with gaps, a category and noise. `y` follows `a`, `b` and `colour`."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(n_rows, 3)).round(3), columns=["a", "b", "noise"])
    table["colour"] = rng.choice(["red", "green", "blue"], n_rows)
    signal = 2 * table.a - table.b + 1.5 * (table.colour == "red") + rng.normal(0, 0.7, n_rows)
    table.loc[rng.random(n_rows) < 0.05, "b"] = np.nan
    table["y"] = {
        "binary": np.where(signal > 1, "yes", "no"),
        "multiclass": np.array(["low", "mid", "top"])[np.digitize(signal, [-0.5, 1.5])],
        "regression": (100 + 10 * signal).round(2),
    }[task]
    return table


def make_xy(task="binary", n_rows=300, seed=0):
    table = make_table(task, n_rows, seed)
    return table.drop(columns="y"), table.y
