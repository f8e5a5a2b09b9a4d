"""A model's parameters, the quantities derived from them, and their exact trade-offs."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from cogfit_science.numerics.links import Link
from cogfit_science.numerics.priors import Distribution, Prior


@dataclass(frozen=True)
class Parameter:
    name: str
    meaning: str
    typical: float
    bounds: tuple[float, float]
    prior: Prior
    fixed: bool = False
    """Whether it stays at its typical value unless a spec frees it."""
    link: Link = Link.IDENTITY
    open_ends: tuple[bool, bool] = (False, False)
    """Whether each bound only ends the search, so that an estimate which reaches it is no estimate."""
    forks: bool = False
    """Whether the likelihood may have separate valleys at low and high values of it."""
    population: Distribution | None = None
    """How it varies between simulated people, if it does."""
    formula: str | None = None
    """Its formula, unless a spec gives another or fixes it."""
    reference: Mapping[str, str] = field(default_factory=dict)
    """The baselines of factors in any formula that it has, where they are not the first levels."""
    effects: Mapping[str, Distribution] = field(default_factory=dict)
    """How the terms of that formula vary between simulated people."""
    by_accumulator: bool = True
    """Whether it may differ between the accumulators of one trial."""
    widening: float = 1
    """The factor on its intervals' cut-off, where the likelihood is an approximation that claims too much."""
    shared: bool = False
    """Whether everyone has one value of it, unless a spec says otherwise."""
    pooled: bool = False
    """Whether its prior is learned from the study, unless a spec sets it in another way."""
    median_prior: Prior | None = None
    """The default prior of a population's median, where `prior` allows values that only an odd person could have."""
    population_bounds: tuple[float, float] | None = None
    """The default bounds in a hierarchical fit, where `bounds` would put the population on a scale that misfits it."""

    @property
    def in_population(self) -> Parameter:
        return replace(self, prior=self.median_prior or self.prior, bounds=self.population_bounds or self.bounds)

    @property
    def formula_link(self) -> Link:
        """The scale on which the terms of its formula add up, and on which people vary normally."""
        return Link.for_bounds(self.bounds)


@dataclass(frozen=True)
class Derived:
    """A function of the parameters `of`, monotone in each."""

    name: str
    meaning: str
    of: tuple[str, ...]
    is_estimate: bool = False
    """Whether it is a cell or a coefficient of one parameter, and so no less an estimate than those are."""
    despite: tuple[str, ...] = ()
    """The data set it well even where they leave these of its parameters to their priors."""


@dataclass(frozen=True)
class TradeOff:
    """Parameters that can move together without changing the likelihood."""

    parameters: tuple[str, ...]
    direction: tuple[float, ...]
    """How far each moves, or for one that is `multiplied`, how far its log does."""
    multiplied: tuple[str, ...]
    carries: tuple[str, ...]
    """The derived quantities that move with them."""
    cause: str
    anchors: tuple[str, ...]
    """The ways to hold them still."""
    caution: str = ""
    """What every anchored result says, if the anchored parameters are easily misread."""
    rates: Mapping[str, str] = field(default_factory=dict)
    """Where a parameter's step is in proportion to another parameter, this names that other one."""
