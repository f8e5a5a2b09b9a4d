"""The distributions of finishing times that accumulators race with."""
