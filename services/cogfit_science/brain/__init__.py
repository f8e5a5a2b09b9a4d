"""Connectomes: atlases, correlations between regions, and the networks that edges fall in."""
