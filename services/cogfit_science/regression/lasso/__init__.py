"""Exact Lasso paths, for many training sets at once."""
