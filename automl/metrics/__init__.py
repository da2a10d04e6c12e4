"""Scores, and which way is better."""
