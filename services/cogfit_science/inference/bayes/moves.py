"""The steps of generalised Hamiltonian Monte Carlo, in which each person's moves are tested apart from the others'.

With the population fixed, people are independent. So a sweep moves every person's z, and accepts or rejects each by
itself. Then it moves the population's q with every z fixed, in a few shorter steps, and tests each. All momenta p
persist, so together the moves follow the whole posterior's Hamiltonian flow, as the trajectories of NUTS do. But errors
do not add up over people, and a cliff in one person's likelihood turns only that person back. Steps can be far longer.

A person who mixes slowly makes several moves in each sweep.

A fast trial may be a contaminant or a decision, so a non-decision time can have a peak on either side of it, with a
cliff between. Some moves are therefore leaps, which Metropolis's rule tests. One changes a term j of that time by up to
many SDs, and takes the other terms along their regression on it. In z, that is the direction of column j of L^-1.

Any items move after them, all together, with the people and the population fixed.

A move of the size e solves the flow of a standard normal exactly, and takes the rest of the log density f as kicks:

    p <- p + e (grad f(x) + x) / 2
    (x, p) <- (x cos e + p sin e, p cos e - x sin e)
    p <- p + e (grad f(x) + x) / 2

It is accepted if |s| < exp(-dH), where H = p'p / 2 - f, and otherwise p is reversed. The level s is uniform from -1 to
1. It drifts instead of being drawn afresh, and is divided by exp(-dH) on acceptance, so that rejections come together
and leave long runs between them. Before each move, p <- a p + sqrt(1 - a^2) noise, with a = exp(-friction e).

A person can stray where their coordinates fit badly, as in a second peak, and would then block the population's moves.
So before each move they are picked with the odds (|d_z + z|^2 / 4 K)^2, which are 0 where the fit is exact. If picked,
they take a shorter step, and keep u instead of z while the population moves; but a narrow population could not move
then, and so lowers the odds. The chance of the pick is a factor of the density, which keeps the chain exact.

Sources: Horowitz (1991), A generalized guided Monte Carlo algorithm; Shahbaba, Lan, Johnson & Neal (2014), Split
Hamiltonian Monte Carlo; Neal (2020), Non-reversibly updating a uniform [0,1] value for Metropolis accept/reject
decisions.
"""

import math
from typing import NamedTuple

import numpy as np

from cogfit_science.inference.bayes import kernel
from cogfit_science.inference.bayes.kernel import D_Z, Packed, U, Z
from cogfit_science.inference.bayes.posterior import Position
from cogfit_science.inference.bayes.records import Geometry
from cogfit_science.numerics.arrays import Flags, Floats
from cogfit_science.numerics.compiled import entry, inline, internal, leaf, view
from cogfit_science.numerics.linear_algebra import copy, dot, log_determinant, matvec

FRICTION, _POPULATION_FRICTION, _LEVEL_DRIFT = 0.4, 0.2, 0.06
_MISFIT, _SHORTER = 4, 0.4
_LEAST_SIZE, _MOST_SIZE = 0.01, 1.0
_LEAP_SHARES, _LONGEST_LEAP, LOTS_A_MOVE = (0.15, 0.5), 16.0, 4
"""The shares are of the moves of someone who makes one in a sweep, and of someone who makes more."""
SHARES = 0.25, 0.7, 0.85, 1.0, 1.0, 1.1, 1.2, 1.3
"""Each move takes one of these shares of its step size. The least frees a chain from a narrow place."""


class Motion(NamedTuple):
    """A chain's state besides its position. Where an array is by block, the population's entry follows people's."""

    q: Floats
    momentum: Floats
    """That of q."""
    momenta: Floats
    """By person."""
    levels: Floats
    """s, by block."""
    sizes: Floats
    """e, by block."""
    acceptance: Floats
    """The chance that each block's last move had of being accepted."""


class Chance(NamedTuple):
    """The random numbers of some sweeps, by sweep. Noise is standard normal, and lots are uniform."""

    people_noise: Floats
    people_lots: Floats
    noise: Floats
    """The population's, by step."""
    lots: Floats
    """One for each person's pick, and then one for each of the population's steps."""


@entry
def set_out(
    start: Floats,
    gradient: Floats,
    size: float,
    noise: Floats,
    momentum: Floats,
    end: Floats,
    turned: Floats,
    friction: float,
) -> None:
    """Refreshes p, and takes the first kick and the flow. `turned` gets the momentum at the `end`."""
    kept, cosine, sine = math.exp(-friction * size), math.cos(size), math.sin(size)
    for j in range(len(start)):
        momentum[j] = kept * momentum[j] + math.sqrt(1 - kept * kept) * noise[j]
        kicked = momentum[j] + size / 2 * (gradient[j] + start[j])
        end[j], turned[j] = cosine * start[j] + sine * kicked, cosine * kicked - sine * start[j]


@entry
def arrive(
    end: Floats, gradient: Floats, size: float, gain: float, momentum: Floats, turned: Floats, motion: Motion, k: int
) -> bool:
    """Takes the second kick, and says whether block k's move is accepted, given its `gain` in log density."""
    for j in range(len(end)):
        turned[j] += size / 2 * (gradient[j] + end[j])
    ratio = math.exp(gain + (dot(momentum, momentum) - dot(turned, turned)) / 2)
    level = (motion.levels[k] + 1 + _LEVEL_DRIFT) % 2 - 1
    is_accepted: bool = abs(level) < ratio
    motion.levels[k], motion.acceptance[k] = level / ratio if is_accepted else level, min(ratio, 1) if ratio > 0 else 0
    for j in range(len(end)):
        momentum[j] = turned[j] if is_accepted else -momentum[j]
    return is_accepted


@leaf
def _odds(state: Floats) -> float:
    total = 0.0
    for j in range(state.shape[1]):
        total += (state[D_Z, j] + state[Z, j]) ** 2
    return float(total / (_MISFIT * state.shape[1])) ** 2


@inline
def _log_chance(odds: float, is_picked: bool) -> float:
    return math.log((odds if is_picked else 1.0) / (1 + odds))


@leaf
def _copy_all(source: Floats, target: Floats) -> None:
    copy(view(source, 0, (source.size,)), view(target, 0, (source.size,)))


@inline
def _exactly() -> bool:
    """A literal True has a type of its own, for which Numba would compile `kernel.evaluate_person` a second time."""
    return bool(np.bool_(1))


@internal
def _move_people(
    packed: Packed, geometry: Geometry, here: Position, motion: Motion, noise: Floats, lots: Floats
) -> None:
    """`noise` has a row for each move, and `lots` a row of `LOTS_A_MOVE` uniform numbers."""
    maps, size, move = geometry.reparameterisation, here.states.shape[2], 0
    end, turned = np.empty((kernel.ROWS, size)), np.empty(size)
    vectors, values = np.empty((2, size)), np.empty((2, len(packed.basis)))
    for i in range(len(here.states)):
        state, momentum = here.states[i], motion.momenta[i]
        for _ in range(geometry.moves[i]):
            kind, length, lot = lots[move, 0], lots[move, 1], lots[move, 2]
            leaps = len(packed.onsets) > 0 and kind < _LEAP_SHARES[min(geometry.moves[i] - 1, 1)]
            odds = _odds(state)
            is_picked = lot * (1 + odds) < odds
            step = motion.sizes[i] * SHARES[int(length * len(SHARES))] * (_SHORTER if is_picked else 1.0)
            if leaps:
                term = packed.onsets[int(length * len(packed.onsets))]
                _leap(state[Z], here.frame.transposed[i, term], noise[move, 0] * _LONGEST_LEAP ** lots[move, 3], end[Z])
            else:
                set_out(state[Z], state[D_Z], step, noise[move], momentum, end[Z], turned, FRICTION)
            total = kernel.evaluate_person(packed, maps, _exactly(), here.frame, i, end, vectors, values)
            if leaps:
                is_accepted = lot < math.exp(total - here.totals[i])
            else:
                gain = total + _log_chance(_odds(end), is_picked) - here.totals[i] - _log_chance(odds, is_picked)
                is_accepted = arrive(end[Z], end[D_Z], step, gain, momentum, turned, motion, i)
            if is_accepted:
                _copy_all(end, state)
                here.totals[i] = total
            move += 1


@inline
def _leap(start: Floats, direction: Floats, distance: float, end: Floats) -> None:
    scale = distance / math.sqrt(dot(direction, direction))
    for j in range(len(start)):
        end[j] = start[j] + scale * direction[j]


@leaf
def _willingness(position: Position, shifts: Floats) -> float:
    """Returns the factor on the odds of holding someone. It falls as a held person would hold the population back."""
    stiffness = 0.0
    for j in range(len(shifts)):
        stiffness += dot(position.frame.precision[j], shifts[j])
    return 1 / (1 + (stiffness / _MISFIT) ** 2)


@internal
def _measure(packed: Packed, axes: Floats, shifts: Floats, position: Position, held: Flags, d_q: Floats) -> float:
    """Returns the log density with the pick's chance, where those `held` have u for coordinates, and fills in d_q."""
    total, willingness, gradient = position.frame.rest[0], _willingness(position, shifts), np.empty(len(d_q))
    for i in range(len(held)):
        total += position.totals[i] + _log_chance(willingness * _odds(position.states[i]), held[i])
        total -= log_determinant(position.frame.inverses[i]) if held[i] else 0.0
    kernel.differentiate(packed, position.shared, position.frame, position.states, held, gradient)
    for j in range(len(d_q)):
        d_q[j] = 0.0
    for k in range(len(d_q)):
        for j in range(len(d_q)):
            d_q[j] += gradient[k] * axes[k, j]
    return float(total)


@internal
def _move_population(
    packed: Packed,
    geometry: Geometry,
    shifts: Floats,
    here: Position,
    there: Position,
    motion: Motion,
    noise: Floats,
    lots: Floats,
) -> int:
    """Picks who is held, and takes a step for each of the `lots` after people's. Returns how many were accepted."""
    people, count, maps = len(here.states), len(motion.q), geometry.reparameterisation
    held, willingness = np.empty(people, np.bool_), _willingness(here, shifts)
    for i in range(people):
        odds = willingness * _odds(here.states[i])
        held[i] = lots[i] * (1 + odds) < odds
    q, d_here, d_there, turned = np.empty(count), np.empty(count), np.empty(count), np.empty(count)
    height, accepted, acceptance = _measure(packed, geometry.axes, shifts, here, held, d_here), 0, 0.0
    for move, lot in enumerate(lots[people:]):
        size = motion.sizes[people] * SHARES[int(lot * len(SHARES))]
        set_out(motion.q, d_here, size, noise[move], motion.momentum, q, turned, _POPULATION_FRICTION)
        matvec(geometry.axes, q, there.shared)
        for j in range(count):
            there.shared[j] += geometry.centre[j]
        kernel.place(packed, maps, there.shared, there.frame)
        for i in range(people):
            copy(here.states[i, Z], there.states[i, Z])
            if held[i]:
                kernel.score(maps, there.frame, i, here.states[i, U], there.states[i, Z])
        kernel.evaluate(packed, maps, _exactly(), there.frame, there.states, there.totals)
        end_height = _measure(packed, geometry.axes, shifts, there, held, d_there)
        if arrive(q, d_there, size, end_height - height, motion.momentum, turned, motion, people):
            copy(q, motion.q)
            here, there, d_here, d_there, height, accepted = there, here, d_there, d_here, end_height, accepted + 1
        acceptance += motion.acceptance[people]
    motion.acceptance[people] = acceptance / (len(lots) - people)
    return accepted


@entry
def tune(motion: Motion, rate: float, target_accept: float) -> None:
    """At the `rate`, the logs of the step sizes follow Robbins and Monro's rule."""
    for k in range(len(motion.sizes) if rate else 0):
        size = motion.sizes[k] * math.exp(rate * (motion.acceptance[k] - target_accept))
        motion.sizes[k] = min(max(size, _LEAST_SIZE), _MOST_SIZE)


@entry
def advance(
    packed: Packed,
    geometry: Geometry,
    shifts: Floats,
    here: Position,
    there: Position,
    motion: Motion,
    chance: Chance,
    rate: float,
    target_accept: float,
) -> int:
    """Makes the sweeps, and returns how often `here` and `there` have changed places.

    `shifts` is the covariance of a person's mean a under a standard normal q.
    """
    moves = 0
    for sweep in range(len(chance.noise)):
        _move_people(packed, geometry, here, motion, chance.people_noise[sweep], chance.people_lots[sweep])
        accepted = _move_population(
            packed, geometry, shifts, here, there, motion, chance.noise[sweep], chance.lots[sweep]
        )
        if accepted % 2:
            here, there = there, here
        moves += accepted
        tune(motion, rate, target_accept)
    return moves
