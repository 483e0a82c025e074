"""The order of the jobs, their progress, and what a user may change in them."""
