"""Estimators that predict from many features, their validation, and mixed models."""
