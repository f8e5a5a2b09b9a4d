"""Missing values in tables of people: the codes that stand for them, and the one rule for what they cost."""

import numpy as np

from cogfit_science.numerics.arrays import Flags, Floats

MOST_MISSING = 0.1
RULE = "What over 10% of the people lack is dropped for everyone, and then so is anyone who still lacks something."

_CODES = [sign * (10**digits - 1) for digits in range(2, 8) for sign in (-1, 1)]


def complete(missing: Flags) -> tuple[Flags, Flags]:
    """Return the people and the variables that the rule keeps. `missing` has a row for each person."""
    variables = missing.sum(axis=0) <= MOST_MISSING * len(missing)
    return missing[:, variables].sum(axis=1) == 0, variables


def coded_as_missing(values: Floats) -> Flags:
    """Flag numbers such as -9999 that lie further from the rest of their column than twice its range."""
    coded: Flags = np.abs(values) >= min(map(abs, _CODES))
    coded[coded] = np.isin(values[coded], _CODES)
    for column in np.flatnonzero(coded.any(axis=0)):
        numbers = values[:, column]
        if len(rest := numbers[~coded[:, column] & ~np.isnan(numbers)]):
            coded[:, column] &= (numbers < rest.min() - 2 * np.ptp(rest)) | (numbers > rest.max() + 2 * np.ptp(rest))
    return coded
