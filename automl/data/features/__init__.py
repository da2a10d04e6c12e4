"""Generated features: extra columns that are fitted inside a fold."""

# Each is off when false or 0.
FEATURE_PARAMS = (
    "target_encoding",
    "crosses",
    "arithmetic",
    "neighbours",
    "linear_start",
    "unskew_target",
    "pca",
    "drop_outliers",
    "column_selection",
)
