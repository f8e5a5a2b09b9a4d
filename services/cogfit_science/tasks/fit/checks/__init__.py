"""Checks of a fit against its trials: a test, observed against predicted behaviour, and the columns left out."""
