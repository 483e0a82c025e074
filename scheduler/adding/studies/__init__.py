"""A whole comparison in one file: reading it, queueing it, and writing one for a result."""
