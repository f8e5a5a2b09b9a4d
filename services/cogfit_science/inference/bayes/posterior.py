"""A population and its people's likelihoods, ready for the kernel."""

import numpy as np

from cogfit_science.design.design import Design
from cogfit_science.inference.bayes import kernel, reparameterisation
from cogfit_science.inference.bayes.population import Population, Term
from cogfit_science.inference.bayes.spec import BayesSpec
from cogfit_science.inference.protocol import People
from cogfit_science.numerics.arrays import Floats
from cogfit_science.numerics.links import Link
from cogfit_science.numerics.priors import Prior
from cogfit_science.specs.errors import InputError, quoted


class Posterior:
    def __init__(self, spec: BayesSpec, people: People) -> None:
        likelihoods = [design.likelihood(trials) for design, trials in people.each]
        self.people, self.likelihoods = people, likelihoods
        self.population = population = Population(people.design, spec.between or ())
        designs = [design for design, _ in people.each]
        shared = {design: self._basis(design) for design in set(designs)}
        self.bases = [shared[design][0].copy() for design in designs]
        for name, basis, likelihood in zip(people.names, self.bases, likelihoods, strict=True):
            if (basis[:, kernel.LOWEST] >= likelihood.ceilings).any():
                raise InputError(f"The fixed values make trials of {quoted(name)} impossible.", at=("model",))
            basis[:, kernel.HIGHEST] = np.minimum(basis[:, kernel.HIGHEST], likelihood.ceilings)
        varying = [population.terms[k] for k in population.varying]
        self.packed = kernel.Packed(
            kernels=np.array([design.kernels.loglik for design in designs]),
            data=np.concatenate([likelihood.data for likelihood in likelihoods]),
            starts=np.cumsum([0, *(len(likelihood.data) for likelihood in likelihoods)]),
            ends=np.cumsum([0, *map(len, self.bases)]),
            basis=np.vstack(self.bases),
            expected=np.array([shared[design][1] for design in designs]),
            priors=np.array([_prior(spec, term) for term in population.terms], dtype=float),
            sd_scales=np.array([spec.sds[term.name] * term.size for term in varying]),
            lkj=float(spec.lkj),
        )
        self.count, self.size, self.terms = self.packed.expected.shape
        self.shared = self.terms + self.size + self.size * (self.size - 1) // 2 * spec.correlations
        """How many of a point's coordinates are the population's."""
        self._each, self.root = np.empty((2, self.count, self.size)), np.empty((self.size, self.size))
        self.us, self.vs = self._each
        """What the kernel found at the last point."""

    def _basis(self, design: Design) -> tuple[Floats, Floats]:
        offset, rows, expected = self.population.basis(design)
        columns = [
            (0, own.parameter.formula_link, *own.parameter.bounds)
            if own.setting.bounds
            else (own.setting.fixed, Link.IDENTITY, own.setting.fixed, np.inf)
            for own in design.matrices
            for _ in own.basis
        ]
        basis = np.hstack([np.array(columns, dtype=float), rows])
        basis[:, kernel.OFFSET] += offset
        return basis, expected

    def density(self, chart: kernel.Chart, point: Floats, *, exact: bool = True) -> tuple[float, Floats]:
        gradient = np.empty(len(point))
        return kernel.density(self.packed, chart, exact, point, gradient, self._each, self.root), gradient

    def logliks(self, chart: kernel.Chart, points: Floats) -> tuple[Floats, Floats, Floats]:
        """By point and person, with their gradients and the terms that the points stand for."""
        totals, gradients, us = np.empty(points.shape[:2]), np.empty(points.shape), np.empty(points.shape)
        kernel.logliks(self.packed, chart, np.ascontiguousarray(points), totals, gradients, us)
        return totals, gradients, us

    def plain_chart(self) -> kernel.Chart:
        shapes = (
            (self.size, self.size),
            (self.size,),
            (2,),
            (reparameterisation.KNOTS + 2 * reparameterisation.REACH + 1, self.size),
        )
        return kernel.Chart(*(np.zeros((self.count, *shape)) for shape in shapes))

    def values(self, person: int, us: Floats) -> Floats:
        """What a person's design takes, for each row."""
        basis = self.bases[person]
        linked = basis[:, kernel.OFFSET] + us @ basis[:, kernel.ROWS :].T
        return np.column_stack([Link(int(s)).natural(x) for s, x in zip(basis[:, kernel.SCALE], linked.T, strict=True)])


def _prior(spec: BayesSpec, term: Term) -> tuple[float, ...]:
    if term.is_level:
        assert term.spread.setting.prior
        return term.spread.parameter.formula_link, *term.spread.setting.prior.coefficients
    mean, sd = spec.effects[term.name].normal or (0, 1)
    return Link.IDENTITY, *Prior.model_construct(normal=(mean * term.size, sd * term.size)).coefficients
