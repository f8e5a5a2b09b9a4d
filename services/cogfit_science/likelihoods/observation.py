"""What is observed of a process: lapses, the shortest decision, deadlines and windows. Every model shares this.

Let f(r, t) be the process's density of response r at the RT t, and S(t) its chance of no response by t.

Lapses (Ratcliff & Tuerlinckx, 2002). With chance `lapse` a trial is a contaminant, whose response is any of the R at
chance, and whose time has the density g and the distribution function G of `contaminants`:

    f_c(t) = g(t) / R                               S_c(t) = 1 - G(t)
    f*(r, t) = (1 - lapse) f(r, t) + lapse f_c(t)   S*(t) = (1 - lapse) S(t) + lapse S_c(t)

The shortest decision. A density can grow without limit as the non-decision time t0 nears one RT, which no clock
resolves. With lapses, f is therefore multiplied by 3 s^2 - 2 s^3, where s = min((t - t0) / SHORTEST_DECISION, 1).
Without them, t0 stays that far below every RT.

Deadlines. A trial with no response by its deadline D has the likelihood S*(D).

Windows. If only RTs from L to U were kept, along with the trials that had no response, each likelihood is divided by

    S*(L) - S*(U) + S*(D)   if U < D, with the last term left out if there is no deadline;
    S*(L)                   otherwise.

Each trial has its own L and U. `trials.limits` infers them where a spec gives none, and the trial whose RT it takes for
U adds nothing to the likelihood. Those divisions then add some T to a fit's log-likelihood, for which `trials.losses`
has a limit M. Beyond that, T counts as T - (T - M)^2 / (2 M), which stops rising at T = 2 M.

A model that does not time its errors counts them as no response, so S does not fall to 0, and S_c falls only by the
share of the responses that are timed. A response whose RT is unknown has the likelihood 1 - S*(D). Such a model cannot
say which errors a window removes, so the window is taken to leave accuracy as it was: it multiplies the likelihood of
each timed response by (1 - S*(D)) / (S*(L) - S*(min(U, D))).

This module lists the points at which those functions are needed, and `observation_kernel` computes with them.
"""

from typing import NamedTuple

import numpy as np

from cogfit_science.likelihoods.block import NEVER, Function
from cogfit_science.likelihoods.contaminants import Contaminants
from cogfit_science.likelihoods.process import Process
from cogfit_science.numerics.arrays import Flags, Floats, Ints, Trials

SHORTEST_DECISION = 2e-4
"""In seconds."""
NO_RESPONSE = -1


class Window(NamedTuple):
    """The RTs at which each trial would have been kept."""

    earliest: Floats
    latest: Floats

    def keeps(self, rts: Floats) -> Flags:
        """A trial with no response is always kept."""
        return ~((rts < self.earliest) | (rts > self.latest))

    def take(self, trials: Ints | Flags) -> Window:
        return Window(self.earliest[trials], self.latest[trials])


class Observed(NamedTuple):
    """What was observed on each scored trial."""

    cells: Ints
    responses: Ints
    rts: Floats
    """NaN where there was no response, or its time is unknown."""
    deadlines: Floats | None
    window: Window | None
    contaminants: Contaminants
    sets_cut: Flags | None = None
    """The trials that gave the others their window, and so do not count themselves."""
    most_gain: float = np.inf
    """M."""

    @classmethod
    def of(cls, trials: Trials, cells: Ints, responses: Ints, rts: Floats, contaminants: Contaminants) -> Observed:
        deadlines, sets_cut = trials.get("deadline"), trials.get("sets_cut")
        most_gain = float(trials["most_trimmed"].sum()) if "most_trimmed" in trials else np.inf
        return cls(cells, responses, rts, deadlines, window_of(trials), contaminants, sets_cut, most_gain)


class Points(NamedTuple):
    """The times at which the kernel evaluates a process."""

    cells: Ints
    functions: Ints
    responses: Ints
    times: Floats
    contaminants: Floats
    """The contaminants' value of the same function."""


class Factors(NamedTuple):
    """Factors of the likelihood that several trials may share. Each is a signed sum of survivors, to a power."""

    cells: Ints
    constants: Floats
    """The terms at the time 0, where a survivor is 1."""
    times: Floats
    """By factor and term, as are the `signs`."""
    signs: Floats
    powers: Ints
    members: Ints
    """The factor that each trial has a share in, by kind of factor and trial; -1 for none."""


def window_of(trials: Trials) -> Window | None:
    """Returns the trials' windows, if the likelihood is to allow for them."""
    return Window(trials["rt_min"], trials["rt_max"]) if "rt_max" in trials else None


def contaminant_survivor(process: Process, times: Floats, contaminants: Contaminants) -> Floats:
    return 1 - contaminants.cumulative(times) * (process.timed_responses / process.responses)


def contaminant_function(process: Process, functions: Ints, times: Floats, contaminants: Contaminants) -> Floats:
    """Returns the contaminants' value of the function that each time asks for."""
    survivors = contaminant_survivor(process, times, contaminants)
    return np.choose(functions, [contaminants.density(times) / process.responses, survivors, 1 - survivors])


def trial_points(process: Process, observed: Observed, among: Flags) -> Points:
    """Gives some of the trials a point each: the RT, or else the deadline."""
    cells, responses, rts = observed.cells[among], observed.responses[among], observed.rts[among]
    if not (untimed := np.isnan(rts)).any():
        densities = observed.contaminants.density(rts) / process.responses
        return Points(cells, np.full(len(rts), Function.DENSITY), responses, rts, densities)
    times = np.where(untimed, NEVER if observed.deadlines is None else observed.deadlines[among].clip(0, NEVER), rts)
    answered = np.where(untimed, Function.CUMULATIVE, Function.DENSITY)
    functions = np.where(responses == NO_RESPONSE, Function.SURVIVOR, answered)
    contaminants = contaminant_function(process, functions, times, observed.contaminants)
    return Points(cells, functions, np.maximum(responses, 0), times, contaminants)


def shared_factors(process: Process, observed: Observed, counted: Flags, omissions: Flags) -> Factors | None:
    """Lists the windows' factors for the `counted` trials, and those of some `omissions`, which then need no points."""
    if not (observed.window or omissions.any()):
        return None
    deadlines = np.full(len(counted), NEVER) if observed.deadlines is None else observed.deadlines.clip(0, NEVER)
    kinds, start = [_alike(observed.cells, omissions, 1, [(deadlines, 1)])], np.zeros(len(counted))
    if observed.window:
        earliest, latest = observed.window.earliest, np.minimum(observed.window.latest, deadlines)
        if process.timed_responses == process.responses:
            has_gap = (latest < deadlines).astype(float)
            kept: _Terms = [(earliest, 1), (latest, -has_gap), (deadlines, has_gap * (deadlines < NEVER))]
            kinds.append(_alike(observed.cells, counted, -1, kept))
        else:
            is_timed = counted & ~np.isnan(observed.rts)
            kinds.append(_alike(observed.cells, is_timed, -1, [(earliest, 1), (latest, -1)]))
            kinds.append(_alike(observed.cells, is_timed, 1, [(start, 1), (deadlines, -1)]))
    return _together([kind for kind in kinds if kind])


_Terms = list[tuple[Floats, Floats | float]]
"""The time and the sign of each term, by trial."""


def _alike(cells: Ints, among: Flags, power: int, terms: _Terms) -> Factors | None:
    """Makes one factor for the trials that have the same cell and terms, in which each has that `power`."""
    if not among.any():
        return None
    times = np.array([times for times, _ in terms])
    signs = np.array([np.broadcast_to(signs, len(cells)) for _, signs in terms], dtype=float)
    constants, signs = (signs * (times <= 0)).sum(axis=0), signs * (times > 0)
    if not len(trials := np.flatnonzero(among & signs.any(axis=0))):
        return None
    is_used = signs[:, trials].any(axis=1)
    times, signs = (times * (signs != 0))[is_used], signs[is_used]
    keys = np.vstack([times[:, trials], cells[trials]])
    order = np.lexsort(keys)
    trials, is_first = trials[order], np.append(True, np.diff(keys[:, order]).any(axis=0))
    members, firsts = np.full(len(cells), -1), trials[is_first]
    members[trials] = is_first.cumsum() - 1
    powers = power * np.bincount(members[trials])
    return Factors(cells[firsts], constants[firsts], times[:, firsts].T, signs[:, firsts].T, powers, members[None])


def _together(kinds: list[Factors]) -> Factors | None:
    """Joins several kinds of factor, and pads them to one number of terms."""
    if len(kinds) < 2:
        return kinds[0] if kinds else None
    firsts, terms = np.cumsum([0, *(len(kind.cells) for kind in kinds)]), max(kind.times.shape[1] for kind in kinds)
    times, signs = np.zeros((2, firsts[-1], terms))
    for kind, first in zip(kinds, firsts, strict=False):
        place = slice(first, first + len(kind.cells)), slice(kind.times.shape[1])
        times[place], signs[place] = kind.times, kind.signs
    members = [np.where(kind.members < 0, -1, kind.members + first) for kind, first in zip(kinds, firsts, strict=False)]
    return Factors(
        cells=np.concatenate([kind.cells for kind in kinds]),
        constants=np.concatenate([kind.constants for kind in kinds]),
        times=times,
        signs=signs,
        powers=np.concatenate([kind.powers for kind in kinds]),
        members=np.vstack(members),
    )


def onset_ceilings(onsets: Ints, rts: Floats, observed: Observed, has_lapses: bool, size: int) -> Floats:
    """Without lapses no RT can be below the non-decision time, and with them most cannot.

    `onsets` has the slot of the non-decision time for each of the `rts`, among the `size` slots that there are.
    """
    ceilings = np.full(size, np.inf)
    if len(rts) and not has_lapses:
        np.minimum.at(ceilings, onsets, np.maximum(rts - SHORTEST_DECISION, rts / 2))
    elif len(rts) and onsets.min() == onsets.max():
        ceilings[onsets[0]] = observed.contaminants.typical_rt
    return ceilings
