"""Hierarchical fits by the No-U-Turn sampler."""
