"""ACT-R retrieval as a linear ballistic accumulator."""
