"""The task `lasso`."""
