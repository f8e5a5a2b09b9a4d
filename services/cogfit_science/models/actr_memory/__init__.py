"""ACT-R retrieval over a practice history."""
