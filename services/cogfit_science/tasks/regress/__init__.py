"""The tasks `regress` and `lasso`."""
