"""A population and its people's likelihoods, packed for `kernel`, which has the equations."""

from typing import NamedTuple

import numpy as np

from cogfit_science.design import layout
from cogfit_science.design.design import Design
from cogfit_science.inference.bayes import bends, kernel
from cogfit_science.inference.bayes.items import ItemEffects
from cogfit_science.inference.bayes.population import Population, Term
from cogfit_science.inference.bayes.records import Draws, Reparameterisation
from cogfit_science.inference.bayes.spec import BayesSpec
from cogfit_science.inference.protocol import People
from cogfit_science.models.shared_parameters import is_onset
from cogfit_science.numerics.arrays import Flags, Floats, Ints
from cogfit_science.numerics.links import Link
from cogfit_science.numerics.priors import Prior
from cogfit_science.specs.errors import InputError, quoted


class Heights(NamedTuple):
    """A log density of each person's u, by point and person."""

    totals: Floats
    gradients: Floats


class Position(NamedTuple):
    """A point, with all that has been computed there."""

    shared: Floats
    """The population's coordinates."""
    frame: kernel.Frame
    states: Floats
    """By person, row and term."""
    totals: Floats
    """Each person's part of the log density."""

    @property
    def log_density(self) -> float:
        return float(self.frame.rest[0] + self.totals.sum())

    @property
    def us(self) -> Floats:
        return self.states[:, kernel.U]

    @property
    def zs(self) -> Floats:
        return self.states[:, kernel.Z]


class _ItemPlaces(NamedTuple):
    """Each array has an element for each item of each person."""

    people: Ints
    items: Ints
    effects: Ints
    """The place of its effect in the packed data."""
    adjoints: Ints


class Posterior:
    """It is that of the population and its people, given the items as they were last set."""

    def __init__(self, spec: BayesSpec, people: People, condensed: Flags | bool = False) -> None:
        """`condensed` says whose trials fewer times may stand for."""
        each = zip(people.each, np.full(len(people.each), condensed).tolist(), strict=True)
        likelihoods = [design.likelihood(trials, condensed=flag) for (design, trials), flag in each]
        self.condensed = np.array([likelihood.is_condensed for likelihood in likelihoods])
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
            onsets=np.flatnonzero([is_onset(term.parameter.name) for term in population.varying_terms]),
            lkj_power=lkj_power,
            log_constant=float(sum(constants)) + kernel.log_constant(self.count * self.size, self.varying, lkj_power),
            absorbed=np.zeros(self.terms),
            umbrella=np.zeros(kernel.UMBRELLA_WEIGHTS + self.terms),
        )
        self.items = ItemEffects(population, people)
        self.item_sd_scales = np.array([spec.sds[term.name] for term in self.items.terms])
        self._item_places = self._find_items()

    def _find_items(self) -> _ItemPlaces:
        index_of, columns = {name: k for k, name in enumerate(self.items.names)}, [np.zeros((4, 0), dtype=np.int64)]
        for i, (design, _) in enumerate(self.people.each if index_of else ()):
            places = layout.item_places(self.likelihoods[i].data) + self.packed.data_starts[i]
            items = [index_of[name] for name in design.items.names]
            columns.append(np.vstack([[i] * len(items), items, places]))
        return _ItemPlaces(*np.hstack(columns))

    def set_items(self, values: Floats) -> None:
        if self.items.count:
            self._set_effects(self.items.residuals(self.items.split(values).effects))
            self.packed.absorbed[:] = self.items.absorbed(values)

    def _set_effects(self, effects: Floats) -> None:
        self.packed.data[self._item_places.effects] = effects[self._item_places.items]

    def given_items(self, values: Floats, position: Position) -> tuple[float, Floats, Floats]:
        """Sets the items. Returns the log of the likelihood and the means' priors, and its gradient in w' and A c."""
        self.set_items(values)
        places, d_means = self._item_places, np.empty(self.terms)
        total = self.logliks(position.us[None]).totals.sum()
        total += kernel.prior_of_means(self.packed, position.shared[: self.terms], d_means)
        return float(total), np.bincount(places.items, self.packed.data[places.adjoints], self.items.count), -d_means

    def item_gradients(self, us: Floats, effects: Floats) -> tuple[Floats, Flags]:
        """Returns the likelihood's gradient in w', by person and item, and for whom these `effects` are possible."""
        self._set_effects(effects)
        is_possible, places = np.isfinite(self.logliks(us[None]).totals[0]), self._item_places
        gradients = np.zeros((self.count, self.items.count))
        gradients[places.people, places.items] = np.where(
            is_possible[places.people], self.packed.data[places.adjoints], 0
        )
        return gradients, is_possible

    def absorbing(self, shared: Floats, us: Floats, items: Floats, sign: int) -> tuple[Floats, Floats]:
        """Takes draws of mu and u to mu' and u' or, with a `sign` of -1, back."""
        if not self.items.count:
            return shared, us
        shared, absorbed = shared.copy(), sign * self.items.absorbed(items)
        shared[..., : self.terms] += absorbed
        return shared, us + np.matvec(self.packed.expected, absorbed[..., None, :])

    def reported(self, chains: Draws) -> Draws:
        """Gives the items back what the means have absorbed of them."""
        shared, us = self.absorbing(chains.shared, chains.us, chains.items, -1)
        return chains._replace(shared=shared, us=us)

    def _basis(self, design: Design) -> tuple[Floats, Floats]:
        offset, weights, expected = self.population.basis(design)
        columns = [
            (matrix.parameter.formula_link, *matrix.setting.bounds, 0)
            if matrix.setting.bounds
            else (Link.IDENTITY, matrix.setting.fixed, np.inf, matrix.setting.fixed)
            for matrix in design.matrices
            for _ in matrix.basis
        ]
        basis = np.hstack([np.array(columns, dtype=float), weights])
        basis[:, kernel.OFFSET] += offset
        return basis, expected

    def _frame(self, maps: Reparameterisation, shared: Floats) -> kernel.Frame:
        frame = kernel.Frame.empty(self.shared, self.count, self.size)
        kernel.place(self.packed, maps, np.ascontiguousarray(shared), frame)
        return frame

    def at(self, maps: Reparameterisation, shared: Floats, zs: Floats, *, exact: bool = True) -> Position:
        states, frame = np.empty((self.count, kernel.ROWS, self.size)), self._frame(maps, shared)
        states[:, kernel.Z], totals = zs, np.empty(self.count)
        kernel.evaluate(self.packed, maps, exact, frame, states, totals)
        return Position(shared.copy(), frame, states, totals)

    def gradient(self, position: Position) -> Floats:
        """Returns the log density's gradient in the population's coordinates."""
        gradient, held = np.empty(self.shared), np.zeros(self.count, bool)
        kernel.differentiate(self.packed, position.shared, position.frame, position.states, held, gradient)
        return gradient

    def scores(self, maps: Reparameterisation, shared: Floats, us: Floats) -> Floats:
        """Returns the z that put people at `us`."""
        zs = np.empty(us.shape)
        kernel.scores(maps, self._frame(maps, shared), np.ascontiguousarray(us), zs)
        return zs

    def logliks(self, us: Floats) -> Heights:
        heights = Heights(np.empty(us.shape[:2]), np.empty(us.shape))
        kernel.logliks(self.packed, np.ascontiguousarray(us), *heights)
        return heights

    def unbent(self, curvatures: Floats, linear: Floats) -> Reparameterisation:
        return Reparameterisation(curvatures, linear, np.zeros((self.count, bends.ROWS, self.size)))

    def values(self, person: int, us: Floats) -> Floats:
        """Returns the values that a person's design takes, for each row of `us`."""
        basis = self.bases[person]
        linked = basis[:, kernel.OFFSET] + us @ basis[:, kernel.WEIGHTS :].T
        links = (Link(int(link)) for link in basis[:, kernel.LINK])
        return np.column_stack([link.natural(column) for link, column in zip(links, linked.T, strict=True)])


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
