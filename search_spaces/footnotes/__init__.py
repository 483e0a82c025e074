"""What stands beside a row: the paper's own rows, and the ways in which this one differs from them."""
