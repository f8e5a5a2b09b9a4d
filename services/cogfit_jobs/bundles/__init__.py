"""Bundles: jobs with their parents, data and results in one zip, which is an RO-Crate and runs again elsewhere."""
