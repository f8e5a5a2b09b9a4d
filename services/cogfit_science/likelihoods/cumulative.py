"""A process's densities and a race's distribution functions in one cell, from the likelihood's own kernel.

The chance of response r by time T is the integral of its density f, taken over x = ln(t - t0) by the trapezoid rule:

    F(r, T) = integral up to T of f(r, t) (t - t0) dx.

The result is scaled so that the responses' chances add up to 1, and then mixed with the contaminants'.
"""

import numpy as np

from cogfit_science.likelihoods import layout
from cogfit_science.likelihoods.choices import loglik_address
from cogfit_science.likelihoods.contaminants import Contaminants
from cogfit_science.likelihoods.observation import Observed
from cogfit_science.likelihoods.process import LAPSE, ONSET, ChoiceProcess
from cogfit_science.likelihoods.protocol import Cells, evaluate
from cogfit_science.likelihoods.race.race import Race
from cogfit_science.numerics.arrays import Floats, Trials

_CONTAMINANT_TIMES = np.geomspace(0.01, 1e4, 60)  # in units of their scale


def densities(process: ChoiceProcess, values: Floats, cell: Cells, rts: Floats) -> Floats:
    """Returns the densities of an error and of a correct response, without contaminants."""
    responses = np.arange(process.responses).repeat(len(rts))
    observed = Observed(
        np.zeros_like(responses), responses, np.tile(rts, process.responses), None, None, Contaminants(1)
    )
    values, slots = values[cell.places].ravel(), np.arange(cell.places.size).reshape(cell.places.shape)
    values[slots[..., process.fields[0, LAPSE]]] = 0
    packed = layout.pack(process, Cells(cell.of, slots, cell.answers), observed)
    packed.data[packed.pointwise.switch] = 1
    evaluate(loglik_address(), values, packed.data)
    by_response = np.exp(packed.data[packed.pointwise.places]).reshape(process.responses, -1)
    is_right = np.arange(process.responses) == cell.answers[0]
    return np.array([by_response[~is_right].sum(axis=0), by_response[is_right][0]])


def cumulative(process: Race, values: Floats, trials: Trials, cell: Cells) -> tuple[Floats, Floats]:
    """Returns times, and the chance of an error and of a correct response by each."""
    fields, contaminants = values[process.lineups(cell.places)[0]], Contaminants.of(trials)
    rts, lapse = process.likely_rts(values, cell), fields[0, LAPSE]
    waits = rts - fields[:, ONSET].min()
    integrands = densities(process, values, cell, rts) * waits
    modelled = np.zeros(integrands.shape)
    modelled[:, 1:] = np.cumsum((integrands[:, 1:] + integrands[:, :-1]) * np.diff(np.log(waits)), axis=1)
    modelled /= max(modelled[:, -1].sum(), 1e-300)
    times = np.unique(np.concatenate([[0], rts, contaminants.typical_rt * _CONTAMINANT_TIMES]))
    modelled = np.array([np.interp(times, rts, row) for row in modelled])
    chances = np.array([[process.responses - 1], [1]]) / process.responses
    return times, (1 - lapse) * modelled + lapse * chances * contaminants.cumulative(times)
