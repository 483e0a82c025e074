"""A request becomes a checked spec in the queue."""
