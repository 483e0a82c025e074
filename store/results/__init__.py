"""Leaderboard rows and comparisons, from the stored trials."""
