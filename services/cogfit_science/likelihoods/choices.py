"""The likelihood of a participant's choices and RTs under a process."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from cogfit_science.likelihoods import layout
from cogfit_science.likelihoods.contaminants import Contaminants
from cogfit_science.likelihoods.observation import NO_RESPONSE, Observed, onset_ceilings
from cogfit_science.likelihoods.process import ONSET, ChoiceProcess
from cogfit_science.likelihoods.protocol import Cells, Likelihood, UnfittableError
from cogfit_science.likelihoods.responses import given_responses
from cogfit_science.numerics.arrays import Floats, Trials, scored


class Performance(NamedTuple):
    """What a search's starting points are chosen from."""

    rts: Floats
    """Sorted, with a trial that has no response at its deadline."""
    lead: float
    """How often the right response beats one wrong one."""
    fixed: Mapping[str, float]


Starts = Callable[[Performance, int, np.random.Generator], Floats]
"""Draws that many starting points, as `Likelihood.starts` gives them."""
Scales = Callable[[float], Floats]
"""Gives `Likelihood.scales` for a median RT."""


def loglik_address() -> int:
    from cogfit_science.likelihoods import kernel

    return kernel.loglik.address


def choice_likelihood(
    process: ChoiceProcess,
    names: Sequence[str],
    starts: Starts,
    scales: Scales,
    trials: Trials,
    fixed: Mapping[str, float],
    cells: Cells,
) -> Likelihood:
    _require_spread(trials["rt"])
    contaminants, times = Contaminants.of(trials), np.fmin(trials["rt"], trials.get("deadline", np.inf))
    if not (counted := scored(trials) & (times < np.inf)).all():  # a simulated race of normal rates may never end
        trials = {name: column[counted] for name, column in trials.items()}
        cells, times = cells.take(counted), times[counted]
    responses = given_responses(names, trials, cells)
    observed = Observed.of(trials, cells.of, responses, trials["rt"], contaminants)
    packed, responded = layout.pack(process, cells, observed, fixed=fixed), responses != NO_RESPONSE

    onsets = process.lineups(cells.places)[..., ONSET]
    leaders = np.where(responded, responses, cells.answers[cells.of]) % onsets.shape[1]
    ceilings = onset_ceilings(onsets[cells.of, leaders], times, observed, fixed.get("lapse") != 0, cells.size)
    right, count = np.count_nonzero(trials["correct"]), np.count_nonzero(responded)
    lead = right / max(right + (count - right) / (process.responses - 1), 1)
    return Likelihood(
        data=packed.data,
        scales=scales(contaminants.typical_rt),
        ceilings=ceilings,
        starts=partial(starts, Performance(np.sort(times), lead, fixed)),
        pointwise=packed.pointwise,
        uninformed=partial(process.uninformed, cells.take(responded), responses[responded]),
        sources=packed.sources,
        is_condensed=bool(packed.data[layout.CONDENSED]),
    )


def _require_spread(rts: Floats) -> None:
    rts = np.sort(rts[~np.isnan(rts)])
    if not len(rts):
        raise UnfittableError("No trial has a response.")
    if rts[len(rts) // 4] == rts[3 * len(rts) // 4] and len(rts) > 1:
        raise UnfittableError(f"Half or more of the RTs are exactly {rts[len(rts) // 2]:g} s, which no model gives.")
