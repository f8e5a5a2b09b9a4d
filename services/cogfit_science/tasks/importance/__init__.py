"""The task `importance`."""
