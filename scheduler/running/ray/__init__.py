"""The start of Ray, and the Tune experiment that carries the queue."""
