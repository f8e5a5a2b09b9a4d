"""The task `recover`."""
