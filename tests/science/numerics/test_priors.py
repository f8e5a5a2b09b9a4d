import math

import mpmath
import numba
import numpy as np
import pytest
from scipy import integrate, stats

from cogfit_science.numerics.links import Link
from cogfit_science.numerics.prior_density import unnormalised
from cogfit_science.numerics.prior_kernels import log_prior
from cogfit_science.numerics.priors import Prior

FAMILIES = [
    (Prior(normal=(0.5, 2)), stats.norm(0.5, 2)),
    (Prior(lognormal=(-1.2, 0.6)), stats.lognorm(0.6, scale=math.exp(-1.2))),
    (Prior(gamma=(1.5, 0.4)), stats.gamma(1.5, scale=2.5)),
    (Prior(gamma=(1, 3)), stats.expon(scale=1 / 3)),
    (Prior(beta=(1.5, 30)), stats.beta(1.5, 30)),
    (Prior(uniform=(0.1, 0.8)), stats.uniform(0.1, 0.7)),
]


@pytest.mark.parametrize(("prior", "reference"), FAMILIES)
@pytest.mark.parametrize("bounds", [(-math.inf, math.inf), (0, 60), (0, 0.5), (0.3, 0.9)])
def test_the_log_density_is_scipys_cut_off_at_the_bounds(prior, reference, bounds):
    x, (lower, upper) = np.array([-1, 0.02, 0.2, 0.35, 0.49, 0.7, 0.95, 3]), bounds
    expected = reference.logpdf(x) - np.log(reference.sf(lower) - reference.sf(upper))
    assert prior.log_density(x, bounds) == pytest.approx(np.where((x >= lower) & (x <= upper), expected, -np.inf))


@pytest.mark.parametrize(("mean", "sd"), [(30, 0.5), (-1000, 1), (-7, 1), (0, 1e6)])
def test_a_normal_prior_that_the_bounds_barely_touch_is_scipys_truncated_normal(mean, sd):
    x, reference = np.array([0, 0.01, 0.5, 1]), stats.truncnorm(-mean / sd, (1 - mean) / sd, mean, sd)
    assert Prior(normal=(mean, sd)).log_density(x, (0, 1)) == pytest.approx(reference.logpdf(x), abs=1e-7)


@pytest.mark.parametrize(
    ("prior", "bounds", "integral"),
    [
        (Prior(gamma=(500, 1)), (0, 1), lambda: mpmath.gammainc(500, 0, 1)),
        (Prior(gamma=(2, 1000)), (1, math.inf), lambda: mpmath.gammainc(2, 1000) / 1000**2),
        (Prior(beta=(2000, 3)), (0, 0.5), lambda: mpmath.betainc(2000, 3, 0, 0.5)),
        (Prior(lognormal=(50, 1)), (0, 1), lambda: mpmath.ncdf(-50) / mpmath.npdf(50)),
    ],
)
def test_the_constant_holds_where_the_mass_within_the_bounds_underflows(prior, bounds, integral):
    assert prior.log_constant(bounds) == pytest.approx(-float(mpmath.log(integral())), abs=1e-8)


@pytest.mark.parametrize(("link", "bounds"), [(Link.LOG, (0, math.inf)), (Link.LOGIT, (0, 1))])
def test_the_density_of_a_linked_value_integrates_to_one(link, bounds):
    prior, linked = Prior(normal=(0.5, 2)), np.linspace(-25, 25, 5001)
    heights = unnormalised(prior.coefficients.with_jacobian(link), link.natural(linked))[0]
    assert integrate.trapezoid(np.exp(heights + prior.log_constant(bounds)), linked) == pytest.approx(1)


def test_the_compiled_density_has_scipys_value_and_derivatives():
    compiled, x, h = numba.njit(lambda coefficients, x: log_prior(coefficients, x)), 0.4, 1e-4
    for prior, reference in FAMILIES:
        value, first, second = compiled(np.array(prior.coefficients, dtype=float), x)
        behind, at, ahead = reference.logpdf([x - h, x, x + h])
        assert value + prior.log_constant(prior.support) == pytest.approx(at)
        assert first == pytest.approx((ahead - behind) / (2 * h), abs=1e-5)
        assert second == pytest.approx((ahead - 2 * at + behind) / h**2, abs=1e-4)
