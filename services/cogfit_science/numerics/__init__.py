"""Compilation, special functions, small linear algebra, links, priors and random streams."""
