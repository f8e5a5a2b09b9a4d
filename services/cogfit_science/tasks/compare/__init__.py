"""The task `compare`."""
