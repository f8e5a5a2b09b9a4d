"""Hierarchical fits by Hamiltonian Monte Carlo."""
