"""Streaming readers that tables and corpora share. None needs torch."""
