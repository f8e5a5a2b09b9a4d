"""Generators of data that share no code with cogfit, so that a fault in its simulators cannot hide one in its fits."""
