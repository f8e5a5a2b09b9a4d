"""The `fit` task: one fit of a model for each participant and `by` group."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from cogfit_science.design import resolution
from cogfit_science.design.design import Design
from cogfit_science.design.observable import Observable
from cogfit_science.design.settings import anchor_cautions, require_anchors
from cogfit_science.inference import registry
from cogfit_science.inference.registry import DEFAULT_METHOD, METHODS, AnyMethod
from cogfit_science.models.registry import DEFAULTS, MODELS, AnyModel
from cogfit_science.numerics.arrays import Ints, Trials, scored
from cogfit_science.numerics.streams import stream
from cogfit_science.specs.errors import InputError, quoted
from cogfit_science.specs.presets import PRESETS
from cogfit_science.tasks.fit import behaviour_figures, estimate_figures, goodness, posterior_figures, response_figures
from cogfit_science.tasks.fit.report import report_text
from cogfit_science.tasks.fit.spec import FitSpec
from cogfit_science.tasks.fitting import batching, fit_tables, jointly, predictions
from cogfit_science.tasks.fitting.attempts import Attempts, Fitted
from cogfit_science.tasks.protocol import Inputs, Reach, Step, Tables, Task, concatenated
from cogfit_science.trials.selection import select_trials
from cogfit_science.trials.tables import from_table
from cogfit_science.trials.variables import Wanted, stored

_OF_DRAWS = {
    "forest": posterior_figures.forest,
    "predictive": posterior_figures.predictive,
    "trace": posterior_figures.trace,
}


def plan(spec: FitSpec, inputs: Inputs) -> tuple[FitSpec, Step]:
    model_spec, method_spec = registry.resolve(spec.model, spec.method)
    model, method = model_spec.build(), METHODS[method_spec.name]
    reserved = {*fit_tables.COLUMNS, *predictions.COLUMNS, *goodness.COLUMNS, *model.columns}
    variables = resolution.formula_variables(model_spec)
    chosen = select_trials(inputs.datasets["data"], model.trials, spec, reserved, variables)
    if len(chosen.keys) > batching.MOST_GROUPS:
        message = f"This makes {len(chosen.keys):,} groups, and a job may have {batching.MOST_GROUPS:,}."
        raise InputError(message, at=("by",) if spec.by else ("columns", "participant"))

    trials = from_table(chosen.trials.select(chosen.roles))
    if method.joint and spec.by:
        advice = f'Give the parameters that it may affect a formula, such as "~ {spec.by[0]}", and set by to [].'
        raise InputError(f"{method.name} fits everyone at once. {advice}", at=("by",))
    _require_variation(variables, trials, chosen.sizes.sum(keepdims=True) if method.joint else chosen.sizes)
    model_spec, design = settle(model_spec, method_spec, trials, spec.by)
    runs = model.runs if spec.runs is None else spec.runs
    rows, evaluations = chosen.trials.select(chosen.roles), method.evaluations(method_spec)
    if method.joint:
        (cohort,) = batching.split(
            rows, chosen.sizes, resolution.effort(design, chosen.sizes, 1), together=True, keys=chosen.keys
        )
        method_spec = method.joint.settle(method_spec, design, batching.unpack(cohort), int((chosen.sizes > 0).sum()))
        step = replace(jointly.step(cohort, method.joint.first, 0), later=cohort["cost"][0][0].as_py() * evaluations)
    else:
        work = resolution.effort(design, chosen.sizes) * (evaluations + runs)
        step = Step(units=batching.split(rows, chosen.sizes, work, keys=chosen.keys))
    spec = spec.model_copy(update={**dict(chosen.resolved), "model": model_spec, "method": method_spec, "runs": runs})
    warnings = chosen.warnings + cautions(model_spec, method_spec)
    if spec.preset:
        warnings += PRESETS[spec.preset].cautions(spec.model_dump(mode="json"))
    tables = {"trials": chosen.trials, "excluded": chosen.excluded}
    return spec, replace(step, tables=tables, warnings=warnings)


def _require_variation(variables: Mapping[str, Wanted], trials: Trials, sizes: Ints) -> None:
    counted = scored(trials)
    together = np.diff(np.arange(len(sizes)).repeat(sizes)[counted]) == 0
    for name, own in variables.items():
        values = stored(trials, name)[counted]
        if not (together & (values[1:] != values[:-1])).any():
            advice = "For differences between people, use the method 'bayes', or the task effects."
            raise InputError(f"{quoted(name)} never varies within one fit's trials. {advice}", at=own.at)


def settle(model: AnyModel, method: AnyMethod, trials: Trials, by: Sequence[str]) -> tuple[AnyModel, Design]:
    """As `resolution.settle`, once the design is known to have its anchors and to fit into the tables."""
    model, design = resolution.resolve_design(model, trials)
    for name in {*fit_tables.COLUMNS, "participant", *by}.intersection(fit_tables.factors(model.parameters)):
        raise InputError(
            f"The results have a column {quoted(name)} of their own. Rename it.", at=("model", "parameters")
        )
    if not METHODS[method.name].allows_trade_offs:
        require_anchors(design.trade_offs, design.settings, "These formulas leave that open in some cells. ")
    return model, design


def cautions(model: AnyModel, method: AnyMethod) -> list[str]:
    return [*anchor_cautions(model.build(), model.parameters), *filter(None, [METHODS[method.name].caution])]


def run(spec: FitSpec, unit: Tables, reach: Reach) -> Tables:
    assert spec.seed is not None
    if METHODS[spec.method.name].joint:
        return jointly.run(spec, unit)
    fitter, each = (
        Attempts(spec.model, spec.method),
        zip(batching.labels(unit["keys"]), batching.unpack(unit), strict=True),
    )
    return _tabulate(spec, unit, [fitter(trials, stream(spec.seed, *key)) for key, trials in each])


def _tabulate(spec: FitSpec, unit: Tables, fits: Sequence[Fitted | str]) -> Tables:
    assert spec.seed is not None
    model, method, keys = spec.model.build(), METHODS[spec.method.name], unit["keys"]
    scores, means = (np.full((len(keys), len(own.COLUMNS)), np.nan) for own in (goodness, predictions))
    sizes = []
    for key, trials, fit, score, row in zip(
        batching.labels(keys), batching.unpack(unit), fits, scores, means, strict=True
    ):
        sizes.append(scored(trials).sum())
        if model.distribution and isinstance(fit, Fitted):
            score[:] = goodness.score(Observable(fit.design, fit.fit.values, fit.trials), trials)
        if spec.runs:
            row[:2] = predictions.observe(model, trials)
            if isinstance(fit, Fitted):
                rng = stream(spec.seed, *key, "predictions")
                row[2:] = fit.design.predict(fit.trials, fit.fit.values[None], spec.runs, rng)
    tables = {
        **fit_tables.estimates(method, spec.model.parameters, keys, fits),
        "fits": fit_tables.summary(method, keys, np.array(sizes), fits),
    }
    if model.distribution:
        tables["goodness"] = batching.tabulate(keys, goodness.COLUMNS, scores)
    tables |= fit_tables.own(keys, fits)
    return tables | {"predictions": batching.tabulate(keys, predictions.COLUMNS, means)} if spec.runs else tables


def combine(spec: FitSpec, results: Sequence[Tables], carried: Tables) -> Step:
    if not METHODS[spec.method.name].joint:
        return _conclude(spec, concatenated(results))
    if isinstance(outcome := jointly.combine(spec, results, carried), Step):
        return outcome
    pooled, fits = outcome
    step = _conclude(spec, _tabulate(spec, carried, fits) | pooled.tables)
    return replace(step, alarms=pooled.alarms, files=pooled.files, figures=[*_OF_DRAWS, *step.figures])


def _conclude(spec: FitSpec, tables: Tables) -> Step:
    if spec.runs:
        tables["correlations"] = predictions.correlations(tables["predictions"])
    warnings, figures = fit_tables.warnings(tables), ["performance", "predictions"] if spec.runs else []
    if len(tables["estimates"].filter((pc.field("status") != "fixed") & pc.field("estimate").is_valid())):
        figures += ["estimates", *(["distributions", "quantiles"] if "goodness" in tables else [])]
        figures += spec.model.build().figures
    return Step(
        tables, warnings + (goodness.warnings(tables["goodness"]) if "goodness" in tables else []), figures=figures
    )


def warm_up() -> None:
    """Compiles or loads the default fit. Any other model, method or task does so at its first use."""
    (spec, method), rng = registry.resolve(DEFAULTS[0], DEFAULT_METHOD), np.random.default_rng(0)
    model = spec.build()
    trials = model.simulate({parameter.name: parameter.typical for parameter in model.parameters}, 50, rng)
    fit = Attempts(resolution.resolve_design(spec, trials)[0], method)(trials, rng)
    assert isinstance(fit, Fitted)
    goodness.score(Observable(fit.design, fit.fit.values, fit.trials), trials)


TASK = Task(
    "fit",
    "Estimates each participant's parameters.",
    plan,
    report_text,
    run,
    combine,
    check=lambda spec: registry.resolve(spec.model, spec.method),
    figures={
        "performance": behaviour_figures.performance,
        "predictions": behaviour_figures.predictions,
        "estimates": estimate_figures.estimates,
        "distributions": response_figures.distributions,
        "quantiles": response_figures.quantiles,
        **{name: drawing for model in MODELS.values() for name, drawing in model.figures.items()},
        **_OF_DRAWS,
    },
    tables=(
        *("estimates", "coefficients", "fits", "goodness", "predictions", "correlations", "trials", "excluded"),
        *("population", "population_sds", "population_correlations", "sampler"),
        *(name for model in MODELS.values() for name in model.table_names),
    ),
)
