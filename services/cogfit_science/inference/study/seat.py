"""What the members of a study have in common if they have the same design."""

import math

import numpy as np

from cogfit_science.design.design import Design
from cogfit_science.inference.optimise.fitter import Optimiser
from cogfit_science.inference.optimise.objective import Objective, converted
from cogfit_science.inference.protocol import IntervalKind
from cogfit_science.inference.study import marginal
from cogfit_science.inference.study.layout import Layout, place
from cogfit_science.inference.study.records import Guess
from cogfit_science.numerics.arrays import Floats
from cogfit_science.numerics.links import Link
from cogfit_science.numerics.prior_density import Coefficients

_FAINT = 0.1
"""A prior that is weak for one person counts once for each, and would drag a shared value along the likelihood's
valleys by several standard errors. So the rounds keep only enough of it to hold a poorly determined fit in place."""


class Seat:
    """The arrays from `columns` to `learned` have an element for each shared or pooled value."""

    def __init__(self, layout: Layout, design: Design, starts: int, intervals: IntervalKind) -> None:
        self.layout, self.design, self.placement = layout, design, place(layout, design)
        self.everything = Optimiser(design, starts=starts, intervals=False)
        self.columns, self.places = self.placement.columns, self.placement.places
        self.links, self.is_pooled = layout.links[self.places], layout.is_pooled[self.places]
        self.learned = np.searchsorted(self.everything.free, self.columns)
        """The value's index among the free parameters."""
        moved = design.free.copy()
        moved[self.columns] = self.is_pooled
        self.unshared = Optimiser(design, starts=starts, intervals=intervals, moved=moved)
        unshared = set(self.unshared.names)
        sources = [{name} for name in self.everything.names] + [set(quantity.of) for quantity in design.derived]
        self.is_held = np.array([unshared.isdisjoint(names) for names in sources])
        """Marks the free parameters, and then the derived quantities, that only the study can move."""
        self.prior_weight = 1 if layout.is_pooled.all() else _FAINT
        """The power to which the rounds raise the priors of a fit's own parameters."""
        self._guess: Guess | None = None
        self._is_final = False

    def at(self, guess: Guess, is_final: bool) -> tuple[Floats, Floats]:
        """Returns the natural values of m, and the priors of the parameters that are not shared."""
        if guess is not self._guess or is_final != self._is_final:
            linked = self.placement.offsets + self.placement.weights @ guess.centre
            variances = marginal.variances(self.layout, guess.spreads)[self.places]
            priors = self.unshared.priors * (1 if is_final else self.prior_weight)
            for k in np.flatnonzero(self.is_pooled):
                row = np.searchsorted(self.unshared.free, self.columns[k])
                priors[row] = _normal_on_link(Link(self.links[k]), linked[k], variances[k])
            self._guess, self._is_final = guess, is_final
            self._at = converted(Link.natural, self.links, linked), priors
        return self._at

    def on_study_links(self, objective: Objective) -> Objective:
        """Converts an objective of `everything`. The study counts the priors of its own coordinates, so they go."""
        links, priors = objective.links.copy(), objective.priors.copy()
        ends = np.array([objective.lower, objective.upper])
        links[self.learned], priors[self.learned] = self.links, 0
        if not (is_kept := links == objective.links).all():
            ends = np.where(
                is_kept, ends, converted(Link.linked, links, converted(Link.natural, objective.links, ends))
            )
        ends[:, self.learned] = ends[:, self.learned].clip(*self.layout.bounds[self.places].T)
        scales = np.where(is_kept, objective.scales, 0.5)
        return objective._replace(links=links, lower=ends[0], upper=ends[1], scales=scales, priors=priors)


def _normal_on_link(link: Link, mean: float, variance: float) -> Coefficients:
    """Returns a prior that is normal in the linked value. For a share, it is the beta with that mode and curvature."""
    if link == Link.LOGIT:
        share = 1 / (1 + math.exp(-mean))
        return Coefficients(log=1 / (variance * (1 - share)), log_complement=1 / (variance * share))
    if link == Link.LOG:
        return Coefficients(log=mean / variance, log_square=-0.5 / variance)
    return Coefficients(linear=mean / variance, square=-0.5 / variance)
