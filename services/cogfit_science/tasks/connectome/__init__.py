"""The task `connectome`."""
