"""The `fit` task: one fit of a model for each participant and `by` group."""

from collections.abc import Sequence
from typing import Annotated, Literal

import numpy as np
import pyarrow.compute as pc
from pydantic import Field

from cogfit_science import methods
from cogfit_science.arrays import Trials, scored
from cogfit_science.errors import InputError
from cogfit_science.figures import behaviour, by_level, responses
from cogfit_science.methods import DEFAULT_METHOD, METHODS, AnyMethod
from cogfit_science.methods.protocol import Fit, Fitter
from cogfit_science.models import MODELS, AnyModel, parameters
from cogfit_science.models.observable import Observable
from cogfit_science.models.protocol import UnfittableError
from cogfit_science.presets import PRESETS
from cogfit_science.readers.selection import TrialsSpec, select_trials
from cogfit_science.readers.times import PLAUSIBLE_MEDIAN
from cogfit_science.spec import Count, Data, Source, TaskSpec
from cogfit_science.streams import stream
from cogfit_science.tasks import fit_tables, goodness, groups, predictions
from cogfit_science.tasks.protocol import Inputs, Reach, Step, Tables, Task, concatenated

MOST_RUNS = 10_000


class FitSpec(TrialsSpec, TaskSpec):
    task: Literal["fit"]
    data: Data
    model: AnyModel
    method: AnyMethod = DEFAULT_METHOD
    runs: Annotated[Count, Field(le=MOST_RUNS)] | None = None
    """How many simulated runs the predictions average; 0 for none. By default, the model's own number."""

    def sources(self) -> dict[str, Source]:
        return {"data": Source.of(self.data)}


def plan(spec: FitSpec, inputs: Inputs) -> tuple[FitSpec, Step]:
    model_spec, method_spec = methods.resolve(spec.model, spec.method)
    model, method = model_spec.build(), METHODS[method_spec.name]
    chosen = select_trials(
        inputs.datasets["data"], model.trials, spec, {*fit_tables.COLUMNS, *predictions.COLUMNS, *goodness.COLUMNS}
    )
    if len(chosen.keys) > groups.MOST_GROUPS:
        message = f"This makes {len(chosen.keys):,} groups, and a job may have {groups.MOST_GROUPS:,}."
        raise InputError(message, at=("by",) if spec.by else ("columns", "participant"))

    runs = model.runs if spec.runs is None else spec.runs
    work = model.effort(chosen.sizes) * (method.evaluations(method_spec) + runs)
    units = groups.split(chosen.trials.select(chosen.roles), chosen.sizes, work, keys=chosen.keys)
    spec = spec.model_copy(update={**dict(chosen.resolved), "model": model_spec, "method": method_spec, "runs": runs})
    warnings = chosen.warnings + cautions(model_spec, method_spec)
    if spec.preset:
        warnings += PRESETS[spec.preset].cautions(spec.model_dump(mode="json"))
    tables = {"trials": chosen.trials, "excluded": chosen.excluded}
    return spec, Step(tables, warnings, units)


def cautions(model: AnyModel, method: AnyMethod) -> list[str]:
    return [*parameters.cautions(model.build(), model.parameters), *filter(None, [METHODS[method.name].caution])]


def run(spec: FitSpec, unit: Tables, reach: Reach) -> Tables:
    assert spec.seed is not None
    model, settings, method = spec.model.build(), spec.model.parameters, METHODS[spec.method.name]
    fitter = method.fitter(spec.method, model, settings)
    fits, sizes, means = [], [], np.full((len(unit["keys"]), len(predictions.COLUMNS)), np.nan)
    scores = []
    for key, trials, row in zip(groups.labels(unit["keys"]), groups.unpack(unit), means, strict=True):
        fits.append(fit := attempt(fitter, trials, stream(spec.seed, *key)))
        sizes.append(scored(trials).sum())
        scores.append(
            goodness.score(Observable(model, fit.values, trials), trials)
            if model.distribution and isinstance(fit, Fit)
            else None
        )
        if spec.runs:
            row[:2] = predictions.observe(trials)
            if isinstance(fit, Fit):
                row[2:] = model.predict(trials, fit.values[None], spec.runs, stream(spec.seed, *key, "predictions"))
    tables = {
        "estimates": fit_tables.estimates(model, unit["keys"], fits),
        "fits": fit_tables.summary(method, settings, unit["keys"], np.array(sizes), fits),
    }
    if model.distribution:
        tables["goodness"] = goodness.tabulate(unit["keys"], scores)
    return tables | {"predictions": predictions.tabulate(unit["keys"], means)} if spec.runs else tables


def attempt(fitter: Fitter, trials: Trials, rng: np.random.Generator) -> Fit | str:
    """The fit, or the reason that there is none."""
    if not scored(trials).any():
        return "No usable trials; the table 'excluded' gives the reasons."
    rts = trials["rt"][~np.isnan(trials["rt"])]
    if len(rts) and not PLAUSIBLE_MEDIAN[0] <= (median := np.median(rts)) <= PLAUSIBLE_MEDIAN[1]:
        return f"The median RT is {median:g} s. Are these RTs in another unit than the rest?"
    try:
        return fitter(trials, rng)
    except UnfittableError as error:
        return str(error)


def combine(spec: FitSpec, results: Sequence[Tables], carried: Tables) -> Step:
    tables = concatenated(results)
    if spec.runs:
        tables["correlations"] = predictions.correlations(tables["predictions"])
    warnings, figures = fit_tables.warnings(tables), ["performance", "predictions"] if spec.runs else []
    if len(tables["estimates"].filter((pc.field("status") != "fixed") & pc.field("estimate").is_valid())):
        figures += ["estimates", *(["distributions", "quantiles", "race"] if "goodness" in tables else [])]
    return Step(
        tables, warnings + (goodness.warnings(tables["goodness"]) if "goodness" in tables else []), figures=figures
    )


def warm_up() -> None:
    for model in MODELS.values():
        rng = np.random.default_rng(0)
        trials = model.simulate({parameter.name: parameter.typical for parameter in model.parameters}, 50, rng)
        fit = METHODS["map"].fitter(DEFAULT_METHOD, model, parameters.resolve(model, {}, priors=True))(trials, rng)
        if model.distribution:
            goodness.score(Observable(model, fit.values, trials), trials)


TASK = Task(
    "fit",
    "Estimates each participant's parameters.",
    plan,
    run,
    combine,
    warm_up,
    check=lambda spec: methods.resolve(spec.model, spec.method),
    figures={
        "performance": behaviour.performance,
        "predictions": behaviour.predictions,
        "estimates": by_level.estimates,
        "distributions": responses.distributions,
        "quantiles": responses.quantiles,
        "race": responses.race,
    },
)
