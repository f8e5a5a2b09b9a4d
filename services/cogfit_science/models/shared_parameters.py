"""The parameters that several models have."""

from dataclasses import replace

from cogfit_science.design.parameters import Parameter
from cogfit_science.design.settings import Settings
from cogfit_science.numerics.priors import Distribution, Prior

LAPSE = Parameter(
    "lapse", "Share of contaminant trials", 0.01, (0, 0.5), Prior(beta=(1.5, 30)), fixed=True, by_accumulator=False
)

T0 = Parameter(
    "t0",
    "Non-decision time, in seconds",
    0.25,
    (0, 60),
    Prior(gamma=(2, 2)),
    forks=True,
    population=Distribution(normal=(0.25, 0.06), bounds=(0.1, 1)),
    median_prior=Prior(lognormal=(-1.3, 0.5)),
)


def by_match(noise: Parameter, given: Settings) -> Parameter:
    """Lets a race's noise differ by match. The right response's is the baseline, since errors can be too few for that.

    A setting that is both `free` and has `bounds` stands as it is. Every resolved spec has those, and a stored one
    without a formula must keep its single value when it is run again.
    """
    stands = (setting := given.get(noise.name)) and setting.free and setting.bounds
    return replace(noise, formula=None if stands else "~ match", reference={"match": "true"})


def is_onset(name: str) -> bool:
    """Says whether a parameter, or a cell of one such as `t0[E=speed]`, is a non-decision time."""
    return name.partition("[")[0] in (T0.name, "t_er")
