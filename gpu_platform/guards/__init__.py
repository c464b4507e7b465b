"""Guards: pure functions from what is there and what is wanted, to findings."""
