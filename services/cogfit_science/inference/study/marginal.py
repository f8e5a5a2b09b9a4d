"""The study's cost as a function of its own coordinates alone, and the step that lowers it.

Fit i's shared and pooled values are z = m_i + u, where m_i = o_i + W_i mu (see `layout`). Its departure u is normal,
with a diagonal covariance T that has tau^2 for a pooled value and 0 for a shared one. Near its last point z_i, its cost
with its own parameters refitted is taken to be

    P_i(z) = c_i + g_i'(z - z_i) + (z - z_i)'S_i (z - z_i) / 2

Integrating exp(-P_i) over u gives a cost M_i, with the gradient r and the curvature K in m_i:

    r_i = (I + S_i T)^-1 grad P_i(m_i),         K_i = (I + S_i T)^-1 S_i
    M_i = P_i(m_i) - grad P_i(m_i)'T r_i / 2 + ln det(I + S_i T) / 2

Without pooling M_i is P_i, and a step is Newton's on everyone's parameters at once, whose arrowhead Hessian the fits
have already reduced to S_i. The step in mu minimises a quadratic within the bounds, with

    gradient = sum_i W_i'r_i - grad ln p(mu),        H = sum_i W_i'K_i W_i - Hess ln p(mu)

The spreads are found by Fisher scoring on the restricted cost, which allows for mu having been estimated:

    d/d ln tau = tau^2 sum_i sum_j (K_i - r_i r_i' - K_i W_i H^-1 W_i'K_i)_jj - 1 + tau / a

over the values j that have this spread. The last two terms are a gamma prior of shape 2 and mode a. It keeps a spread
from being exactly 0, which few people could never show.

Sources: Harville (1977), Maximum likelihood approaches to variance component estimation and to related problems; Chung,
Rabe-Hesketh, Dorie, Gelman & Liu (2013), A nondegenerate penalized likelihood estimator for variance parameters in
multilevel models.
"""

from typing import NamedTuple

import numpy as np

from cogfit_science.inference.study.layout import Layout
from cogfit_science.inference.study.records import Guess, Sites
from cogfit_science.numerics.arrays import Floats
from cogfit_science.numerics.links import Link
from cogfit_science.numerics.prior_density import unnormalised

_MOST_SWEEPS = 30
_SETTLED = 0.01
LONGEST_STEP = 2  # in each value's scale
_MOST_GROWTH = 3  # of a spread, in one round
_NUDGE = 1e-4


class Integrated(NamedTuple):
    cost: float
    """The sum of M, with the spreads' priors."""
    gradients: Floats
    """r, by fit."""
    curvatures: Floats
    """K, by fit."""


class Proposal(NamedTuple):
    guess: Guess
    gain: float
    """How far the cost is expected to fall."""
    root: Floats
    """Times its transpose, this is H^-1."""
    prior_shares: Floats
    """The share of each coordinate's precision that its prior gives."""


def variances(layout: Layout, spreads: Floats) -> Floats:
    """Returns the diagonal of T. The group of a shared coordinate is -1, which picks the 0."""
    return np.append(spreads**2, 0.0)[layout.groups]


def convex(layout: Layout, curvatures: Floats) -> Floats:
    """Reverses any negative curvature in the pooled values, with which the integral over them could diverge."""
    if not layout.is_pooled.any():
        return curvatures
    block, curvatures = (..., *np.ix_(layout.is_pooled, layout.is_pooled)), curvatures.copy()
    scales = layout.spread_scales[layout.groups[layout.is_pooled]]
    sizes, directions = np.linalg.eigh(curvatures[block] * np.outer(scales, scales))
    curvatures[block] = (
        directions * np.abs(sizes).clip(max=1e10)[..., None, :] @ directions.mT / np.outer(scales, scales)
    )
    return curvatures


def integrate(layout: Layout, sites: Sites, guess: Guess) -> Integrated:
    diagonal, distances = variances(layout, guess.spreads), sites.offsets + sites.weights @ guess.centre - sites.points
    gradients = sites.gradients + np.matvec(sites.curvatures, distances)
    cost = sites.costs.sum() + np.vecdot(sites.gradients + gradients, distances).sum() / 2
    if not len(guess.spreads):
        return Integrated(cost, gradients, sites.curvatures)
    widened = np.eye(len(diagonal)) + sites.curvatures * diagonal
    solved = np.linalg.solve(widened, np.dstack([gradients, sites.curvatures]))
    cost += (np.linalg.slogdet(widened).logabsdet.sum() - (gradients * diagonal * solved[..., 0]).sum()) / 2
    cost += (guess.spreads / layout.spread_scales - np.log(guess.spreads)).sum()
    return Integrated(cost, solved[..., 0], solved[..., 1:])


def cost_at(layout: Layout, sites: Sites, guess: Guess) -> float:
    return float(integrate(layout, sites, guess).cost - _log_prior(layout, guess.centre)[0].sum())


def limits(layout: Layout, sites: Sites) -> tuple[Floats, Floats]:
    """Returns the bounds of mu, with the ceilings that fits' trials set on the shared values that they copy."""
    is_copy = (sites.weights == 1) & ((np.abs(sites.weights).sum(axis=2) == 1) & (sites.offsets == 0))[..., None]
    ceilings = np.where(is_copy & ~layout.is_pooled, sites.ceilings[..., None], np.inf).min(axis=(0, 1))
    return layout.bounds[:, 0], np.minimum(layout.bounds[:, 1], ceilings)


def inside(centre: Floats, lower: Floats, upper: Floats) -> Floats:
    margin = 0.01 * np.minimum(upper - lower, 1)
    return np.clip(centre, lower + margin, upper - margin)


def scales(sites: Sites) -> Floats:
    """Returns a large step in each coordinate."""
    typical: Floats = sites.scales.sum(axis=0) / np.maximum((sites.scales > 0).sum(axis=0), 1)
    return np.where(typical > 0, typical, typical.max())


def propose(layout: Layout, sites: Sites, start: Guess) -> Proposal:
    """Minimises the marginal cost of these quadratics, as far from the start as they can be trusted."""
    (lower, upper), scale = limits(layout, sites), scales(sites)
    # Where the prior vanishes at a bound, only part of the way there is open.
    lower, upper = (
        np.where(np.isfinite(_log_prior(layout, end)[0]), end, 0.8 * end + 0.2 * start.centre) for end in (lower, upper)
    )
    reach = LONGEST_STEP * scale
    lower, upper = np.maximum(lower, start.centre - reach), np.minimum(upper, start.centre + reach)
    _, d_prior, prior_curvature = _log_prior(layout, start.centre)
    guess, gain = start, 0.0
    for _ in range(_MOST_SWEEPS):
        _, gradients, curvatures = integrate(layout, sites, guess)
        gradient = np.vecmat(gradients, sites.weights).sum(axis=0) - d_prior
        gradient += prior_curvature * (guess.centre - start.centre)
        curvature = (sites.weights.mT @ curvatures @ sites.weights).sum(axis=0) + np.diag(prior_curvature)
        sizes, directions = np.linalg.eigh(curvature * np.outer(scale, scale))
        sizes = np.abs(sizes).clip(1e-6)
        root, covariance = np.sqrt(sizes)[:, None] * directions.T, directions / sizes @ directions.T
        room = (lower - guess.centre) / scale, (upper - guess.centre) / scale + 1e-12
        step = _nearest_within(-covariance @ (gradient * scale), root, *room) * scale
        centre, covariance = np.clip(guess.centre + step, lower, upper), covariance * np.outer(scale, scale)
        gain -= gradient @ step + np.square(root @ (step / scale)).sum() / 2
        gradients = gradients + np.matvec(curvatures, sites.weights @ step)
        change, spread_gain = _spread_step(layout, sites, guess.spreads, gradients, curvatures, covariance)
        spreads = np.minimum(guess.spreads * np.exp(change), _MOST_GROWTH * start.spreads)
        is_settled = np.allclose(spreads, guess.spreads, rtol=_SETTLED, atol=0)
        guess, gain = Guess(centre, spreads), gain + spread_gain
        if is_settled:
            break
    return Proposal(guess, gain, scale[:, None] * directions / np.sqrt(sizes), np.diag(covariance) * prior_curvature)


def _nearest_within(target: Floats, root: Floats, lower: Floats, upper: Floats) -> Floats:
    """Minimises |root (x - target)| within the bounds."""
    if ((lower <= target) & (target <= upper)).all():
        return target
    from scipy.optimize import lsq_linear

    return np.asarray(lsq_linear(root, root @ target, (lower, upper), "bvls").x)


def _spread_step(
    layout: Layout, sites: Sites, spreads: Floats, gradients: Floats, curvatures: Floats, covariance: Floats
) -> tuple[Floats, float]:
    """Returns the change in ln tau, and how far it should lower the cost."""
    if not len(spreads):
        return spreads, 0.0
    weights = (layout.groups == np.arange(len(spreads))[:, None]) * spreads[:, None] ** 2
    leverage = curvatures @ sites.weights
    expected = np.diagonal(curvatures, axis1=1, axis2=2) - np.vecdot(leverage @ covariance, leverage)
    d_data = weights @ (expected - gradients**2).sum(axis=0)
    gradient = d_data - 1 + spreads / layout.spread_scales
    information = 2 * weights @ np.square(curvatures).sum(axis=0) @ weights.T
    information += np.diag(spreads / layout.spread_scales + 2 * d_data.clip(0))
    change = np.linalg.solve(information, -gradient).clip(-1, 1)
    return change, max(float(-gradient @ change / 2), 0.0)


def _log_prior(layout: Layout, centre: Floats) -> Floats:
    """Returns each coordinate's log prior, its derivative, and minus its second derivative if that is positive."""
    rows = []
    with np.errstate(all="ignore"):
        for link, prior, (lowest, highest), x in zip(layout.links, layout.priors, layout.bounds, centre, strict=True):
            nudge = min(_NUDGE, (x - lowest) / 2, (highest - x) / 2) if prior[2:].any() else _NUDGE
            behind, here, ahead = unnormalised(prior, Link(link).natural(x + nudge * np.arange(-1, 2)))[0]
            rows.append((here, (ahead - behind) / (2 * nudge), (2 * here - ahead - behind) / nudge**2))
    heights, derivatives, curvatures = np.array(rows).T
    return np.array(
        [np.nan_to_num(heights, nan=-np.inf, neginf=-np.inf), *np.nan_to_num([derivatives, curvatures.clip(0)])]
    )
