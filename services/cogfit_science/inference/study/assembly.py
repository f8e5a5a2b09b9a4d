"""The members of a study that one process has."""

import math
from collections.abc import Sequence
from functools import cache

import numpy as np

from cogfit_science.inference.protocol import Fit, IntervalKind, Participant
from cogfit_science.inference.study import rounds
from cogfit_science.inference.study.layout import Layout
from cogfit_science.inference.study.member import Member
from cogfit_science.inference.study.records import Lesson, Sites, Study
from cogfit_science.inference.study.result import centred, fit_member
from cogfit_science.inference.study.seat import Seat
from cogfit_science.likelihoods.protocol import Likelihood, UnfittableError


class Assembly:
    """A person who cannot be fitted keeps their place, with the reason in place of a member."""

    def __init__(
        self,
        people: Sequence[Participant | str],
        rngs: Sequence[np.random.Generator],
        *,
        starts: int,
        intervals: IntervalKind,
    ) -> None:
        self._people, self._seeds = people, [int(rng.integers(2**62)) for rng in rngs]
        self._options, self._likelihoods = (starts, intervals), dict[int, Likelihood]()
        self.members: list[Member | str] = []

    def seat(self, layout: Layout) -> None:
        """Makes the people members of a study. Their packed trials are kept from any earlier one."""
        seat_of = cache(lambda design: Seat(layout, design, *self._options))

        def member(row: int, person: Participant | str) -> Member | str:
            if isinstance(person, str):
                return person
            try:
                made = Member(seat_of(person.design), person.trials, self._seeds[row], self._likelihoods.get(row))
            except UnfittableError as error:
                return str(error)
            self._likelihoods[row] = made.likelihood
            return made

        self.members = [member(row, person) for row, person in enumerate(self._people)]

    def report(self, study: Study) -> Sites:
        """Runs these members' part of a round. The study's `values` are theirs alone."""
        sites = _blank_sites(study.layout, len(self.members))
        for row, member in enumerate(self.members):
            if isinstance(member, Member):
                member.report(study, row, sites)
        return sites

    def learn(self, study: Study) -> Lesson:
        """Runs all the rounds of a study that has no other members."""
        state: Study | Lesson = study
        while isinstance(state, Study):
            state = rounds.review(state, self.report(state))
        return state

    def fits(self, lesson: Lesson) -> list[Fit | str]:
        if lesson.layout.central.any():
            lesson = centred(lesson)
            self.seat(lesson.layout)

        def attempt(row: int, member: Member | str) -> Fit | str:
            try:
                return member if isinstance(member, str) else fit_member(member, lesson, row)
            except UnfittableError as error:
                return str(error)

        return [attempt(row, member) for row, member in enumerate(self.members)]


def _blank_sites(layout: Layout, fits: int) -> Sites:
    """Returns the sites of fits that cannot be made."""
    points, gradients, biases, offsets, scales = np.zeros((5, fits, size := len(layout.links)))
    curvatures, weights = np.zeros((2, fits, size, size))
    values, costs, ceilings = np.full((fits, layout.width), math.nan), np.full(fits, math.inf), points + math.inf
    return Sites(
        values, costs, points, gradients, curvatures, biases, offsets, weights, scales, ceilings, np.zeros(fits)
    )
