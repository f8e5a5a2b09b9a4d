"""The families of rates, as Python needs them: which kernel is each one's, and how its rates are drawn."""

from importlib import import_module

import numpy as np

from cogfit_science.likelihoods.race.layout import Distances, Rates
from cogfit_science.numerics.arrays import Floats

_MODULES = {Rates.LOGNORMAL_TIMES: "lognormal", Rates.TRUNCATED_NORMAL: "normal"}


def address(rates: Rates) -> int:
    found: int = import_module(f"{__package__}.{_MODULES.get(rates, rates.name.lower())}").terms.address
    return found


def at_scores(rates: Rates, rate: Floats, spread: Floats, scores: Floats) -> Floats:
    """The rates that rank where these standard normal scores do."""
    from scipy import special

    found: Floats
    match rates:
        case Rates.LOGNORMAL | Rates.LOGNORMAL_TIMES:
            found = np.exp((rate if rates == Rates.LOGNORMAL else -rate) + spread * scores)
        case Rates.NORMAL:
            found = rate + spread * scores
        case Rates.TRUNCATED_NORMAL:
            above = np.log(special.ndtr(-scores))  # twice as fast as log_ndtr, whose reach no score needs
            found = rate - spread * special.ndtri_exp(above + special.log_ndtr(rate / spread))
        case Rates.GAMMA:
            found = spread * special.gammaincinv(rate, special.ndtr(scores))
        case Rates.FRECHET:
            found = rate * (-special.log_ndtr(scores)) ** -spread
    return found


def threshold_and_range(distances: Distances, distance: Floats, extent: Floats) -> tuple[Floats, Floats]:
    """b and A / b."""
    if distances == Distances.MEAN:
        return distance / (1 - extent / 2), extent
    if distances == Distances.LEAST:
        return distance + extent, extent / (distance + extent)
    return np.ones(distance.shape), np.zeros(distance.shape)
