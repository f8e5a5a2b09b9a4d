"""Rebuilds a finished fit's participants from its tables and draws, for its figures and for later jobs.

A *batch* is what `batching.split` puts into a unit: `keys`, with a row for each fit, and their `trials` and `sizes`.
So the same functions serve a figure, which takes everyone at once, and a worker, which takes one unit.
"""

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from cogfit_science.design.design import Design, Designer
from cogfit_science.design.design_matrix import item_name
from cogfit_science.design.fitted import fitted_values
from cogfit_science.design.settings import ModelSpec, item_variables
from cogfit_science.inference import protocol
from cogfit_science.inference.bayes import draws
from cogfit_science.inference.bayes.population_draws import PopulationDraws
from cogfit_science.inference.bayes.spec import BayesSpec
from cogfit_science.numerics.arrays import Floats, Ints, Trials
from cogfit_science.tasks import tabular
from cogfit_science.tasks.fit.spec import FitSpec
from cogfit_science.tasks.fitting import batching
from cogfit_science.tasks.protocol import Result, Tables
from cogfit_science.trials.tables import from_table, grouped_trials


class Participant(NamedTuple):
    key: tuple[str, ...]
    """The participant's label, followed by this fit's level of each column in `by`."""
    design: Design
    trials: Trials

    def values_of_draws(self, drawn: Mapping[str, list[float]]) -> Floats:
        """Returns the design's values in each draw, from this participant's row of `posterior_draws`."""
        return self.design.values_of_draws(list(drawn), np.column_stack(list(drawn.values())))


class Estimates(NamedTuple):
    keys: pa.Table
    """The fits that have an estimate of every parameter."""
    values: pa.Table
    """Their estimates, each row as `Design.values_at` takes it."""
    incomplete: pa.Table
    """The keys of the fits that lack some estimate."""


class Draws(NamedTuple):
    keys: pa.Table
    values: pa.Table
    """For each participant and term, a list of posterior draws."""
    items: dict[str, Floats]
    """The same draws of any items' effects, by name."""


class Hierarchical(NamedTuple):
    spec: FitSpec
    content: bytes
    """The file of draws."""
    converged: bool


def factor_columns(estimates: pa.Table) -> list[str]:
    """Returns the columns of `by` and of the formulas' factors, which lie between `participant` and `parameter`."""
    names: list[str] = estimates.column_names
    return names[names.index("participant") + 1 : names.index("parameter")]


def estimates(spec: FitSpec, table: Callable[[str], pa.Table]) -> Estimates:
    keys, values = fitted_values(spec.model, spec.by, table)
    complete = ~np.isnan(tabular.matrix(values)).any(axis=1)
    return Estimates(keys.filter(complete), values.filter(complete), keys.filter(~complete))


def item_effects(spec: FitSpec, table: Callable[[str], pa.Table]) -> dict[str, float]:
    """Returns the estimates of any random intercepts, as `Design.with_items` takes them."""
    rows = table(protocol.ITEMS_TABLE).to_pylist() if item_variables(spec.model.parameters) else []
    return {item_name(row["parameter"], row["variable"], row["item"]): row["estimate"] for row in rows}


def posterior_draws(file: Callable[[str], bytes], most: int) -> Draws:
    content = file(draws.FILE)
    terms, by_participant = draws.individuals(content, most)
    values = {term: [drawn[:, k] for drawn in by_participant.values()] for k, term in enumerate(terms)}
    return Draws(
        pa.table({"participant": list(by_participant)}), pa.table(values), draws.item_effects(draws.read(content), most)
    )


def batch(trials: pa.Table, keys: pa.Table) -> Tables:
    """Picks the fits that have these keys out of a job's table of trials."""
    rows, sizes = grouped_trials(trials, keys)
    return {"keys": keys, "trials": rows, "sizes": pa.table({"rows": sizes})}


def sizes(fits: Tables) -> Ints:
    """Returns the number of rows of each fit in a batch."""
    rows: Ints = fits["sizes"]["rows"].to_numpy()
    return rows


def units(fits: Tables, work: Floats, **by_fit: pa.Table) -> list[Tables]:
    """Splits a batch into units, together with any other tables that have a row for each fit."""
    return batching.split(fits["trials"], sizes(fits), work, together=False, keys=fits["keys"], **by_fit)


def participants(model: ModelSpec, fits: Tables) -> Iterator[Participant]:
    designer = Designer(model)
    for key, trials in zip(tabular.labels(fits["keys"]), batching.unpack(fits), strict=True):
        yield Participant(key, *designer(trials))


def packed(spec: FitSpec, result: Result) -> Tables:
    """Returns a hierarchical fit as a table, which goes into a unit beside the batch of all its participants."""
    fit = Hierarchical(spec, result.file(draws.FILE), result.table("sampler")["converged"][0].as_py())
    return {"hierarchical": pa.Table.from_pylist([fit._asdict() | {"spec": spec.model_dump_json()}])}


def unpacked(unit: Tables) -> Hierarchical:
    (row,) = unit["hierarchical"].to_pylist()
    return Hierarchical(**row | {"spec": FitSpec.model_validate_json(row["spec"])})


def people(model: ModelSpec, fits: Tables, content: bytes) -> protocol.People:
    """Returns those of a batch whom a hierarchical fit took in, as its method had them."""
    names, designer = draws.read(content)["participant"].values.tolist(), Designer(model)
    trials_of = dict(zip(fits["keys"]["participant"].to_pylist(), batching.unpack(fits), strict=True))
    each = [protocol.Participant(*designer(trials_of[name])) for name in names]
    return protocol.People(names, designer(from_table(fits["trials"]))[0], each)


def population_draws(spec: FitSpec, fits: Tables, content: bytes) -> PopulationDraws:
    assert isinstance(spec.method, BayesSpec)
    assert spec.seed is not None
    return PopulationDraws(spec.method, people(spec.model, fits, content), content, spec.seed)
