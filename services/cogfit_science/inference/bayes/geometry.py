"""Finds the coordinates in which the sampler has an easy time, before it starts. The symbols are those of `kernel`.

Each sweep takes three steps, much as the EM algorithm does.

1. Each person's log-likelihood l is approximated as h'v - v'C v / 2 around their present v. The rows s_k of `steps` are
   each about one posterior SD long, and C follows from the secants along them, with any negative curvature reversed:

       C s_k = (grad l(v - s_k) - grad l(v + s_k)) / 2,        h = grad l(v) + C v

2. Each person takes Newton's step towards their mode given the population, with a line search:

       v <- (C + Lambda)^-1 (h + Lambda a)

3. The population moves to the mode of its marginal density under those Gaussians. That marginal is the approximate
   density at z = 0, since z is then exactly standard normal whatever the population.

Two of the sweeps also lay out the warps, and the last one the bends. In the end the marginal's Hessian H, with its
eigenvalues raised to at least 1, whitens the population's coordinates: axes axes' = H^-1.

None of this needs to be accurate, since every change of coordinates is exact.
"""

from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

from cogfit_science.inference.bayes import kernel
from cogfit_science.inference.bayes.discontinuities import lay_out_warps
from cogfit_science.inference.bayes.posterior import Posterior
from cogfit_science.inference.bayes.records import Geometry, Located, Reparameterisation
from cogfit_science.inference.bayes.reparameterisation import REACH
from cogfit_science.inference.optimise.fitter import Optimiser
from cogfit_science.likelihoods.protocol import UnfittableError
from cogfit_science.numerics.arrays import Floats
from cogfit_science.numerics.links import Link
from cogfit_science.specs.errors import InputError, quoted

_SWEEPS, _WARPING_SWEEPS = 12, (3, 7)
_HALVINGS = 12
_OUT_OF_REACH = 15  # This is in log density, below the peak.
_NUDGE = 1e-4


def locate(posterior: Posterior, rng: np.random.Generator) -> Located:
    maps, expected, scales = posterior.identity(), posterior.packed.expected, posterior.packed.sd_scales
    vs, centre = _separate_modes(posterior, rng), np.zeros(posterior.shared)
    centre[: posterior.terms] = np.linalg.lstsq(expected.reshape(-1, posterior.terms), vs.ravel())[0]
    centre[posterior.terms :][: posterior.varying] = np.log(scales / 2)
    sds = np.append(scales / 2, [kernel.TIE] * (posterior.size - posterior.varying))
    precision, steps = np.diag(1 / sds**2), np.tile(0.01 * np.eye(posterior.size), (len(vs), 1, 1))
    for sweep in range(_SWEEPS):
        means = expected @ centre[: posterior.terms]
        if sweep in _WARPING_SWEEPS:
            (us,) = posterior.logliks(maps, vs[None]).us
            warps, vs = lay_out_warps(posterior, us, steps.mT @ steps, means, precision)
            maps = maps._replace(warps=warps)
        if sweep == _SWEEPS - 1:
            maps = maps._replace(bends=_bends(posterior, maps, vs, steps.mT @ steps, means, precision))
        maps = _approximate_likelihoods(posterior, maps, vs, steps)
        vs = _newton(posterior, maps, vs, means, precision)
        if sweep > 1:
            centre = _population_mode(posterior, maps, centre)
            precision = posterior.precision
        steps = np.linalg.inv(np.linalg.cholesky(maps.curvatures + precision))
    geometry, start = Geometry(maps, centre, _axes(posterior, maps, centre)), posterior.point_at(maps, centre, vs)
    if posterior.density(maps, start)[0] == -np.inf:
        raise InputError("No values were found that suit both the priors and the trials. Widen the priors.")
    return Located(geometry, start)


def _axes(posterior: Posterior, maps: Reparameterisation, centre: Floats) -> Floats:
    nudges = _NUDGE * np.eye(len(centre))
    ahead, behind = (np.array([_marginal(x, posterior, maps)[1] for x in centre + side * nudges]) for side in (1, -1))
    curvatures, directions = np.linalg.eigh(_symmetric(ahead - behind) / (2 * _NUDGE))
    axes: Floats = np.linalg.cholesky(directions / np.maximum(curvatures, 1) @ directions.T)
    return axes


def _bends(
    posterior: Posterior, maps: Reparameterisation, vs: Floats, covariances: Floats, means: Floats, precision: Floats
) -> Floats:
    """Follows the floor of each person's valley along its longest axis, and goes straight on where it climbs high."""
    variances, directions = np.linalg.eigh(covariances)
    widest, people = variances.max(axis=1, keepdims=True), np.arange(len(vs))
    step = directions[..., -1] * np.sqrt(widest)  # The eigenvalues come in ascending order.
    across, floor = covariances - step[:, :, None] * step[:, None], np.zeros((2 * REACH + 1, *vs.shape))

    def highest(points: Floats) -> tuple[Floats, Floats, Floats]:
        """Picks each person's best point, with its height and gradient."""
        totals, gradients, _ = posterior.conditionals(maps, points, means, precision)
        best = totals.argmax(axis=0), people
        return points[best], totals[best], gradients[best]

    _, peak, _ = highest(vs[None])
    for t in sorted(range(-REACH, REACH + 1), key=abs)[1:]:
        last, earlier = (floor[REACH + t - k * np.sign(t)] for k in (1, min(abs(t), 2)))
        straight = vs + t * step + 2 * last - earlier
        point, height, gradient = highest(straight[None])
        for _ in range(4):
            lengths = np.array([0, 0.1, 0.4, 1])[:, None, None]
            point, height, gradient = highest(point + lengths * np.matvec(across, gradient))
        floor[REACH + t] = np.where((height > peak - _OUT_OF_REACH)[:, None], point, straight) - vs - t * step
    floor[1:-1] -= np.diff(floor, 2, axis=0) / 8  # This makes the spline pass through the floor's points.
    return np.stack([vs, step / widest, *floor], axis=1)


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
    totals = posterior.logliks(posterior.identity(), points).totals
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


def _approximate_likelihoods(
    posterior: Posterior, maps: Reparameterisation, vs: Floats, steps: Floats
) -> Reparameterisation:
    """Takes secants over about one posterior SD where it can, since a likelihood may have ripples on a finer scale."""
    steps = steps.swapaxes(0, 1).copy()
    for _ in range(_HALVINGS):
        totals, gradients, _ = posterior.logliks(maps, np.concatenate([vs[None], vs + steps, vs - steps]))
        losses = totals[0] - totals[1:].reshape(2, *steps.shape[:2]).mean(axis=0)
        if not (is_far := losses > 3).any():
            break
        steps[is_far] /= 2
    (here,), ahead, behind = np.split(gradients, [1, 1 + len(steps)])
    steps = steps.swapaxes(0, 1)
    curvatures = _convex(np.linalg.solve(steps, (behind - ahead).swapaxes(0, 1) / 2), steps.mT @ steps)
    return maps._replace(curvatures=curvatures, linear=here + np.matvec(curvatures, vs))


def _newton(posterior: Posterior, maps: Reparameterisation, vs: Floats, means: Floats, precision: Floats) -> Floats:
    modes = np.linalg.solve(maps.curvatures + precision, (maps.linear + means @ precision)[..., None])[..., 0]
    points = vs + np.array([0, 0.03, 0.1, 0.3, 0.6, 1])[:, None, None] * (modes - vs)
    totals = posterior.conditionals(maps, points, means, precision).totals
    best: Floats = points[totals.argmax(axis=0), np.arange(len(vs))]
    return best


def _marginal(shared: Floats, posterior: Posterior, maps: Reparameterisation) -> tuple[float, Floats]:
    """Returns minus the log density of the population alone, and its gradient, if the likelihoods were Gaussian."""
    total, gradient = posterior.density(maps, np.append(shared, np.zeros(posterior.us.size)), exact=False)
    return (-total, -gradient[: len(shared)]) if total > -np.inf else (1e30, np.zeros(len(shared)))


def _population_mode(posterior: Posterior, maps: Reparameterisation, start: Floats) -> Floats:
    """Returns the marginal's mode, and leaves the posterior evaluated there."""
    from scipy.optimize import minimize

    near = np.column_stack([start - 1, start + 1])  # The Gaussians hold only there.
    log_sds = near[posterior.terms :][: posterior.varying]
    np.minimum(log_sds, np.log(4 * posterior.packed.sd_scales)[:, None], out=log_sds)
    mode: Floats = minimize(
        _marginal, start, (posterior, maps), method="L-BFGS-B", jac=True, bounds=near, options={"maxiter": 40}
    ).x
    _marginal(mode, posterior, maps)
    return mode
