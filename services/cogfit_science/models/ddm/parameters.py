"""The diffusion model's parameters, in the order of its kernels. The noise has an SD of 1 in one second."""

from dataclasses import replace

from cogfit_science.design.parameters import Derived, Parameter, TradeOff
from cogfit_science.models.shared_parameters import LAPSE, T0
from cogfit_science.numerics.links import Link
from cogfit_science.numerics.priors import Distribution, Prior

W = Parameter(
    "w",
    "Starting point, as a share of the way from the lower bound to the upper",
    0.5,
    (0, 1),
    Prior(beta=(4, 4)),
    population=Distribution(beta=(50, 50)),
)

PARAMETERS = (
    Parameter(
        "v",
        "Mean drift rate",
        2,
        (-50, 50),
        Prior(normal=(0, 4)),
        open_ends=(True, True),
        population=Distribution(normal=(2, 0.5)),
    ),
    Parameter(
        "a",
        "Distance between the bounds",
        1.5,
        (0.05, 50),
        Prior(lognormal=(0.75, 0.7)),
        link=Link.LOG,
        open_ends=(True, True),
        population=Distribution(lognormal=(0.4, 0.2)),
    ),
    W,
    replace(T0, meaning="Shortest non-decision time, in seconds"),
    Parameter(
        "sv",
        "Standard deviation of the drift rate between trials",
        1,
        (0, 20),
        Prior(gamma=(2, 1.25)),
        link=Link.SQUARE,
        open_ends=(False, True),
        population=Distribution(lognormal=(0, 0.25)),
        median_prior=Prior(lognormal=(-0.2, 0.6)),
    ),
    Parameter(
        "sw",
        "Range of the starting point between trials",
        0,
        (0, 1),
        Prior(beta=(1.5, 3)),
        fixed=True,
        link=Link.SQUARE,
        population=Distribution(beta=(6, 18)),
    ),
    Parameter(
        "st0",
        "Range of the non-decision time between trials, in seconds",
        0.15,
        (0, 60),
        Prior(gamma=(2, 6)),
        forks=True,
        population=Distribution(lognormal=(-1.9, 0.25)),
        median_prior=Prior(lognormal=(-1.7, 0.7)),
    ),
    Parameter(
        "drift_bias",
        "Drift towards the upper bound, whatever the answer",
        0,
        (-50, 50),
        Prior(normal=(0, 1.5)),
        fixed=True,
        open_ends=(True, True),
        population=Distribution(normal=(0, 0.3)),
    ),
    LAPSE,
)

MEAN_T0 = Derived("t0_mean", "Mean non-decision time, t0 + st0 / 2, in seconds", ("t0", "st0"), despite=("st0",))

DRIFTS = TradeOff(
    parameters=("v", "drift_bias"),
    direction=(1, -1),
    multiplied=(),
    carries=(),
    cause="The data cannot tell v and drift_bias apart, since both point to the upper bound on every trial.",
    anchors=(
        'Fix drift_bias, as the default does: "drift_bias": {"fixed": 0}.',
        "Give columns for the response and the answer.",
    ),
)
