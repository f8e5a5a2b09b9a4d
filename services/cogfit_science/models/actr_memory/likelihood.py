"""The likelihood of one learner's recalls. Their activations become a row of the recall process's parameters."""

from collections.abc import Callable, Collection, Mapping, Sequence
from statistics import median
from typing import NamedTuple

import numpy as np

from cogfit_science.design.memo import once
from cogfit_science.likelihoods import layout as observation_layout
from cogfit_science.likelihoods.choices import loglik_address
from cogfit_science.likelihoods.contaminants import Contaminants
from cogfit_science.likelihoods.observation import NO_RESPONSE, Observed, onset_ceilings
from cogfit_science.likelihoods.process import Distribution, Process
from cogfit_science.likelihoods.protocol import Cells, Kernels, Likelihood, Pointwise
from cogfit_science.models.actr_memory import difficulty
from cogfit_science.models.learning import activation as at
from cogfit_science.numerics.arrays import Floats, Ints, Trials, scored

LATENCY = ("F", "f", "s_rt", "t_er")
SPREAD, WEIGHT = "s_item", "w_item"
_ARGUMENTS = ("activation", "tau", "s", "F", "f", "s_rt")
_SCALES = {"d": 0.15, "a": 0.15, "c": 0.15, "offset": 0.5, "tau": 0.5, "lapse": 0.05, "t_er": 0.2}
_SCALES |= {SPREAD: 0.2, WEIGHT: 0.2}
_LEAST_RTS = 5


def _recall_address(by_trial: bool) -> int:
    from cogfit_science.models.actr_memory import recall

    return recall.by_trial.address


RECALL = Process(
    Distribution(_recall_address, option=0),
    names=(*_ARGUMENTS, "t_er", "lapse"),
    accumulators=[("t_er", *_ARGUMENTS)],
    responses=2,
    timed_responses=1,
)


class Packed(NamedTuple):
    data: Floats
    pointwise: Pointwise
    observed: Observed
    products: Ints | None = None
    nodes: Floats | None = None
    """If items differ in difficulty, these two are as in `difficulty.Mixture`."""


def kernels() -> Kernels:
    return Kernels(at.kernel_address())


def recall_cells(names: Sequence[str], history: at.History, cells: Cells, as_rows: Collection[str] = ()) -> Cells:
    """Makes each trial a cell, whose slots go on from the model's into the history's constants and activations."""
    zero, one, count = cells.size, cells.size + 1, len(cells.of)
    places = np.empty((count, 1, len(RECALL.names)), dtype=np.int64)
    places[:, 0, 0] = at.sources_of(history, cells.size)
    for k, name in enumerate(RECALL.names[1:], start=1):  # without latency, no result depends on those constants
        places[:, 0, k] = (
            cells.places[cells.of, 0, names.index(name)] if name in names else (zero if name == "t_er" else one)
        )
    rows = {"activation", *as_rows, *(names[k] for k in cells.by_trial)}
    by_trial = frozenset(k for k, name in enumerate(RECALL.names) if name in rows)
    conditions = cells.of if cells.conditions is None else cells.conditions[cells.of]
    return Cells(np.arange(count), places, np.zeros(count, dtype=np.int64), False, by_trial, conditions)


def contaminants_of(trials: Trials) -> Contaminants:
    rts = trials["rt"]
    return once(trials, "contaminants", lambda: Contaminants.of(trials, rts[trials["correct"] & (rts > 0)]))


def _observed(trials: Trials, has_latency: bool) -> Observed:
    counted, is_timed = scored(trials), trials["correct"] & (trials["rt"] > 0) & has_latency
    if "sets_cut" in trials:  # That it was recalled still counts.
        is_timed &= ~trials["sets_cut"]
    columns = trials.keys() & {"deadline", "rt_min", "rt_max", "most_trimmed"}
    limits: Trials = {name: trials[name][counted] for name in columns}
    responses, rts = np.where(trials["correct"], 0, NO_RESPONSE), np.where(is_timed, trials["rt"], np.nan)
    return Observed.of(limits, np.flatnonzero(counted), responses[counted], rts[counted], contaminants_of(trials))


def pack(names: Sequence[str], history: at.History, trials: Trials, fixed: Mapping[str, float], cells: Cells) -> Packed:
    observed = once(trials, "observed", lambda: _observed(trials, "F" in names))
    items_differ = SPREAD in names and fixed.get(SPREAD) != 0
    varies = (cells.places != cells.places[0]).any(axis=(0, 1))
    # Each item weighs the nodes in its own way, so a parameter that moves needs each trial's derivative.
    moving = [name for k, name in enumerate(names) if name not in fixed or varies[k]]
    packed = observation_layout.pack(RECALL, recall_cells(names, history, cells, moving * items_differ), observed)
    assert packed.sources is not None
    if not items_differ:
        prefix = at.with_inner(history, loglik_address(), packed.sources)
        return Packed(np.append(prefix, packed.data), packed.pointwise.shifted(len(prefix)), observed)

    firsts, columns = at.by_item(trials)[1], at.sources_of(history, 0)
    of_trials = firsts[columns[observed.cells] - columns.min()]
    present = np.flatnonzero(np.bincount(of_trials))
    first_row, points = packed.data[[observation_layout.FIRST_ROW, observation_layout.POINTS]].astype(int)
    point_firsts = firsts[packed.sources[first_row:][:points] - cells.size - columns.min()]
    showings = median(filter(None, np.bincount(firsts).tolist()))
    mixture = difficulty.pack(
        packed, loglik_address(), present.searchsorted(of_trials), present.searchsorted(point_firsts), showings
    )
    sources = np.append(packed.sources, cells.places[0, 0, names.index(SPREAD)])
    prefix = at.with_inner(history, difficulty.kernel_address(), sources)
    pointwise, products = mixture.pointwise.shifted(len(prefix)), mixture.products + len(prefix)
    return Packed(np.append(prefix, mixture.data), pointwise, observed, products, mixture.nodes)


def likelihood(
    names: Sequence[str],
    packed: Packed,
    starts: Callable[[Floats, int, np.random.Generator], Floats],
    fixed: Mapping[str, float],
    cells: Cells,
) -> Likelihood:
    """`starts` takes the scored RTs before the arguments of `Likelihood.starts`."""
    data, pointwise, observed, *_ = packed
    is_timed, onsets = ~np.isnan(observed.rts), cells.places[:, 0, names.index("t_er") if "t_er" in names else 0]
    rts, timed_onsets = observed.rts[is_timed], onsets[cells.of[observed.cells[is_timed]]]
    ceilings = onset_ceilings(timed_onsets, rts, observed, fixed.get("lapse") != 0, cells.size)
    # Without both outcomes there is no threshold to find, and without RTs no latency.
    lacking = ("tau", "s") * (len(set(observed.responses.tolist())) < 2) + LATENCY * (len(rts) < _LEAST_RTS)
    is_unset = np.zeros(cells.size, dtype=bool)
    is_unset[cells.places[..., [name in lacking for name in names]]] = True
    return Likelihood(
        data=data,
        scales=np.array([_SCALES.get(name, 0.5) for name in names]),
        ceilings=ceilings,
        starts=lambda count, rng: starts(rts, count, rng),
        pointwise=pointwise,
        uninformed=lambda free: free & is_unset,
    )
