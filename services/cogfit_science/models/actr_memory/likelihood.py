"""The likelihood of one learner's recalls. Their activations become a row of the recall process's parameters."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from cogfit_science.likelihoods import layout as observation_layout
from cogfit_science.likelihoods.choices import loglik_address
from cogfit_science.likelihoods.contaminants import Contaminants
from cogfit_science.likelihoods.observation import NO_RESPONSE, Observed, onset_limits
from cogfit_science.likelihoods.process import Distribution, Process
from cogfit_science.likelihoods.protocol import Cells, Kernels, Likelihood
from cogfit_science.models.learning import activation as at
from cogfit_science.numerics.arrays import Floats, Trials, scored

LATENCY = ("F", "f", "s_rt", "t_er")
_ARGUMENTS = ("activation", "tau", "s", "F", "f", "s_rt")
_SCALES = {"d": 0.15, "a": 0.15, "c": 0.15, "offset": 0.5, "tau": 0.5, "lapse": 0.05, "t_er": 0.2}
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


def kernels() -> Kernels:
    return Kernels(at.kernel_address())


def recall_cells(names: Sequence[str], history: at.History, cells: Cells) -> Cells:
    """Makes each trial a cell, whose slots go on from the model's into the history's constants and activations."""
    zero, one, count = cells.size, cells.size + 1, len(cells.of)
    places = np.empty((count, 1, len(RECALL.names)), dtype=np.int64)
    places[:, 0, 0] = at.sources_of(history, cells.size)
    for k, name in enumerate(RECALL.names[1:], start=1):  # without latency, no result depends on those constants
        places[:, 0, k] = (
            cells.places[cells.of, 0, names.index(name)] if name in names else (zero if name == "t_er" else one)
        )
    by_trial = {0} | {RECALL.names.index(names[k]) for k in cells.by_trial if names[k] in RECALL.names}
    conditions = cells.of if cells.conditions is None else cells.conditions[cells.of]
    return Cells(np.arange(count), places, np.zeros(count, dtype=np.int64), False, frozenset(by_trial), conditions)


def likelihood(
    names: Sequence[str],
    history: at.History,
    starts: Callable[[Floats, int, np.random.Generator], Floats],
    trials: Trials,
    fixed: Mapping[str, float],
    cells: Cells,
) -> Likelihood:
    """`starts` takes the scored RTs before the arguments of `Likelihood.starts`."""
    counted, is_timed = scored(trials), trials["correct"] & (trials["rt"] > 0) & ("F" in names)
    contaminants = Contaminants.of(trials, trials["rt"][is_timed])
    if "sets_cut" in trials:  # That it was recalled still counts.
        is_timed &= ~trials["sets_cut"]
    columns = trials.keys() & {"deadline", "rt_min", "rt_max", "most_trimmed"}
    limits: Trials = {name: trials[name][counted] for name in columns}
    responses, rts = np.where(trials["correct"], 0, NO_RESPONSE), np.where(is_timed, trials["rt"], np.nan)
    observed = Observed.of(limits, np.flatnonzero(counted), responses[counted], rts[counted], contaminants)
    packed = observation_layout.pack(RECALL, recall_cells(names, history, cells), observed)
    assert packed.sources is not None
    data = np.append(at.with_inner(history, loglik_address(), packed.sources), packed.data)

    rts, onsets = rts[is_timed & counted], cells.places[:, 0, names.index("t_er") if "t_er" in names else 0]
    onset = onset_limits(
        onsets[cells.of[is_timed & counted]], rts, observed, fixed.get("lapse") != 0, onsets, cells.size
    )
    # Without both outcomes there is no threshold to find, and without RTs no latency.
    lacking = ("tau", "s") * (len(set(trials["correct"][counted].tolist())) < 2) + LATENCY * (len(rts) < _LEAST_RTS)
    is_unset = np.isin(np.arange(cells.size), cells.places[..., np.isin(names, lacking)])
    return Likelihood(
        data=data,
        scales=np.array([_SCALES.get(name, 0.5) for name in names]),
        ceilings=onset.ceilings,
        starts=lambda count, rng: starts(rts, count, rng),
        pointwise=packed.pointwise.shifted(len(data) - len(packed.data)),
        uninformed=lambda free: free & is_unset,
        discontinuities=onset.discontinuities,
    )
