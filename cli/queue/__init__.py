"""The commands that add and change jobs."""
