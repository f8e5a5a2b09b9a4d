"""The task `reliability`."""
