"""Finds whether a contrast is 0 just where some linear function of the population's means is.

`B[emphasis=speed] - B[emphasis=accuracy]` is 0 just where the term `B:emphasis[speed]` is. Yet their Savage-Dickey
ratios differ, since each implies another prior for B under the null (the Borel-Kolmogorov paradox). Testing the linear
function gives one hypothesis one Bayes factor, however it is written, and keeps the fit's priors for the rest.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cogfit_science.numerics.arrays import Floats

_NUDGE, _ROUNDING = 1e-5, 1e-6
_AGREEING = 0.999  # Far out in a prior, rounding can turn a sign.


class Hyperplane(NamedTuple):
    offset: float
    weights: Floats
    is_contrast: bool
    """Whether it is the contrast itself, and does not merely share its sign."""


def find(contrast: Callable[[Floats], Floats], means: Floats) -> Hyperplane | None:
    """Takes the tangent plane at one root, and checks it against draws of the means, which must give both signs."""
    from scipy.optimize import brentq

    values = contrast(means)
    below, above = (means[side][np.argsort(values[side])[side.sum() // 2]] for side in (values < 0, values > 0))
    try:
        way = brentq(lambda share: contrast(below[None] + share * (above - below))[0], 0, 1, xtol=1e-14)
    except ValueError:  # The contrast has no value somewhere between the two.
        return None
    root, nudges = below + way * (above - below), _NUDGE * np.eye(len(below))
    weights = (contrast(root + nudges) - contrast(root - nudges)) / (2 * _NUDGE)
    if not (np.isfinite(weights).all() and weights.any()):
        return None
    weights[np.abs(weights) < _ROUNDING * np.abs(weights).max()] = 0
    linear = (means - root) @ weights
    if np.mean(np.sign(linear) == np.sign(values)) < _AGREEING:
        return None
    return Hyperplane(float(-root @ weights), weights, np.allclose(linear, values, atol=1e-4 * linear.std()))
