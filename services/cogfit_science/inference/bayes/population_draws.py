"""A finished fit's draws of the population, beside draws from its prior. The symbols are those of `population`.

An effect has a normal prior, with the mean m and the precision D, and is felt only through the participants' u. So
given them, the levels and the population's precision Lambda, the effects are normal too:

    precision  P = D + sum_i E_i' Lambda E_i
    mean       mu + P^-1 (sum_i E_i' Lambda (u_i - E_i mu) - D (mu - m))

Here E_i has only the effects' columns, and leaves out any effect on a constant term, which u settles entirely.
"""

from collections.abc import Callable
from functools import cached_property, partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from cogfit_science.inference.bayes import bayes_factors, draws, prior_draws
from cogfit_science.inference.bayes.bayes_factors import BayesFactor, Curves
from cogfit_science.inference.bayes.items import ItemEffects
from cogfit_science.inference.bayes.marginal_density import Conditionals
from cogfit_science.inference.bayes.population import Population
from cogfit_science.inference.bayes.records import Point
from cogfit_science.inference.bayes.spec import BayesSpec
from cogfit_science.inference.protocol import People
from cogfit_science.numerics.arrays import Floats, Ints
from cogfit_science.numerics.streams import stream
from cogfit_science.specs.errors import InputError

if TYPE_CHECKING:
    from cogfit_science.inference.bayes.tails import Tails

_PRIOR_DRAWS, _MANY_PRIOR_DRAWS = 4000, 50_000
_MOST_DRAWS = 8000
_TAIL_SHARE, _LEAST_TAIL_DRAWS, _MOST_TAIL_DRAWS = 1 / 25, 24, 2000
"""Each stretch of a tail gets this share of the draws that the fit was asked for."""
_USUAL_TRIALS, _LEAST_TIMES, _MOST_TIMES = 8000, 0.5, 5
"""Within these limits that share goes inversely with a study's trials, which are what a draw costs."""


class _Conditional(NamedTuple):
    """What the participants' u say of the means that can move while u stays, by draw."""

    places: Ints
    dispersions: Floats
    """The covariance that those means would have if the levels' priors were normal."""
    effects: Ints
    """The places of those that are not levels, whose exact conditional distribution follows."""
    means: Floats
    covariances: Floats


class PopulationDraws:
    def __init__(self, spec: BayesSpec, people: People, content: bytes, seed: int) -> None:
        """Takes a fit's resolved method, its people, its file of draws and its seed."""
        self.spec, self.people, self._seed, self._stored = spec, people, seed, draws.read(content)
        self.population, self._content = Population(people.design, spec), content
        self._from_formulas = np.linalg.inv(self.population.to_formulas)
        self.chains: int = self._stored.sizes["chain"]
        self.means: Floats = np.concatenate(self._stored["mean"].values) @ self._from_formulas.T
        """mu, by draw and term, with one chain after another."""
        self._thinned = slice(None, None, -(-len(self.means) // _MOST_DRAWS))
        self.prior = prior_draws.draw(spec, self.population, people, _PRIOR_DRAWS, stream(seed, "prior"))

    @cached_property
    def _many_prior_means(self) -> Floats:
        """Enough draws of mu to give a prior's density where that has no formula."""
        return prior_draws.draw_means(self.spec, self.population, _MANY_PRIOR_DRAWS, stream(self._seed, "prior means"))

    def bayes_factor(self, function: Callable[[Floats], Floats]) -> tuple[BayesFactor, Curves]:
        """Tests any function of the rows of mu against 0. The prior is cut to where that has a value."""
        means = self.means[self._thinned]
        values, many, at_prior = map(function, (means, self._many_prior_means, self.prior.means))
        weights = np.linalg.lstsq(means - means.mean(axis=0), values - values.mean())[0]
        posterior = Conditionals(values, np.zeros(len(values)), self._dispersions(weights))
        prior, has_value = bayes_factors.drawn_prior(many[np.isfinite(many)]), np.isfinite(at_prior)
        return bayes_factors.savage_dickey(
            posterior, prior, at_prior[has_value], self.prior.is_within_bounds[has_value]
        )

    def linear_bayes_factor(self, offset: float, weights: Floats) -> tuple[BayesFactor, Curves]:
        """Tests offset + weights' mu against 0, which can be done more exactly."""
        centres, sds = prior_draws.effect_priors(self.spec, self.population)
        if weights[sds == 0].any():
            prior = bayes_factors.drawn_prior(offset + self._many_prior_means @ weights)
        else:
            prior = bayes_factors.normal_prior(offset + float(centres @ weights), float(np.linalg.norm(sds * weights)))
        given, means = self._conditional, self.means[self._thinned].copy()
        means[:, given.effects], among = given.means, weights[given.effects]
        posterior = Conditionals(
            offset + means @ weights, given.covariances @ among @ among, self._dispersions(weights)
        )
        at_prior, tails = offset + self.prior.means @ weights, partial(self._log_ratios, offset, weights)
        return bayes_factors.savage_dickey(posterior, prior, at_prior, self.prior.is_within_bounds, tails)

    def _log_ratios(self, offset: float, weights: Floats, ends: Floats, guess: Floats) -> tuple[Floats, float] | None:
        """Every sum gets the same stream, so that a term and a contrast that restates it get one Bayes factor."""
        if self._tails is None:
            return None
        return self._tails.log_ratios(weights, ends - offset, guess, stream(self._seed, "tails"))

    @cached_property
    def _tails(self) -> Tails | None:
        from cogfit_science.inference.bayes.posterior import Posterior
        from cogfit_science.inference.bayes.restoration import stored_points
        from cogfit_science.inference.bayes.tails import Tails

        try:
            geometry = draws.geometry(self._content)
        except InputError:  # An earlier version's file lacks the sampler's coordinates.
            return None
        posterior = Posterior(self.spec, self.people, geometry.condensed)
        count = _TAIL_SHARE * self.spec.chains * self.spec.draws
        size = sum(len(trials["rt"]) for _, trials in self.people.each)
        count *= np.clip(_USUAL_TRIALS / size, _LEAST_TIMES, _MOST_TIMES)
        drawn = Point._make(map(np.concatenate, stored_points(self.spec, posterior, self._stored)))
        return Tails(posterior, geometry, drawn, int(np.clip(count, _LEAST_TAIL_DRAWS, _MOST_TAIL_DRAWS)))

    def _dispersions(self, weights: Floats) -> Floats:
        """Returns the variance that each draw's differences between people, and between items, give a weighted sum."""
        among = weights[self._conditional.places]
        dispersions: Floats = self._conditional.dispersions @ among @ among
        if self.population.item_terms:
            items = ItemEffects(self.population, self.people)
            dispersions += self._pooled("item_sd")[:, items.term_of_column] ** 2 @ (weights @ items.absorber) ** 2
        return dispersions

    @cached_property
    def _conditional(self) -> _Conditional:
        population, size, means = self.population, len(self.population.varying), self.means[self._thinned]
        by_design = {design: population.basis(design)[2] for design in {design for design, _ in self.people.each}}
        expected = np.array([by_design[design] for design, _ in self.people.each])
        centres, sds = prior_draws.effect_priors(self.spec, population)
        places = np.flatnonzero((np.abs(expected[:, size:]) < 1e-9).all(axis=(0, 1)))
        expected, is_effect, effects = expected[:, :size, places], sds[places] > 0, places[sds[places] > 0]
        prior_variances = np.where(sds > 0, sds**2, self.prior.means.var(axis=0))

        spreads, correlations = self._pooled("sd"), self._pooled("correlation")
        scaled = population.varying_to_formulas / spreads[:, :, None]
        precisions = scaled.mT @ np.linalg.solve(correlations, scaled)
        information = np.tensordot(precisions, np.einsum("ika,ilb->klab", expected, expected))
        information += np.diag(1 / prior_variances[places])
        covariances = np.linalg.inv(information[:, is_effect][..., is_effect])
        scores = np.tensordot(self._departures() @ precisions, expected[..., is_effect])
        scores -= ((means - centres) / prior_variances)[:, effects]
        conditional_means = means[:, effects] + np.matvec(covariances, scores)
        return _Conditional(places, np.linalg.inv(information), effects, conditional_means, covariances)

    def _departures(self) -> Floats:
        """Returns u_i - E_i mu, by draw, participant and varying term."""
        population = self.population
        terms = population.linked_terms(self._pooled("individual"))
        departures: Floats = (terms - self._pooled("mean")[:, None]) @ self._from_formulas[population.varying].T
        return departures

    def _pooled(self, name: str) -> Floats:
        values = self._stored[name].values
        pooled: Floats = values.reshape(-1, *values.shape[2:])[self._thinned]
        return pooled
