"""Fits by maximum likelihood or the posterior mode."""
