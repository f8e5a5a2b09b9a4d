"""The `fit` task: one fit of a model for each participant and `by` group."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Literal

import numpy as np
import pyarrow as pa

from cogfit_science.arrays import Ints, Trials
from cogfit_science.errors import InputError
from cogfit_science.methods import METHODS, MethodSpec
from cogfit_science.methods.protocol import Fit, Fitter
from cogfit_science.models import MODELS, ModelSpec, parameters
from cogfit_science.models.protocol import UnfittableError
from cogfit_science.readers.choices import PLAUSIBLE_MEDIAN
from cogfit_science.readers.selection import TrialsSpec, select_trials
from cogfit_science.readers.table import Dataset
from cogfit_science.spec import TaskSpec, Text
from cogfit_science.streams import stream
from cogfit_science.tasks import fit_tables
from cogfit_science.tasks.protocol import Step, Tables, Task

MOST_GROUPS = 200_000

# Work is counted in likelihoods of one trial, of which a core does about 50 million a second.
_LEAST_UNIT, _MOST_UNIT = 3e6, 4e7
_UNITS_WANTED = 16
_OVERHEAD_TRIALS = 40


class FitSpec(TrialsSpec, TaskSpec):
    task: Literal["fit"]
    data: Text
    """A dataset's id."""
    model: ModelSpec
    method: MethodSpec = MethodSpec()

    def datasets(self) -> dict[str, str]:
        return {"data": self.data}


def plan(spec: FitSpec, datasets: Mapping[str, Dataset]) -> tuple[FitSpec, Step]:
    model, method = MODELS[spec.model.name], METHODS[spec.method.name]
    settings = parameters.resolve(model, spec.model.parameters, priors=method.uses_priors)
    chosen = select_trials(datasets["data"], model.trials, spec, fit_tables.COLUMNS)
    if len(chosen.keys) > MOST_GROUPS:
        message = f"This makes {len(chosen.keys):,} groups, and a job may have {MOST_GROUPS:,}."
        raise InputError(message, at=("by",) if spec.by else ("columns", "participant"))

    sizes, trials = np.diff(chosen.offsets), chosen.trials.select(chosen.roles)
    units = [
        {
            "keys": chosen.keys[first:end],
            "sizes": pa.table({"n_trials": sizes[first:end]}),
            "trials": trials[chosen.offsets[first] : chosen.offsets[end]],
        }
        for first, end in _batches((sizes + _OVERHEAD_TRIALS) * method.evaluations(spec.method))
    ]
    resolved = spec.model_copy(
        update={**dict(chosen.resolved), "model": ModelSpec(name=model.name, parameters=settings)}
    )
    warnings = chosen.warnings + parameters.cautions(model, settings)
    return resolved, Step({"trials": chosen.trials, "excluded": chosen.excluded}, warnings, units)


def _batches(work: Ints) -> Iterator[tuple[int, int]]:
    """Runs of groups: enough to occupy several workers, yet none so small that its overhead shows."""
    total = float(work.sum())
    count = np.ceil(total / np.clip(total / _UNITS_WANTED, _LEAST_UNIT, _MOST_UNIT))
    batch = (np.cumsum(work) - work / 2) * count // total
    return pairwise([0, *(np.flatnonzero(np.diff(batch)) + 1).tolist(), len(work)])


def run(spec: FitSpec, unit: Tables) -> Tables:
    assert spec.seed is not None
    model, settings = MODELS[spec.model.name], spec.model.parameters
    fitter = METHODS[spec.method.name].fitter(spec.method, model, settings)
    columns = {name: unit["trials"][name].to_numpy() for name in unit["trials"].column_names}
    sizes = unit["sizes"]["n_trials"].to_numpy()
    fits: list[Fit | str] = []
    for key, end, size in zip(unit["keys"].to_pylist(), np.cumsum(sizes), sizes, strict=True):
        trials = {name: values[end - size : end] for name, values in columns.items()}
        try:
            fits.append(_fit(fitter, trials, stream(spec.seed, *key.values())))
        except UnfittableError as error:
            fits.append(str(error))
    return fit_tables.tabulate(model, settings, unit["keys"], sizes, fits)


def _fit(fitter: Fitter, trials: Trials, rng: np.random.Generator) -> Fit:
    if not len(trials["rt"]):
        raise UnfittableError("No usable trials; the table 'excluded' gives the reasons.")
    median = np.median(trials["rt"])
    if not PLAUSIBLE_MEDIAN[0] <= median <= PLAUSIBLE_MEDIAN[1]:
        raise UnfittableError(f"The median RT is {median:g} s. Are these RTs in another unit than the rest?")
    return fitter(trials, rng)


def combine(spec: FitSpec, results: Sequence[Tables]) -> Step:
    tables = {name: pa.concat_tables(result[name] for result in results) for name in results[0]}
    return Step(tables, fit_tables.warnings(tables))


def warm_up() -> None:
    for model in MODELS.values():
        rng = np.random.default_rng(0)
        trials = model.simulate({parameter.name: parameter.typical for parameter in model.parameters}, 50, rng)
        METHODS["map"].fitter(MethodSpec(), model, parameters.resolve(model, {}, priors=True))(trials, rng)


TASK = Task("fit", plan, run, combine, warm_up)
