"""The task `effects`."""
