"""Cross-validation, the Lasso and mixed models."""
