"""The commands and displays that follow the queue."""
