"""`sb report`."""
