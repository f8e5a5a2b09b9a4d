"""The starting points and the threshold of an accumulator, which rdm has too."""

import math

from cogfit_science.design.parameters import Derived, Parameter, TradeOff
from cogfit_science.design.settings import Setting
from cogfit_science.numerics.priors import Distribution, Prior

THRESHOLD = Derived("b", "Threshold, A + B", ("A", "B"))


def _distance(name: str, meaning: str, typical: float, lowest: float, median: Prior) -> Parameter:
    return Parameter(
        name,
        meaning,
        typical,
        (lowest, 1000),
        Prior(gamma=(1.5, 0.4)),
        open_ends=(False, True),
        forks=True,
        population=Distribution(normal=(typical, typical / 5), bounds=(0.1, 10)),
        median_prior=median,
    )


def median_prior(typical: float, sd: float, noise: Setting | None) -> Prior:
    """Returns a lognormal prior around a typical value, which is for a `noise` that is fixed at 1."""
    return Prior(lognormal=(round(math.log(typical * ((noise and noise.fixed) or 1)), 2), sd))


def start_range(typical: float, noise: Setting | None) -> Parameter:
    return _distance("A", "Upper end of the starting points", typical, 0, median_prior(typical, 0.5, noise))


def least_distance(typical: float, noise: Setting | None) -> Parameter:
    return _distance("B", "The threshold less A", typical, 1e-3, median_prior(typical, 0.7, noise))


def scale_trade_off(names: tuple[str, ...], multiplied: tuple[str, ...], anchor: str, other: str) -> TradeOff:
    """The `names` end with B. By default the `anchor` sets the scale, and the `other` could instead."""
    return TradeOff(
        parameters=names,
        direction=(1,) * len(names),
        multiplied=multiplied,
        carries=(THRESHOLD.name,),
        cause=f"The data cannot tell {', '.join(names[:-1])} and B apart: multiplying the rates and the distances by "
        "the same number leaves the likelihood as it was.",
        anchors=(
            f'Fix {anchor}, as the default does: "{anchor}": {{"fixed": 1}}. With a formula, that holds one cell.',
            f'Fix {other} in that way, and free {anchor}: "{anchor}": {{"free": true}}.',
            "Use the method 'map', whose priors then place them all.",
        ),
    )


def kernel_address() -> int:
    from cogfit_science.models.lba import kernel

    return kernel.derived.address
