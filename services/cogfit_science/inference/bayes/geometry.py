"""Finds the coordinates in which the sampler has an easy time, before it starts."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cogfit_science.inference.bayes import discontinuities, kernel
from cogfit_science.inference.bayes.kernel import Chart
from cogfit_science.inference.bayes.posterior import Posterior
from cogfit_science.inference.bayes.reparameterisation import REACH
from cogfit_science.inference.optimise.fitter import Optimiser
from cogfit_science.likelihoods.protocol import UnfittableError
from cogfit_science.numerics.arrays import Floats
from cogfit_science.numerics.links import Link
from cogfit_science.specs.errors import InputError, quoted

_SWEEPS, _HALVINGS, _HIGH = 12, 12, 15
_SURVEYS = (3, 7)


class Geometry(NamedTuple):
    curvatures: Floats
    pulls: Floats
    warps: Floats
    bends: Floats
    centre: Floats
    axes: Floats
    """The population's coordinates are `centre + axes @ q`, for a q that is nearly standard normal."""
    start: Floats
    """A point that is known to be possible."""

    @property
    def chart(self) -> Chart:
        return Chart(self.curvatures, self.pulls, self.warps, self.bends)


def locate(posterior: Posterior, rng: np.random.Generator) -> Geometry:
    """Alternates between Newton's steps for the people and the mode of the population, as the EM algorithm does."""
    chart, expected, scales = posterior.plain_chart(), posterior.packed.expected, posterior.packed.sd_scales
    vs, centre = _own_modes(posterior, rng), np.zeros(posterior.shared)
    centre[: posterior.terms] = np.linalg.lstsq(expected.reshape(-1, posterior.terms), vs.ravel())[0]
    centre[posterior.terms :][: posterior.size] = np.log(scales / 2)
    precision, steps = np.diag(4 / scales**2), np.tile(0.01 * np.eye(posterior.size), (len(vs), 1, 1))
    for sweep in range(_SWEEPS):
        means = expected @ centre[: posterior.terms]
        if sweep in _SURVEYS:
            us = posterior.logliks(chart, vs[None])[2][0]
            warps, vs = discontinuities.survey(posterior, us, steps.mT @ steps, means, precision)
            chart = chart._replace(warps=warps)
        if sweep == _SWEEPS - 1:
            chart = chart._replace(bends=_bends(posterior, chart, vs, steps.mT @ steps, means, precision))
        chart = _secants(posterior, chart, vs, steps)
        vs = _newton(posterior, chart, vs, means, precision)
        if sweep > 1:
            centre = _mode(posterior, chart, centre)
            precision[:] = np.linalg.inv(posterior.root @ posterior.root.T)
        steps = np.linalg.inv(np.linalg.cholesky(chart.curvatures + precision))
    geometry = _around(posterior, chart, centre, vs)
    if posterior.density(chart, geometry.start)[0] == -np.inf:
        raise InputError("No values were found that suit both the priors and the trials. Widen the priors.")
    return geometry


def _around(posterior: Posterior, chart: Chart, centre: Floats, vs: Floats) -> Geometry:
    nudges = 1e-4 * np.eye(len(centre))
    slopes = np.array([_marginal(x, posterior, chart)[1] for x in (*centre + nudges, *centre - nudges)])
    sizes, directions = np.linalg.eigh(_symmetric(slopes[: len(centre)] - slopes[len(centre) :]) / 2e-4)
    axes = np.linalg.cholesky(directions / np.maximum(sizes, 1) @ directions.T)
    _marginal(centre, posterior, chart)
    lower = np.linalg.cholesky(chart.curvatures + np.linalg.inv(posterior.root @ posterior.root.T))
    return Geometry(*chart, centre, axes, np.append(centre, np.matvec(lower.mT, vs - posterior.vs)))


def _bends(
    posterior: Posterior, chart: Chart, vs: Floats, covariances: Floats, means: Floats, precision: Floats
) -> Floats:
    """Follows the floor of each person's valley along its longest axis, and goes straight on where it climbs high."""
    sizes, directions = np.linalg.eigh(covariances)
    step, people = directions[..., -1] * np.sqrt(sizes[:, -1:]), np.arange(len(vs))
    across, floor = covariances - step[:, :, None] * step[:, None], np.zeros((2 * REACH + 1, *vs.shape))

    def heights(points: Floats) -> tuple[Floats, Floats]:
        (totals, slopes, _), pulls = posterior.logliks(chart, points), (points - means) @ precision
        return totals - 0.5 * np.vecdot(points - means, pulls), slopes - pulls

    peak = heights(vs[None])[0][0]
    for t in sorted(range(-REACH, REACH + 1), key=abs)[1:]:
        last, earlier = (floor[REACH + t - k * np.sign(t)] for k in (1, min(abs(t), 2)))
        point = straight = vs + t * step + 2 * last - earlier
        total, slope = (own[0] for own in heights(point[None]))
        for _ in range(4):
            points = point + np.array([0, 0.1, 0.4, 1])[:, None, None] * np.matvec(across, slope)
            totals, slopes = heights(points)
            point, total, slope = (own[totals.argmax(axis=0), people] for own in (points, totals, slopes))
        floor[REACH + t] = np.where((total > peak - _HIGH)[:, None], point, straight) - vs - t * step
    floor[1:-1] -= np.diff(floor, 2, axis=0) / 8  # so that the spline passes through them
    return np.stack([vs, step / sizes[:, -1:], *floor], axis=1)


def _own_modes(posterior: Posterior, rng: np.random.Generator) -> Floats:
    """Each person's separate fit or, for one who has too few trials, the best of some plausible points."""
    people, found = posterior.people, []
    optimisers = {design: Optimiser(design, starts=4, intervals=False) for design in {own for own, _ in people.each}}
    for (design, trials), basis, likelihood in zip(people.each, posterior.bases, posterior.likelihoods, strict=True):
        points = likelihood.starts(8, rng)
        with suppress(UnfittableError):
            points[0] = optimisers[design](trials, rng).values
        linked = np.zeros(points.shape)
        for k, (offset, scale, lowest, highest) in enumerate(basis[:, : kernel.ROWS]):
            if basis[k, kernel.ROWS :].any():
                margin = 0.02 * min(highest - lowest, 1)
                linked[:, k] = (
                    Link(int(scale)).linked(np.clip(points[:, k], lowest + margin, highest - margin)) - offset
                )
        found.append(linked @ np.linalg.pinv(basis[:, kernel.ROWS :]).T)
    points = np.array(found).swapaxes(0, 1)
    totals = posterior.logliks(posterior.plain_chart(), points)[0]
    for person in np.flatnonzero(np.isinf(totals).all(axis=0)):
        raise InputError(f"No values were found under which the trials of {quoted(people.names[person])} are possible.")
    best: Floats = points[totals.argmax(axis=0), np.arange(posterior.count)]
    return best


def _symmetric(matrices: NDArray[np.floating]) -> NDArray[np.floating]:
    return (matrices + matrices.mT) / 2


def _convex(curvatures: NDArray[np.floating], covariances: Floats) -> Floats:
    """Negative curvature, in each person's own metric, changes sign: none at all would promise gains without end."""
    roots = np.linalg.cholesky(covariances + 1e-12 * np.eye(covariances.shape[-1]))
    sizes, directions = np.linalg.eigh(_symmetric(roots.mT @ curvatures @ roots))
    directions = np.linalg.solve(roots.mT, directions)
    convex: Floats = directions * np.abs(sizes)[:, None] @ directions.mT
    return convex


def _secants(posterior: Posterior, chart: Chart, vs: Floats, steps: Floats) -> Chart:
    """Over about one posterior SD, where that is possible, since a likelihood may have ripples on a finer scale."""
    steps = steps.swapaxes(0, 1).copy()
    for _ in range(_HALVINGS):
        totals, slopes, _ = posterior.logliks(chart, np.concatenate([vs[None], vs + steps, vs - steps]))
        losses = totals[0] - totals[1:].reshape(2, *steps.shape[:2]).mean(axis=0)
        if not (is_far := losses > 3).any():
            break
        steps[is_far] /= 2
    ahead, behind = np.split(slopes[1:], 2)
    steps = steps.swapaxes(0, 1)
    curvatures = _convex(np.linalg.solve(steps, (behind - ahead).swapaxes(0, 1) / 2), steps.mT @ steps)
    return chart._replace(curvatures=curvatures, pulls=slopes[0] + np.matvec(curvatures, vs))


def _newton(posterior: Posterior, chart: Chart, vs: Floats, means: Floats, precision: Floats) -> Floats:
    step = np.linalg.solve(chart.curvatures + precision, (chart.pulls + means @ precision)[..., None])[..., 0] - vs
    points = vs + np.array([0, 0.03, 0.1, 0.3, 0.6, 1])[:, None, None] * step
    totals = posterior.logliks(chart, points)[0] - 0.5 * np.vecdot(points - means, (points - means) @ precision)
    best: Floats = points[totals.argmax(axis=0), np.arange(len(vs))]
    return best


def _marginal(shared: Floats, posterior: Posterior, chart: Chart) -> tuple[float, Floats]:
    """Minus the log density of the population alone, if the likelihoods were those Gaussians."""
    total, gradient = posterior.density(chart, np.append(shared, np.zeros(posterior.us.size)), exact=False)
    return (-total, -gradient[: len(shared)]) if total > -np.inf else (1e30, np.zeros(len(shared)))


def _mode(posterior: Posterior, chart: Chart, start: Floats) -> Floats:
    from scipy.optimize import minimize

    near = np.column_stack([start - 1, start + 1])  # the Gaussians hold only there
    sds = near[posterior.terms :][: posterior.size]
    np.minimum(sds, np.log(4 * posterior.packed.sd_scales)[:, None], out=sds)
    found: Floats = minimize(
        _marginal, start, (posterior, chart), "L-BFGS-B", True, bounds=near, options={"maxiter": 40}
    ).x
    _marginal(found, posterior, chart)
    return found
