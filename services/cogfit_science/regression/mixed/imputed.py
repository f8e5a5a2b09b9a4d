"""A linear model of outcomes that are known only as draws from their joint posterior.

Each draw d is a complete data set, with the least-squares estimates beta_d and their variances v_d from `sandwich.py`:

    estimate = mean(beta_d),    variance = mean(v_d) + var(beta_d)

The first part is the uncertainty from having sampled these participants, and the second is from not knowing their
values. A test on the posterior medians would lack the second, and understate the first.

Sources: Rubin (1987), Multiple Imputation for Nonresponse in Surveys; Mislevy (1991), Psychometrika 56, 177-196.
"""

import math

import numpy as np

from cogfit_science.numerics.arrays import Floats, Ints
from cogfit_science.regression.mixed.result import Mixed
from cogfit_science.regression.mixed.sandwich import least_squares


def fit(x: Floats, draws: Floats, people: Ints, groups: Ints) -> Mixed:
    """`draws` has a column for each draw."""
    estimates, errors, df = least_squares(x, draws, people, groups)
    errors = np.hypot(errors, estimates.std(axis=1, ddof=1))
    return Mixed(estimates.mean(axis=1), errors, df, random_sds=[], dispersion=math.nan, loglik=math.nan)
