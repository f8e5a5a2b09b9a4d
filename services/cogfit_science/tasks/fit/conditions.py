"""A finished fit's responses in each condition, beside the distribution that its estimates predict."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from cogfit_science.design.observable import Observable
from cogfit_science.numerics.arrays import Flags, Floats, Trials, scored
from cogfit_science.reporting.drawing import Lookup
from cogfit_science.tasks.fit import finished
from cogfit_science.tasks.fit.spec import FitSpec
from cogfit_science.tasks.fitting import fit_tables
from cogfit_science.trials.variables import stored, stored_name

_MOST_FITS = 2000


class Condition(NamedTuple):
    """One participant's responses at one combination of the factors."""

    participant: str
    levels: list[str]
    """The levels of the columns in `by`, followed by those of the formulas' factors."""
    rts: Floats
    correct: Flags
    predicted: Observable


def data_factors(spec: FitSpec, trials: pa.Table) -> list[str]:
    """Returns the formulas' factors that are columns of the trials, which leaves out those that the model supplies."""
    columns = trials.column_names
    return [name for name in fit_tables.factors(spec.model.parameters) if stored_name(name, columns) in columns]


def levels_by_trial(trials: Trials, factors: list[str]) -> NDArray[np.str_]:
    """Returns a row for each trial and a column for each factor."""
    return np.array([stored(trials, name) for name in factors], dtype=str).reshape(len(factors), len(trials["rt"])).T


def each_condition(spec: FitSpec, table: Lookup, nodes: int) -> Iterator[Condition]:
    """Yields the conditions that have a response, of the fits that have every estimate, predicted at `nodes` RTs."""
    estimates, all_trials = finished.estimates(spec, table), table("trials")
    factors, fits = data_factors(spec, all_trials), finished.batch(all_trials, estimates.keys[:_MOST_FITS])
    effects = finished.item_effects(spec, table)
    for ((participant, *by_levels), design, trials), named in zip(
        finished.participants(spec.model, fits), estimates.values[:_MOST_FITS].to_pylist(), strict=True
    ):
        trial_levels, responded = levels_by_trial(trials, factors), scored(trials) & ~np.isnan(trials["rt"])
        for levels in sorted(set(map(tuple, trial_levels[responded].tolist()))):
            among = responded & np.equal(trial_levels, np.array(levels, dtype=str)).all(axis=1)
            rts, correct = trials["rt"][among], trials["correct"][among]
            predicted = Observable(
                design.with_items(effects), design.values_at(named), trials, among, least_nodes=nodes
            )
            if len(predicted.times):  # Otherwise its only responses set the cuts.
                yield Condition(participant, [*by_levels, *levels], rts, correct, predicted)
