"""The binomial test that keeps only the participants who did the task.

In a task of two choices, the number right in n guesses is K ~ Binomial(n, 1/2). A participant with k right has the
one-sided p-value

    p = P(K ≥ k) = Σ_{j=k..n} C(n, j) 2^-n

and is above chance if p < 0.05. The smallest possible p is 2^-n, so with 2^-n ≥ 0.05 (n ≤ 4) not even a perfect
score could pass. So few trials are no evidence either way, and the participant is kept.

This is the exact binomial test, which R has as `binom.test(k, n, alternative = "greater")`.
"""

import numpy as np

from cogfit_science.numerics.arrays import Flags, Ints, Trials, scored
from cogfit_science.specs.errors import InputError, listed
from cogfit_science.trials.sheet import Labels, Sheet

ALPHA = 0.05

_WITHHELD = 0.6
_MOST_FAILING, _LEAST_FAILING = 0.5, 5


def above_chance(correct: Ints, trials: Ints) -> Flags:
    from scipy.special import bdtrc

    # bdtrc(k, n, p) is P(K > k).
    passed: Flags = (0.5**trials >= ALPHA) | (bdtrc(correct - 1, trials, 0.5) < ALPHA)
    return passed


def exclude_at_chance(sheet: Sheet, trials: Trials, by: str, fits: Ints, people: Labels) -> Flags:
    """Exclude, and return, the fits that fail in any level of the column `by`. A miss is an error."""
    count, counted = len(people.codes), sheet.kept & scored(trials)
    failed, unanswered = np.zeros(count, dtype=bool), dict[str, float]()
    for level in sorted(set(trials[by][counted]), reverse=True):
        rows = counted & (trials[by] == level)
        right = np.bincount(fits[rows & trials["correct"]], minlength=count)
        total = np.bincount(fits[rows], minlength=count)
        failed |= ~above_chance(right, total)
        unanswered[level] = np.isnan(trials["rt"][rows]).mean()
        sheet.exclude(failed[fits], f"not above chance on {level} trials", asked=True)
    if min(unanswered.values()) < _WITHHELD < max(unanswered.values()):
        level = max(unanswered, key=unanswered.__getitem__)
        raise InputError(
            f"{unanswered[level]:.0%} of the {level} trials have no response, as in a go/no-go task, where withholding "
            "is right. This model presses one key for a target and another for the rest, so it cannot be fitted.",
            at=("model",),
        )
    if failed.mean() > _MOST_FAILING and failed.sum() >= _LEAST_FAILING:
        raise InputError(
            f"{failed.sum():,} of {count:,} fits are not above chance, so the responses may have been misread. Check "
            "which key is the target's, or keep everyone, with select.above_chance false.",
            at=("select", "above_chance"),
        )
    if failed.any():
        sheet.warnings.append(
            f"{failed.sum():,} of {count:,} fits left out as not above chance ({listed(people.among(failed))}). "
            'The table \'excluded\' has them all; "select": {"above_chance": false} keeps them.'
        )
    return failed
