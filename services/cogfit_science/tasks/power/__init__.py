"""The task `power`."""
