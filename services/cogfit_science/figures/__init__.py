"""The tasks' figures."""
