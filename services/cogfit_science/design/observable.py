"""What a model predicts of some trials, as far as their windows and deadlines let it be seen.

A trial has the density f(r, t) of the response r at the time t, and the chance S(t) of no response by t, given its
covariates and its history. It was kept if its RT was from L to U, or if it had no response by its deadline D >= U. Then

    m = S(D) / (S(L) - S(U) + S(D))                   is its chance of a miss, and
    g(r, t) = (1 - m) f(r, t) / (S(L) - S(U))         is its density.

Where errors are not timed they count as misses, and a window leaves their chance as it was: m = S(D).

Each trial may have a distribution of its own, so their mixture is integrated by stratified importance sampling. A group
of n trials that are alike has K nodes t_k = Q^-1((k + x) / K), each of which stands for n g(r, t_k) / (K q(t_k))
responses. Q, with the density q, is a t distribution of ln RT, cut to the window. The offsets x go round by the golden
ratio from one group to the next, so that the groups' errors cancel.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from cogfit_science.design.design import CELL, Design
from cogfit_science.likelihoods.block import NEVER
from cogfit_science.likelihoods.chances import CORRECT, ERROR, Queries
from cogfit_science.likelihoods.observation import NO_RESPONSE, window_of
from cogfit_science.numerics.arrays import Flags, Floats, Ints, Trials, scored

TINY = 1e-300
GOLDEN = (5**0.5 - 1) / 2

_NODES_A_TRIAL = 8  # A group has this many times the root of its size, so its error falls as that of the data does.
_RANGE = (1e-3, 1e4)  # of the nodes, in seconds


class Groups(NamedTuple):
    """Sets of trials that have the same distribution, and the same level of a split."""

    leaders: Ints
    """One trial of each."""
    sizes: Ints
    limits: Floats
    """L, U and D, by group."""


class Nodes(NamedTuple):
    groups: Ints
    rts: Floats
    counts: Floats
    """The number of errors and of correct responses that each stands for."""


class Kept(NamedTuple):
    """Each field is by row of values and by group."""

    before: Floats
    """S(L)."""
    inside: Floats
    """S(L) - S(U)."""
    misses: Floats
    """m."""


class Observable:
    def __init__(
        self,
        design: Design,
        values: Floats,
        trials: Trials,
        among: Flags | None = None,
        *,
        levels: Ints | None = None,
        least_nodes: int = 0,
    ) -> None:
        """It covers the trials that count, or those of them `among` some. No group spans two `levels`."""
        self.design, self.values, self.trials, self._cells = design, values, trials, design.cells(trials)
        counted, self.is_timed = scored(trials) & (True if among is None else among), trials["rt"] > 0
        if "sets_cut" in trials:  # Where errors are not timed, such a trial's accuracy still counts.
            self.is_timed &= ~trials["sets_cut"]
            counted &= ~trials["sets_cut"] | (not design.model.times_errors)
        self.is_timed &= trials["correct"] | design.model.times_errors
        self.rows, self.group_of, self.groups = _grouped(design, trials, np.flatnonzero(counted), levels)
        """The trials that it covers, in an order that does not depend on the file's, and the group of each."""
        self.may_miss = design.model.misses | (self.groups.limits[2] < NEVER)
        self.timed_outcomes = [ERROR, CORRECT] if design.model.times_errors else [CORRECT]
        self.slots = design.slots_at(values)[None]

        groups, rts, widths = _nodes(trials["rt"][self.rows[self.is_timed[self.rows]]], self.groups, least_nodes)
        kept, densities = self.evaluate(self.slots, groups, rts)
        self.kept = Kept._make(field[0] for field in kept)
        scales = self.groups.sizes * (1 - self.kept.misses) / self.kept.inside
        with np.errstate(invalid="ignore"):  # A model without noise has no density, and its NaNs get no checks.
            self.nodes = Nodes(groups, rts, densities[0] * (widths * scales[groups]))

    def evaluate(self, slots: Floats, groups: Ints, rts: Floats) -> tuple[Kept, Floats]:
        """Returns what is kept of every group, and f by row of `slots`, by response and by each of some groups' RTs."""
        limits, leaders, outcomes = self.groups.limits, self.groups.leaders, self.timed_outcomes
        is_asked = np.array([limits[0] > 0, np.ones(len(leaders), dtype=bool), self.may_miss])
        asked = is_asked.nonzero()[1]
        answers = self._ask(
            slots,
            np.concatenate([leaders[asked], *[leaders[groups]] * len(outcomes)]),
            np.repeat([NO_RESPONSE, *outcomes], [len(asked), *[len(rts)] * len(outcomes)]),
            np.concatenate([limits[is_asked], *[rts] * len(outcomes)]),
        )
        survivors, densities = np.zeros((3, len(slots), len(leaders))), np.zeros((len(slots), 2, len(rts)))
        survivors[0] = 1
        survivors.transpose(1, 0, 2)[:, is_asked] = answers[:, : len(asked)]
        densities[:, outcomes[0] :] = answers[:, len(asked) :].reshape(len(slots), len(outcomes), len(rts))
        before, after, misses = survivors
        inside = np.maximum(before - after, 1e-100)
        return Kept(before, inside, misses / (inside + misses) if len(outcomes) > 1 else misses), densities

    def places(self, groups: Ints, rts: Floats) -> Floats:
        """Returns the share of each group's responses that would be quicker than its RT."""
        (survivors,) = self._ask(self.slots, self.groups.leaders[groups], np.full(len(rts), NO_RESPONSE), rts)
        places: Floats = np.clip((self.kept.before[groups] - survivors) / self.kept.inside[groups], 0, 1)
        return places

    def _ask(self, slots: Floats, trials: Ints, outcomes: Ints, times: Floats) -> Floats:
        if not len(times):
            return np.empty((len(slots), 0))
        return self.design.model.chances(self.trials, slots, self._cells, Queries(trials, outcomes, times))

    @cached_property
    def correct_chances(self) -> Floats:
        """Each group's chance of a correct response."""
        if not self.design.model.times_errors:
            return 1 - self.kept.misses
        errors, corrects = (np.bincount(self.nodes.groups, row, len(self.may_miss)) for row in self.nodes.counts)
        chances: Floats = (1 - self.kept.misses) * corrects / (errors + corrects + TINY)
        return chances

    @cached_property
    def _order(self) -> Ints:
        return self.nodes.rts.argsort()

    @cached_property
    def times(self) -> Floats:
        return self.nodes.rts[self._order]

    @cached_property
    def cumulative(self) -> Floats:
        """The chance of an error and of a correct response by each of the `times`, among the timed responses."""
        counts = self.nodes.counts[:, self._order]
        cumulative: Floats = (counts.cumsum(axis=1) - counts / 2) / (counts.sum() + TINY)
        return cumulative

    @cached_property
    def accuracy(self) -> float:
        """The share of the timed responses that are correct."""
        return float(self.nodes.counts[CORRECT].sum() / (self.nodes.counts.sum() + TINY))

    def quantiles(self, correct: bool | None, shares: Floats | float) -> Floats:
        """Returns quantiles of the correct RTs, of the errors', or of all."""
        counts = self.nodes.counts.sum(axis=0) if correct is None else self.nodes.counts[int(correct)]
        return weighted_quantiles(self.times, counts[self._order], shares)


def weighted_quantiles(times: Floats, counts: Floats, shares: Floats | float) -> Floats:
    """Each of the sorted times is in the middle of the responses that it stands for."""
    return np.asarray(np.interp(shares * counts.sum(), counts.cumsum() - counts / 2, times))


def _grouped(design: Design, trials: Trials, rows: Ints, levels: Ints | None) -> tuple[Ints, Ints, Groups]:
    limits = np.empty((3, len(trials["rt"])))
    limits[0], limits[1] = window_of(trials) or (0, NEVER)
    limits[2] = np.minimum(trials.get("deadline", NEVER), NEVER)
    limits[1] = np.minimum(limits[1], limits[2])
    if design.model.trials.history:
        return rows, np.arange(len(rows)), Groups(rows, np.ones(len(rows), dtype=np.int64), limits[:, rows])
    keys = np.vstack([limits, trials[CELL], trials[CELL] if levels is None else levels])[:, rows]
    keys = keys[(keys != keys[:, :1]).any(axis=1)]
    order = np.lexsort((trials["correct"][rows], trials["rt"][rows], *keys))
    rows, keys, is_first = rows[order], keys[:, order], np.ones(len(rows), dtype=bool)
    is_first[1:] = (keys[:, 1:] != keys[:, :-1]).any(axis=0)
    group_of = is_first.cumsum() - 1
    return rows, group_of, Groups(rows[is_first], np.bincount(group_of), limits[:, rows[is_first]])


def _nodes(rts: Floats, groups: Groups, least: int) -> tuple[Ints, Floats, Floats]:
    """Returns each node's group, its time, and the seconds that it stands for. With no RTs there are no nodes."""
    if not len(rts):
        return np.zeros(0, dtype=np.int64), rts, rts
    lower, centre, upper = np.log(np.sort(rts)[np.arange(1, 4) * len(rts) // 4])
    scale, roots = max(0.7 * (upper - lower), 0.1), np.sqrt(groups.sizes)
    counts = np.ceil(roots * max(_NODES_A_TRIAL, least / roots.sum())).astype(np.int64)
    ends = (np.log(np.clip(groups.limits[:2], *_RANGE)) - centre) / scale
    first, last = ends / np.sqrt(2 + ends**2)  # 2 Q - 1, for two degrees of freedom
    steps, offsets = (last - first) / counts, (0.5 + GOLDEN * np.arange(len(counts))) % 1
    of = np.arange(len(counts)).repeat(counts)
    places = (first + steps * (offsets + counts - counts.cumsum()))[of] + steps[of] * np.arange(len(of))
    stretches = np.sqrt(2 / (1 - places**2))
    times = np.exp(centre + scale * places * stretches)
    return of, times, times * stretches**3 * (scale / 2 * steps)[of]
