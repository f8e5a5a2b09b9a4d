"""The parameters that several models have."""

from cogfit_science.design.parameters import Parameter
from cogfit_science.numerics.priors import Prior

LAPSE = Parameter(
    "lapse", "Share of stray trials", 0.01, (0, 0.5), Prior(beta=(1.5, 30)), fixed=True, by_accumulator=False
)
