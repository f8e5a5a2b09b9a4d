"""A population and its people's likelihoods, packed for `kernel`, which has the equations."""

from typing import NamedTuple

import numpy as np

from cogfit_science.design.design import Design
from cogfit_science.inference.bayes import kernel
from cogfit_science.inference.bayes.population import Population, Term
from cogfit_science.inference.bayes.records import Geometry, Reparameterisation
from cogfit_science.inference.bayes.reparameterisation import KNOTS, REACH, STRETCHES
from cogfit_science.inference.bayes.spec import BayesSpec
from cogfit_science.inference.protocol import People
from cogfit_science.numerics.arrays import Floats
from cogfit_science.numerics.links import Link
from cogfit_science.numerics.priors import Prior
from cogfit_science.specs.errors import InputError, quoted


class Heights(NamedTuple):
    """A log density of each person's v, by point and person."""

    totals: Floats
    gradients: Floats
    us: Floats


class Posterior:
    def __init__(self, spec: BayesSpec, people: People) -> None:
        likelihoods = [design.likelihood(trials) for design, trials in people.each]
        self.people, self.likelihoods = people, likelihoods
        self.population = population = Population(people.design, spec)
        designs, bases, expected = [design for design, _ in people.each], {}, {}
        for design in set(designs):
            bases[design], expected[design] = self._basis(design)
        self.bases = [bases[design].copy() for design in designs]
        for name, basis, likelihood in zip(people.names, self.bases, likelihoods, strict=True):
            if (basis[:, kernel.LOWEST] >= likelihood.ceilings).any():
                raise InputError(f"The fixed values make trials of {quoted(name)} impossible.", at=("model",))
            basis[:, kernel.HIGHEST] = np.minimum(basis[:, kernel.HIGHEST], likelihood.ceilings)

        self.count, self.size, self.terms = len(designs), len(population.individual), len(population.terms)
        self.varying = len(population.varying)
        self.shared = self.terms + self.varying + self.varying * (self.varying - 1) // 2 * spec.correlations
        """How many of a point's coordinates are the population's."""
        sd_scales = np.array([spec.sds[term.name] * term.size for term in population.varying_terms])
        lkj_power = float(self.varying + 2 * spec.lkj - 1) * spec.correlations
        priors, constants = zip(*(_prior_of_mean(spec, term) for term in population.terms), strict=True)
        self.packed = kernel.Packed(
            kernels=np.array([design.kernels.loglik for design in designs]),
            data=np.concatenate([likelihood.data for likelihood in likelihoods]),
            data_starts=np.cumsum([0, *(len(likelihood.data) for likelihood in likelihoods)]),
            basis=np.vstack(self.bases),
            basis_starts=np.cumsum([0, *map(len, self.bases)]),
            expected=np.array([expected[design] for design in designs]),
            priors=np.array(priors, dtype=float),
            sd_scales=sd_scales,
            lkj_power=lkj_power,
            log_constant=float(sum(constants)) + kernel.log_constant(self.count * self.size, sd_scales, lkj_power),
        )
        self.us, self.vs = np.empty((2, self.count, self.size))
        """These and the `root` are as the last call of `density` left them."""
        self.root = np.empty((self.size, self.size))

    def _basis(self, design: Design) -> tuple[Floats, Floats]:
        offset, weights, expected = self.population.basis(design)
        columns = [
            (matrix.parameter.formula_link, *matrix.parameter.bounds, 0)
            if matrix.setting.bounds
            else (Link.IDENTITY, matrix.setting.fixed, np.inf, matrix.setting.fixed)
            for matrix in design.matrices
            for _ in matrix.basis
        ]
        basis = np.hstack([np.array(columns, dtype=float), weights])
        basis[:, kernel.OFFSET] += offset
        return basis, expected

    def density(self, maps: Reparameterisation, point: Floats, *, exact: bool = True) -> tuple[float, Floats]:
        gradient = np.empty(len(point))
        return kernel.density(self.packed, maps, exact, point, gradient, self.us, self.vs, self.root), gradient

    @property
    def precision(self) -> Floats:
        """The population's precision at the last call of `density`."""
        return np.asarray(np.linalg.inv(self.root @ self.root.T), dtype=float)

    def point_at(self, maps: Reparameterisation, shared: Floats, vs: Floats) -> Floats:
        """Returns the point that has these coordinates of the population and puts people at `vs`: z = L'(v - m)."""
        self.density(maps, np.append(shared, np.zeros(vs.size)), exact=False)
        lower = np.linalg.cholesky(maps.curvatures + self.precision)
        return np.append(shared, np.matvec(lower.mT, vs - self.vs))

    def logliks(self, maps: Reparameterisation, vs: Floats) -> Heights:
        heights = Heights(np.empty(vs.shape[:2]), np.empty(vs.shape), np.empty(vs.shape))
        kernel.logliks(self.packed, maps, np.ascontiguousarray(vs), *heights)
        return heights

    def conditionals(self, maps: Reparameterisation, vs: Floats, means: Floats, precision: Floats) -> Heights:
        """Adds to `logliks` a normal population in v, without its constant."""
        (totals, gradients, us), weighted = self.logliks(maps, vs), (vs - means) @ precision
        return Heights(totals - 0.5 * np.vecdot(vs - means, weighted), gradients - weighted, us)

    def identity(self) -> Reparameterisation:
        """Returns the reparameterisation in which u = v, and every likelihood is approximated as flat."""
        return Reparameterisation(
            curvatures=np.zeros((self.count, self.size, self.size)),
            linear=np.zeros((self.count, self.size)),
            warps=np.zeros((self.count, STRETCHES)),
            bends=np.zeros((self.count, KNOTS + 2 * REACH + 1, self.size)),
        )

    def values(self, person: int, us: Floats) -> Floats:
        """Returns the values that a person's design takes, for each row of `us`."""
        basis = self.bases[person]
        linked = basis[:, kernel.OFFSET] + us @ basis[:, kernel.WEIGHTS :].T
        links = (Link(int(link)) for link in basis[:, kernel.LINK])
        return np.column_stack([link.natural(column) for link, column in zip(links, linked.T, strict=True)])


class Target:
    """The posterior in the sampler's coordinates q, which whiten the population's. Its integral is the evidence."""

    def __init__(self, posterior: Posterior, geometry: Geometry) -> None:
        self.posterior, self._shared = posterior, posterior.shared
        self.maps, self._centre, self._axes = geometry
        self._log_jacobian = float(np.linalg.slogdet(geometry.axes).logabsdet)

    def point(self, q: Floats) -> Floats:
        return np.concatenate([self._centre + self._axes @ q[: self._shared], q[self._shared :]])

    def whitened(self, point: Floats) -> Floats:
        return np.append(np.linalg.solve(self._axes, point[: self._shared] - self._centre), point[self._shared :])

    def density(self, q: Floats) -> tuple[float, Floats]:
        """Returns the log density and its gradient."""
        total, gradient = self.posterior.density(self.maps, self.point(q))
        if total > -np.inf:
            gradient[: self._shared] = gradient[: self._shared] @ self._axes
        return total + self._log_jacobian, gradient


def _prior_of_mean(spec: BayesSpec, term: Term) -> tuple[tuple[float, ...], float]:
    """Returns a mean's row of `Packed.priors`, and its prior's constant over all that the link can reach."""
    if term.is_level:
        link, prior = term.parameter.formula_link, term.matrix.setting.prior
        assert prior
    else:
        mean, sd = spec.effects[term.name].normal or (0, 1)
        link, prior = Link.IDENTITY, Prior.model_construct(normal=(mean * term.size, sd * term.size))
    lowest, highest = link.natural(np.array([-np.inf, np.inf])).tolist()
    limits = prior.within((lowest, highest))
    return (link, *limits, *prior.coefficients.with_jacobian(link)), prior.log_constant(limits)
