"""The units that give new values for a fit's estimates: posterior draws, or refits, less their simulated bias."""

from collections.abc import Sequence
from functools import cached_property
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cogfit_science.design import resolution
from cogfit_science.design.design import Design
from cogfit_science.inference.registry import METHODS
from cogfit_science.numerics.arrays import Floats, Ints, scored
from cogfit_science.numerics.streams import stream
from cogfit_science.tasks import tabular
from cogfit_science.tasks.effects import matching
from cogfit_science.tasks.effects.leakage import Key, Scenario
from cogfit_science.tasks.fit import finished
from cogfit_science.tasks.fit.refits import named, quick, simulated, subset
from cogfit_science.tasks.fit.spec import FitSpec
from cogfit_science.tasks.fitting.attempts import Attempts, Fitted
from cogfit_science.tasks.protocol import Result, Tables
from cogfit_science.trials.tables import from_table

_MOST_DRAWS, _WORK_A_DRAW = 600, 5000.0
_SIMULATIONS = 4
_STRATUM, _SHARE = " stratum", " share"
"""These are columns of the trials. The spaces keep them apart from a user's names."""
_REPLACED = pa.schema({"outcome": pa.int64(), "row": pa.int64(), "values": pa.list_(pa.float64())})


class Wanted(NamedTuple):
    key: Key
    """The fit's participant, and its levels of `by`."""
    quantity: str
    outcome: int
    row: int
    """These two say where among the job's outcomes the value goes."""
    is_corrected: bool
    """Whether the simulated bias is taken off."""
    is_averaged: bool
    """Whether all the subsets count, or only the first."""


def draw_units(fit: FitSpec, trials: pa.Table, parent: Result, wanted: Sequence[Wanted]) -> list[Tables]:
    posterior, (keys, by_fit) = finished.posterior_draws(parent.file, _MOST_DRAWS), _by_fit(fit, wanted)
    draws = posterior.values.take(pc.index_in(keys["participant"], posterior.keys["participant"]))
    work = np.full(len(keys), _MOST_DRAWS * _WORK_A_DRAW)
    return _with_spec(fit, finished.units(finished.batch(trials, keys), work, wanted=by_fit, draws=draws))


def refit_units(
    fit: FitSpec, trials: pa.Table, wanted: Sequence[Wanted], strata: Ints, shares: Floats, scenario: Scenario | None
) -> list[Tables]:
    """`fit` is from `refits.alone`. `strata` has each trial's, and `shares` is what a subset takes of each."""
    keys, by_fit = _by_fit(fit, wanted)
    fits = finished.batch(trials.append_column(_STRATUM, [strata]).append_column(_SHARE, [shares[strata]]), keys)
    _, design = resolution.resolve_design(fit.model, from_table(trials))
    refits, tables = float(matching.subset_count(shares[shares > 0].min())), {"wanted": by_fit}
    if scenario and any(estimate.is_corrected for estimate in wanted):
        lacking = dict.fromkeys(next(iter(scenario.values.values())))
        tables["scenario"] = pa.Table.from_pylist([scenario.values.get(key, lacking) for key in tabular.labels(keys)])
        refits += _SIMULATIONS / 2
    effort = resolution.effort(design, finished.sizes(fits), trials=fits["trials"])
    work = effort * METHODS[fit.method.name].evaluations(fit.method) * refits
    return _with_spec(fit, finished.units(fits, work, **tables))


def _by_fit(fit: FitSpec, wanted: Sequence[Wanted]) -> tuple[pa.Table, pa.Table]:
    """Returns the fits' keys, and what is wanted of each."""
    grouped = {key: list(group) for key, group in groupby(sorted(wanted), attrgetter("key"))}
    keys = pa.table(list(zip(*grouped, strict=True)), names=["participant", *fit.by])
    lists = {name: [list(map(attrgetter(name), group)) for group in grouped.values()] for name in Wanted._fields[1:]}
    return keys, pa.table(lists)


def _with_spec(fit: FitSpec, units: list[Tables]) -> list[Tables]:
    return [unit | {"parent": pa.table({"spec": [fit.model_dump_json()]})} for unit in units]


def run(unit: Tables) -> Tables:
    fit, rows = FitSpec.model_validate_json(unit["parent"]["spec"][0].as_py()), []
    refitter = None if "draws" in unit else _Refitter(fit)
    for k, person in enumerate(finished.participants(fit.model, unit)):
        refits = refitter.refits(person) if refitter else []
        of_all = _averaged(person.design, refits) if refitter else _drawn(person, unit["draws"][k : k + 1])
        of_first = _averaged(person.design, refits[:1])
        biases = refitter.biases(person, unit["scenario"][k : k + 1]) if refitter and "scenario" in unit else {}
        (wanted,) = unit["wanted"][k : k + 1].to_pylist()
        for quantity, outcome, row, is_corrected, is_averaged in zip(*wanted.values(), strict=True):
            if quantity in (values := of_all if is_averaged else of_all | of_first):
                bias = biases.get(quantity, 0) if is_corrected else 0
                rows.append({"outcome": outcome, "row": row, "values": values[quantity] - bias})
    return {"replaced": pa.Table.from_pylist(rows, _REPLACED)}


class _Refitter:
    """Even a fit that loses no trials is made again, so that all are made in the same way.

    The streams come from the fit's seed, so that every test of its estimates meets the same subsets and simulations.
    """

    def __init__(self, fit: FitSpec) -> None:
        assert fit.seed is not None
        self.fit, self.seed, self.attempts = fit, fit.seed, Attempts(fit.model, fit.method)

    @cached_property
    def _quick_attempts(self) -> Attempts:
        return Attempts(self.fit.model, quick(self.fit.method))

    def refits(self, person: finished.Participant) -> list[Fitted | str]:
        key, design, trials = person
        rng = stream(self.seed, *key, "subsets")
        subsets = matching.subsets(trials[_STRATUM], trials[_SHARE], scored(trials), rng)
        return [self.attempts.within(design, subset(trials, kept, trials), rng) for kept in subsets]

    def biases(self, person: finished.Participant, scenario: pa.Table) -> dict[str, Floats]:
        (key, design, trials), (values,) = person, scenario.to_pylist()
        if None in values.values():
            return {}
        truth, rng, refits = design.values_at(values), stream(self.seed, *key, "simulations"), []
        for _ in range(_SIMULATIONS):
            again = simulated(design, trials, truth, rng)
            kept, *_ = matching.subsets(trials[_STRATUM], trials[_SHARE], scored(again), rng)
            refits.append(self._quick_attempts.within(design, subset(again, kept, trials), rng))
        means, true_values = _averaged(design, refits), named(design, design.with_derived(truth))
        return {name: mean - true_values[name] for name, mean in means.items()}


def _averaged(design: Design, refits: Sequence[Fitted | str]) -> dict[str, Floats]:
    estimates = np.array([refit.fit.summary.estimate for refit in refits if isinstance(refit, Fitted)])
    by_name = named(design, estimates.T) if len(estimates) else {}
    return {name: np.nanmean(values, keepdims=True) for name, values in by_name.items() if not np.isnan(values).all()}


def _drawn(person: finished.Participant, draws: pa.Table) -> dict[str, Floats]:
    from cogfit_science.numerics.batches import evaluate_each

    design, (terms,) = person.design, draws.to_pylist()
    values = person.values_of_draws(terms)
    selectors = (np.append(float(k), design.selector[1:]) for k in range(len(design.derived)))
    derived = [evaluate_each(design.kernels.derived, values, selector) for selector in selectors]
    # The draws also have the terms that this person's cells leave open.
    return {name: np.array(drawn) for name, drawn in terms.items()} | named(design, np.vstack([values.T, *derived]))


def values_of(outcome: int, estimates: Floats, replaced: pa.Table) -> Floats:
    """Returns an outcome's values by row and draw. An estimate that nothing replaces stays."""
    rows = replaced.filter(pc.equal(replaced["outcome"], outcome))
    if not len(rows):
        return estimates[:, None]
    new = rows["values"].combine_chunks().flatten().to_numpy().reshape(len(rows), -1)
    values = estimates[:, None].repeat(new.shape[1], axis=1)
    values[rows["row"].to_numpy()] = new
    return values
