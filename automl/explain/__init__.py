"""What a predictor relies on, in the user's own column names."""
