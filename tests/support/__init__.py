"""Simulated studies, real servers and independent references, which the tests and the benchmarks share."""
