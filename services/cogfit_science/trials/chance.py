"""The binomial test that keeps only people who did the task."""

import numpy as np

from cogfit_science.numerics.arrays import Flags, Ints, Trials, scored
from cogfit_science.specs.errors import listed
from cogfit_science.trials.sheet import Labels, Sheet

ALPHA = 0.05


def above_chance(correct: Ints, trials: Ints) -> Flags:
    """One-sided, for two choices. Too few trials for even a perfect score to pass are no evidence either way."""
    from scipy.special import bdtrc

    passed: Flags = (0.5**trials >= ALPHA) | (bdtrc(correct - 1, trials, 0.5) < ALPHA)
    return passed


def exclude_at_chance(sheet: Sheet, trials: Trials, by: str, groups: Ints, people: Labels) -> Flags:
    """Exclude, and return, the groups that fail in any level of the column `by`. A miss is an error."""
    count, counted = len(people.codes), sheet.kept & scored(trials)
    failed = np.zeros(count, dtype=bool)
    for level in sorted(set(trials[by][counted]), reverse=True):
        rows = counted & (trials[by] == level)
        right, total = (np.bincount(groups[r], minlength=count) for r in (rows & trials["correct"], rows))
        failed |= ~above_chance(right, total)
        sheet.exclude(failed[groups], f"not above chance on {level} trials", asked=True)
    if failed.any():
        sheet.warnings.append(
            f"{failed.sum():,} of {count:,} groups left out as not above chance ({listed(people.among(failed))}). "
            'The table \'excluded\' has them all; "select": {"above_chance": false} keeps them.'
        )
    return failed
