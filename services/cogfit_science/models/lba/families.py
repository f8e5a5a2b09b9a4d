"""What v and sv are for each family of rates, and which parameter sets the scale."""

from collections.abc import Callable
from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np

from cogfit_science.design.parameters import Parameter
from cogfit_science.likelihoods.race import accumulators
from cogfit_science.likelihoods.race.race import Accumulator
from cogfit_science.numerics.arrays import Floats
from cogfit_science.numerics.links import Link
from cogfit_science.numerics.priors import Distribution, Prior

Name = Literal["truncated_normal", "normal", "lognormal", "gamma", "frechet"]


class Family(NamedTuple):
    accumulator: Accumulator
    v: Parameter
    sv: Parameter
    scaled: tuple[str, ...]
    """Which of the two grow with the rates. If sv does not, it cannot set the scale, and B does."""
    like: Callable[[Floats, Floats], tuple[Floats, Floats]]
    """Gives the v and sv whose rates are like those with this mean and SD of the log, by accumulator and start."""
    cost: float = 1
    """The time that its likelihood takes, in units of a normal family's."""


def _v(meaning: str, bounds: tuple[float, float], prior: Prior, wrong: tuple[float, float], gain: float) -> Parameter:
    """`wrong` is the population of a wrong response's, and `gain` what the right one adds on the formula's scale."""
    return Parameter(
        "v",
        meaning,
        wrong[0],
        bounds,
        prior,
        link=Link.LOG if bounds[0] > 0 else Link.IDENTITY,
        open_ends=(True, True),
        population=Distribution(normal=wrong),
        formula="~ match",
        effects={"match[true]": Distribution(normal=(gain, gain / 4))},
    )


def _sv(meaning: str, typical: float, bounds: tuple[float, float], prior: Prior) -> Parameter:
    people = Distribution(lognormal=(round(float(np.log(typical)), 2), 0.2))
    return Parameter(
        "sv",
        meaning,
        typical,
        bounds,
        prior,
        link=Link.LOG,
        open_ends=(False, True),
        population=people,
    )


def _unit(meaning: str) -> Parameter:
    return replace(_sv(meaning, 1, (0.01, 100), Prior(lognormal=(0.25, 0.5))), fixed=True, open_ends=(True, True))


def _like_normal(means: Floats, sds: Floats) -> tuple[Floats, Floats]:
    rate, sd = np.exp(means.max(axis=0)), np.minimum(sds[0], 1)
    return rate * (1 + (means - means.max(axis=0)) * sd / sds[0]), rate * sd * np.sqrt(sds / sds[0])


def _like_gamma(means: Floats, sds: Floats) -> tuple[Floats, Floats]:
    scale = np.exp(means.max(axis=0)) / (1 / sds[0] ** 2 + 0.5)
    return np.exp(means) / scale + 0.3, scale + 0 * sds


_NORMAL = Family(
    accumulators.NORMAL,
    _v("Mean of the rate", (-50, 50), Prior(normal=(2, 3)), (1, 0.4), 1.8),
    _unit("Standard deviation of the rate"),
    ("v", "sv"),
    _like_normal,
)

FAMILIES: dict[Name, Family] = {
    "truncated_normal": _NORMAL._replace(accumulator=accumulators.TRUNCATED_NORMAL),
    "normal": _NORMAL,
    "lognormal": Family(
        accumulators.LOGNORMAL,
        _v("Mean of the log rate", (-20, 20), Prior(normal=(0.5, 2.5)), (0.5, 0.25), 0.7),
        _sv("Standard deviation of the log rate", 0.5, (0.05, 10), Prior(lognormal=(0, 0.75))),
        (),
        lambda means, sds: (means, sds),
    ),
    "gamma": Family(
        accumulators.GAMMA,
        _v("Shape of the rate's distribution", (0.02, 1000), Prior(lognormal=(2.5, 1.25)), (2.5, 0.5), 0.8),
        _unit("Scale of the rate's distribution"),
        ("sv",),
        _like_gamma,
        cost=40,
    ),
    "frechet": Family(
        accumulators.FRECHET,
        _v("Scale of the rate's distribution", (1e-3, 1000), Prior(lognormal=(2.5, 1.5)), (1.5, 0.3), 0.7),
        # From 1 up, the rates have no mean.
        replace(
            _sv("1 / shape of the rate's distribution", 0.4, (0.02, 0.98), Prior(lognormal=(-0.5, 0.75))),
            open_ends=(False, False),
        ),
        ("v",),
        lambda means, sds: (np.exp(means - 0.3 * sds), 0.8 * sds),
        cost=40,
    ),
}
