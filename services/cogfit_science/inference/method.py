"""The one interface of every method.

A method solves a *problem*: the designs and trials of some people. It does so in *rounds*. The *parts* of a round may
run side by side, and its review of their results gives either the next round or the solution.

    method.start(spec) -> round -> each part.run -> round.review -> round -> ... -> solution

`map` solves a problem of one person in one round of one part. `bayes` solves a problem of everyone in several rounds.
Neither knows how its parts become a job's units, which `tasks.fitting.scheduling` decides.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Protocol

import numpy as np

from cogfit_science.design.design import Design
from cogfit_science.design.model import Model
from cogfit_science.inference.protocol import Findings, Fit, Participant, People, Solution
from cogfit_science.numerics.arrays import Trials
from cogfit_science.specs.fields import Spec

Fitter = Callable[[Design, Trials, np.random.Generator], Fit]


class Part[S: Spec, R](Protocol):
    def run(self, spec: S, people: People, rng: np.random.Generator) -> R: ...


class Round[S: Spec, R](Protocol):
    """A method's whole state between two reviews. `R` is the result of one of its parts."""

    def parts(self) -> Sequence[Part[S, R]]: ...

    @property
    def evaluations(self) -> float:
        """Roughly how often one part evaluates everyone's likelihood."""

    def review(self, spec: S, people: People, results: Sequence[R]) -> Round[S, Any] | Solution: ...


class JointRound[S: Spec, R](Round[S, R], Protocol):
    """A round of a joint method, which may take long enough for someone to watch or to cancel it."""

    @property
    def stage(self) -> str:
        """What it does, and why."""

    def so_far(self, spec: S, people: People) -> Findings:
        """Gives what the rounds before it have found."""


class OnlyRound(NamedTuple):
    """The one round, and its one part, of a method that fits one person at one go."""

    fitter: Fitter
    evaluations: float = 0
    """The part is never a unit by itself, so `Method.evaluations` alone counts its work."""

    def parts(self) -> list[OnlyRound]:
        return [self]

    def run(self, spec: Spec, people: People, rng: np.random.Generator) -> Fit:
        (person,) = people.each
        return self.fitter(person.design, person.trials, rng)

    def review(self, spec: Spec, people: People, results: Sequence[Fit]) -> Solution:
        return Solution(list(results))


def solve[S: Spec](first: Round[S, Any], spec: S, people: People, rng: np.random.Generator) -> Solution:
    """Runs every round in this process, with one part after another drawing on the one stream."""
    state: Round[S, Any] | Solution = first
    while not isinstance(state, Solution):
        state = state.review(spec, people, [part.run(spec, people, rng) for part in state.parts()])
    return state


@dataclass(frozen=True)
class Method[S: Spec]:
    """`S` is the method's own spec."""

    name: str
    summary: str
    uses_priors: bool
    start: Callable[[S], Round[S, Any]]
    """Gives the first round, which may serve any number of problems. The API calls it, so it must not load Numba."""
    evaluations: Callable[[S], int]
    """Says roughly how often each person's likelihood is evaluated in all, which sets the size of units."""
    describe: Callable[[S], str]
    """Gives sentences for a methods section."""
    complete: Callable[[S, Model], S] = lambda spec, model: spec
    """Fills in what the spec leaves to the model."""
    resolve: Callable[[S, Design, Iterable[Trials], int], S] = lambda spec, design, each, count: spec
    """Fills in what the spec leaves to the data, from everyone's design, each person's trials, and their number."""
    suits: Callable[[Model], bool] = lambda model: True
    shares: bool = True
    """Whether it can estimate a parameter from everyone's trials together."""
    joint: bool = False
    """Whether everyone makes one problem. Otherwise each fit is a problem of its own."""
    records: tuple[type, ...] = ()
    """The named tuples that a joint method's rounds, parts and results are made of, since these are stored."""
    allows_trade_offs: bool = False
    """Whether it runs, with a warning, where the data cannot tell the free parameters apart."""
    scores: tuple[str, ...] = ()
    """The names of what it reports for each fit besides the log-likelihood."""
    columns: tuple[str, ...] = ()
    """The optional fields of `Summary` that it gives."""
    caution: str = ""

    @property
    def fitter(self) -> partial[Fitter]:
        """Gives, for a spec, a function that solves the problem of one person alone."""
        return partial(_fitter, self)


def _fitter[S: Spec](method: Method[S], spec: S) -> Fitter:
    first = method.start(spec)

    def fit(design: Design, trials: Trials, rng: np.random.Generator) -> Fit:
        return solve(first, spec, People([""], design, [Participant(design, trials)]), rng).fits[0]

    return fit
