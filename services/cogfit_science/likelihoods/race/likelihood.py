"""The race that actr_lba, lba and lnr share: accumulators that each climb at a rate drawn anew for every trial."""

from collections.abc import Callable, Mapping
from functools import partial

import numpy as np

from cogfit_science.likelihoods.protocol import Cells, Likelihood, UnfittableError
from cogfit_science.likelihoods.race import layout as at
from cogfit_science.likelihoods.race.form import Form
from cogfit_science.likelihoods.race.starts import Sketch, draw_sketches
from cogfit_science.numerics.arrays import Flags, Floats, Ints, Trials, scored

Guess = Callable[[Sketch, Mapping[str, float]], Floats]
"""Turns sketches of the race into a model's parameters, by start, accumulator and parameter."""


def loglik_address() -> int:
    from cogfit_science.likelihoods.race import kernel

    address: int = kernel.loglik.address
    return address


def effort(accumulators: int, sizes: Ints) -> Floats:
    return (sizes.astype(np.float64) + 40) * (accumulators / 2)


def likelihood(
    form: Form,
    onset: str,
    guess: Guess,
    scales: Callable[[float], Floats],
    trials: Trials,
    fixed: Mapping[str, float],
    cells: Cells,
) -> Likelihood:
    """`onset` is the model's name for t0, and `scales` takes the typical RT."""
    median, of, lineups = at.typical_rt(trials), cells.of, form.lineups(cells)
    seen = np.sort(trials["rt"][~np.isnan(trials["rt"])])
    if not len(seen):
        raise UnfittableError("No trial has a response.")
    if seen[len(seen) // 4] == seen[3 * len(seen) // 4] and len(seen) > 1:
        raise UnfittableError(f"Half or more of the RTs are exactly {seen[len(seen) // 2]:g} s, which no race gives.")
    rts = np.fmin(trials["rt"], trials.get("deadline", np.inf))
    if not (counted := scored(trials) & (rts < np.inf)).all():  # a simulated race of untruncated rates may never end
        trials, of, rts = {name: values[counted] for name, values in trials.items()}, of[counted], rts[counted]
    responded = ~np.isnan(trials["rt"])
    winners, strays = form.winners(trials) * responded, fixed.get("lapse") != 0
    won = lineups[of, winners]
    wrong = (1 - trials["correct"][responded].mean()) / (len(form.fields) - 1) if responded.any() else 0.5
    lead = trials["correct"].sum() / max(trials["correct"].sum() + wrong * responded.sum(), 1)
    sketch = partial(draw_sketches, np.sort(rts), lead, fixed.get(onset), strays)
    return Likelihood(
        data=form.pack(lineups, of, winners, trials, median),
        scales=scales(median),
        ceilings=_ceilings(won[:, at.T0], rts, median, strays, cells.size),
        uninformed=partial(_uninformed, lineups, won[responded, : at.SPREAD + 1]),
        starts=lambda count, rng: guess(sketch(count, rng), fixed),
        discontinuities={int(won[0, at.T0]): np.unique(seen) if strays else seen[:1]}
        if np.ptp(lineups[..., at.T0]) == 0
        else {},
    )


def _ceilings(onsets: Ints, rts: Floats, median: float, strays: bool, count: int) -> Floats:
    """Without stray trials, nothing can be faster than t0. With them, most trials cannot."""
    ceilings = np.full(count, np.inf)
    if not strays:
        np.minimum.at(ceilings, onsets, np.maximum(rts - at.SHORTEST_DECISION, rts / 2))
    elif onsets.min() == onsets.max():
        ceilings[onsets[0]] = median
    return ceilings


def _uninformed(lineups: Ints, won: Ints, free: Flags) -> Flags:
    """A rate's free parameters need as many wins as there are of them."""
    pairs = lineups[..., : at.SPREAD + 1].reshape(-1, 2)
    wins = np.bincount(won.ravel(), minlength=len(free))[pairs]
    scarce = free[pairs] & (wins < 2)
    found = np.zeros(len(free), dtype=bool)
    found[pairs[scarce & (wins < scarce.sum(axis=1, keepdims=True))]] = True
    return found
