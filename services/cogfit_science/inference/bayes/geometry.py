"""A first guess at the coordinates in which the sampler has an easy time. The symbols are those of `kernel`.

Each sweep takes three steps, much as the EM algorithm does.

1. Each person's log-likelihood l is approximated as h'u - u'C u / 2 around their present u. The rows s_k of `steps` are
   each about one posterior SD long, and C follows from the secants along them, with any negative curvature reversed:

       C s_k = (grad l(u - s_k) - grad l(u + s_k)) / 2,        h = grad l(u) + C u

2. Each person takes Newton's step towards their mode given the population, with a line search:

       u <- (C + Lambda)^-1 (h + Lambda a)

3. The population moves to the mode of its marginal density under those Gaussians. That marginal is the approximate
   density at z = 0, since z is then exactly standard normal whatever the population.

In the end the marginal's Hessian H, with its eigenvalues raised to at least 1, whitens the population's coordinates:
axes axes' = H^-1.

None of this needs to be accurate, since every change of coordinates is exact, and `adaptation` improves on it.
"""

from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

from cogfit_science.inference.bayes import item_geometry, kernel
from cogfit_science.inference.bayes.posterior import Posterior
from cogfit_science.inference.bayes.records import NO_ITEMS, Geometry, Point, Reparameterisation
from cogfit_science.inference.optimise.fitter import Optimiser
from cogfit_science.likelihoods.protocol import UnfittableError
from cogfit_science.numerics.arrays import Floats
from cogfit_science.numerics.links import Link
from cogfit_science.specs.errors import InputError, quoted

_SWEEPS, _HALVINGS = 8, 12
_NUDGE = 1e-4


def locate(posterior: Posterior, rng: np.random.Generator) -> tuple[Geometry, Point]:
    expected, scales = posterior.packed.expected, posterior.packed.sd_scales
    us, centre = _separate_modes(posterior, rng), np.zeros(posterior.shared)
    centre[: posterior.terms] = np.linalg.lstsq(expected.reshape(-1, posterior.terms), us.ravel())[0]
    centre[posterior.terms :][: posterior.varying] = 0.5 ** (1 / 3)
    sds = np.append(scales / 2, [kernel.TIE] * (posterior.size - posterior.varying))
    precision, steps = np.diag(1 / sds**2), np.tile(0.01 * np.eye(posterior.size), (len(us), 1, 1))
    for sweep in range(_SWEEPS):
        maps = _approximate_likelihoods(posterior, us, steps)
        us = _newton(posterior, maps, us, expected @ centre[: posterior.terms], precision)
        if 1 < sweep < _SWEEPS - 1:
            centre = _population_mode(posterior, maps, centre)
            precision = posterior.at(maps, centre, np.zeros(us.shape), exact=False).frame.precision
        steps = np.linalg.inv(np.linalg.cholesky(maps.curvatures + precision))
    if posterior.at(maps, centre, posterior.scores(maps, centre, us)).log_density == -np.inf:
        raise InputError("No values were found that suit both the priors and the trials. Widen the priors.")
    point = Point(centre, us, np.zeros(0))
    items, values = item_geometry.locate(posterior, point) if posterior.items.count else (NO_ITEMS, point.items)
    axes, moves = marginal_axes(posterior, maps, centre), np.ones(posterior.count, dtype=np.int64)
    return Geometry(maps, centre, axes, items, posterior.condensed, moves), point._replace(items=values)


def marginal_axes(posterior: Posterior, maps: Reparameterisation, centre: Floats) -> Floats:
    nudges, maps = _NUDGE * np.eye(len(centre)), posterior.unbent(maps.curvatures, maps.linear)
    ahead, behind = (np.array([_marginal(x, posterior, maps)[1] for x in centre + side * nudges]) for side in (1, -1))
    curvatures, directions = np.linalg.eigh(_symmetric(ahead - behind) / (2 * _NUDGE))
    axes: Floats = np.linalg.cholesky(directions / np.maximum(curvatures, 1) @ directions.T)
    return axes


def _separate_modes(posterior: Posterior, rng: np.random.Generator) -> Floats:
    """Returns each person's separate fit or, for one who has too few trials, the best of some plausible points."""
    people, candidates = posterior.people, []
    designs = {person.design for person in people.each}
    optimisers = {design: Optimiser(design, starts=4, intervals=False) for design in designs}
    for (design, trials), basis, likelihood in zip(people.each, posterior.bases, posterior.likelihoods, strict=True):
        points = likelihood.starts(8, rng)
        with suppress(UnfittableError):
            points[0] = optimisers[design](trials, rng).values
        linked = np.zeros(points.shape)
        for k, row in enumerate(basis):
            if row[kernel.WEIGHTS :].any():
                margin = 0.02 * min(row[kernel.HIGHEST] - row[kernel.LOWEST], 1)
                inside = np.clip(points[:, k], row[kernel.LOWEST] + margin, row[kernel.HIGHEST] - margin)
                linked[:, k] = Link(int(row[kernel.LINK])).linked(inside) - row[kernel.OFFSET]
        candidates.append(linked @ np.linalg.pinv(basis[:, kernel.WEIGHTS :]).T)
    points = np.array(candidates).swapaxes(0, 1)
    totals = posterior.logliks(points).totals
    for person in np.flatnonzero(np.isinf(totals).all(axis=0)):
        raise InputError(f"No values were found under which the trials of {quoted(people.names[person])} are possible.")
    best: Floats = points[totals.argmax(axis=0), np.arange(posterior.count)]
    return best


def _symmetric(matrices: NDArray[np.floating]) -> NDArray[np.floating]:
    return (matrices + matrices.mT) / 2


def _convex(curvatures: NDArray[np.floating], covariances: Floats) -> Floats:
    """Reverses any negative curvature, in each person's metric. Setting it to 0 would promise gains without end."""
    roots = np.linalg.cholesky(covariances + 1e-12 * np.eye(covariances.shape[-1]))
    eigenvalues, directions = np.linalg.eigh(_symmetric(roots.mT @ curvatures @ roots))
    directions = np.linalg.solve(roots.mT, directions)
    convex: Floats = directions * np.abs(eigenvalues)[:, None] @ directions.mT
    return convex


def _approximate_likelihoods(posterior: Posterior, us: Floats, steps: Floats) -> Reparameterisation:
    """Takes secants over about one posterior SD where it can, since a likelihood may have ripples on a finer scale."""
    steps = steps.swapaxes(0, 1).copy()
    for _ in range(_HALVINGS):
        totals, gradients = posterior.logliks(np.concatenate([us[None], us + steps, us - steps]))
        losses = totals[0] - totals[1:].reshape(2, *steps.shape[:2]).mean(axis=0)
        if not (is_far := losses > 3).any():
            break
        steps[is_far] /= 2
    (here,), ahead, behind = np.split(gradients, [1, 1 + len(steps)])
    steps = steps.swapaxes(0, 1)
    curvatures = _convex(np.linalg.solve(steps, (behind - ahead).swapaxes(0, 1) / 2), steps.mT @ steps)
    return posterior.unbent(curvatures, here + np.matvec(curvatures, us))


def _newton(posterior: Posterior, maps: Reparameterisation, us: Floats, means: Floats, precision: Floats) -> Floats:
    modes = np.linalg.solve(maps.curvatures + precision, (maps.linear + means @ precision)[..., None])[..., 0]
    points = us + np.array([0, 0.03, 0.1, 0.3, 0.6, 1])[:, None, None] * (modes - us)
    totals = posterior.logliks(points).totals - np.vecdot(points - means, (points - means) @ precision) / 2
    best: Floats = points[totals.argmax(axis=0), np.arange(len(us))]
    return best


def _marginal(shared: Floats, posterior: Posterior, maps: Reparameterisation) -> tuple[float, Floats]:
    """Returns minus the log density of the population alone, and its gradient, if the likelihoods were Gaussian."""
    position = posterior.at(maps, shared, np.zeros(maps.linear.shape), exact=False)
    if position.log_density == -np.inf:
        return 1e30, np.zeros(len(shared))
    return -position.log_density, -posterior.gradient(position)


def _population_mode(posterior: Posterior, maps: Reparameterisation, start: Floats) -> Floats:
    from scipy.optimize import minimize

    # The Gaussians hold only near the start, and the box has to lie within each row's ball.
    rows, _ = np.tril_indices(posterior.varying, -1)
    reach = 0.9 / np.sqrt(rows[: len(start) - posterior.terms - posterior.varying])
    means, xs = start[: posterior.terms], start[posterior.terms :][: posterior.varying]
    near = np.column_stack([np.r_[means - 1, xs / 1.4, -reach], np.r_[means + 1, np.minimum(1.4 * xs, 1.6), reach]])
    mode: Floats = minimize(
        _marginal, start, (posterior, maps), method="L-BFGS-B", jac=True, bounds=near, options={"maxiter": 40}
    ).x
    return mode
