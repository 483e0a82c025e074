"""How users write lengths of time, points in a run and paths."""
