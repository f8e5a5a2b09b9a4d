"""The lognormal race."""
