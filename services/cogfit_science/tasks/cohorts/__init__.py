"""Simulated people, whom `simulate` and `recover` share."""
