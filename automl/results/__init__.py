"""From finished fits to a leaderboard, a blend and a predictor."""
