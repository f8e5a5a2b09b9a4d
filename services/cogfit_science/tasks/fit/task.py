"""The `fit` task: one fit of a model for each participant, in each condition of `by`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cogfit_science.design import resolution
from cogfit_science.design.design import Design
from cogfit_science.design.settings import anchor_cautions, refuse_items, require_anchors
from cogfit_science.inference import registry
from cogfit_science.inference.bayes import draws
from cogfit_science.inference.powell import PowellSpec
from cogfit_science.inference.protocol import ITEMS_TABLE
from cogfit_science.inference.registry import DEFAULT_METHOD, METHODS, AnyMethod
from cogfit_science.models.registry import DEFAULTS, MODELS, AnyModel
from cogfit_science.numerics.arrays import Ints, Trials, scored
from cogfit_science.numerics.streams import stream
from cogfit_science.people import join
from cogfit_science.specs.errors import InputError, quoted
from cogfit_science.specs.presets import PRESETS
from cogfit_science.tasks import tabular
from cogfit_science.tasks.fit import (
    bayes_factor_figure,
    behaviour_figures,
    draws_groups,
    estimate_figures,
    finished,
    population_tables,
    posterior_figures,
    response_figures,
)
from cogfit_science.tasks.fit.checks import figure as check_figure
from cogfit_science.tasks.fit.checks import steps as checks
from cogfit_science.tasks.fit.report import report_text
from cogfit_science.tasks.fit.spec import FitSpec
from cogfit_science.tasks.fitting import batching, fit_tables, lapses, predictions
from cogfit_science.tasks.fitting.attempts import Attempts, Fitted
from cogfit_science.tasks.fitting.scheduling import scheduler
from cogfit_science.tasks.protocol import Inputs, Reach, Step, Tables, Task
from cogfit_science.trials.selection import select_trials
from cogfit_science.trials.tables import from_table
from cogfit_science.trials.variables import Wanted, stored

_FIGURES_OF_DRAWS = {
    "forest": posterior_figures.forest,
    "predictive": posterior_figures.predictive,
    "trace": posterior_figures.trace,
}


def plan(spec: FitSpec, inputs: Inputs) -> tuple[FitSpec, Step]:
    model_spec, method_spec = registry.resolve(spec.model, spec.method)
    model, method = model_spec.build(), METHODS[method_spec.name]
    reserved = {*fit_tables.COLUMNS, *predictions.COLUMNS, *checks.RESERVED, *model.columns}
    variables = resolution.formula_variables(model_spec)
    kinds = dict.fromkeys(spec.checks.by or ()) | {name: use.kind for name, use in variables.items()}
    beside = join.people_beside(inputs.datasets["data"])
    joined = join.join_people(inputs.datasets, spec.people, spec, kinds, beside)
    chosen = select_trials(joined.dataset, model.trials, spec, reserved, variables)
    if len(chosen.keys) > batching.MOST_GROUPS:
        message = f"This makes {len(chosen.keys):,} fits, and a job may have {batching.MOST_GROUPS:,}."
        raise InputError(message, at=("by",) if spec.by else ("columns", "participant"))

    trials = from_table(chosen.trials.select(chosen.roles))
    _require_variation(variables, trials, scheduler(spec).problem_sizes(chosen.sizes, spec.by))
    draws_groups.check(spec.groups or (), int(scored(trials).sum()), is_hierarchical=method.joint)
    each_fit = partial(batching.each_fit, trials, chosen.sizes)
    freed = lapses.with_free_lapse(spec.model, method_spec, chosen.resolved.select, each_fit())
    model_spec, design = resolve_design(freed or model_spec, method_spec, trials, spec.by)
    method_spec = method.resolve(method_spec, design, each_fit(), int((chosen.sizes > 0).sum()))
    runs = model.runs if spec.runs is None else spec.runs
    spec = spec.model_copy(update={**dict(chosen.resolved), "model": model_spec, "method": method_spec, "runs": runs})
    checked = checks.plan(spec, joined.dataset, chosen)
    spec = spec.model_copy(update={"checks": checked.resolved, "people": joined.resolved})
    step = scheduler(spec).plan(design, chosen.keys, checked.trials, chosen.sizes, runs)
    warnings = joined.warnings + chosen.warnings + [lapses.FREED] * bool(freed) + cautions(model_spec, method_spec)
    if spec.preset:
        warnings += PRESETS[spec.preset].cautions(spec.model_dump(mode="json"))
    tables = {"trials": chosen.trials, "excluded": chosen.excluded} | ({"people": beside} if beside else {})
    step = replace(step, reading=chosen.reading, counts=chosen.counts)
    return spec, replace(step, tables=tables, warnings=warnings, carried=step.carried | checked.carried)


def _require_variation(variables: Mapping[str, Wanted], trials: Trials, sizes: Ints) -> None:
    counted = scored(trials)
    same_problem = np.diff(np.arange(len(sizes)).repeat(sizes)[counted]) == 0
    for name, wanted in variables.items():
        values = stored(trials, name)[counted]
        if not (same_problem & (values[1:] != values[:-1])).any():
            advice = "For differences between people, use the method 'bayes', or the task effects."
            raise InputError(f"{quoted(name)} never varies within one fit's trials. {advice}", at=wanted.at)


def resolve_design(model: AnyModel, method: AnyMethod, trials: Trials, by: Sequence[str]) -> tuple[AnyModel, Design]:
    """Resolves the design, and checks that it has its anchors and that its factors can be columns of the tables."""
    if not METHODS[method.name].joint:
        refuse_items(model.parameters)
    model, design = resolution.resolve_design(model, trials)
    if METHODS[method.name].joint:  # Such a method holds nobody at the centre, so the spec must not say that it does.
        settings = {name: setting.model_copy(update={"central": None}) for name, setting in model.parameters.items()}
        model = model.model_copy(update={"parameters": settings})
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
    return scheduler(spec).run(unit, partial(_tabulate, spec))


def _tabulate(spec: FitSpec, unit: Tables, attempts: Sequence[Fitted | str]) -> Tables:
    assert spec.seed is not None
    model, method, keys = spec.model.build(), METHODS[spec.method.name], unit["keys"]
    observed, predicted = np.full((2, len(keys), len(predictions.MEASURES)), np.nan)
    sizes = np.zeros(len(keys), dtype=np.int64)
    for k, (key, trials, attempt) in enumerate(zip(tabular.labels(keys), batching.unpack(unit), attempts, strict=True)):
        sizes[k] = scored(trials).sum()
        if spec.runs:
            observed[k] = predictions.observe(model, trials)
            if isinstance(attempt, Fitted):
                rng = stream(spec.seed, *key, "predictions")
                predicted[k] = attempt.design.predict(attempt.trials, attempt.fit.values[None], spec.runs, rng)
    tables = fit_tables.estimates(method, spec.model.parameters, keys, attempts)
    tables["fits"] = fit_tables.summary(method, keys, sizes, attempts)
    tables |= checks.tabulate(
        keys, attempts, by_likelihood=not isinstance(spec.method, PowellSpec), skip=bool(spec.checks.skip)
    )
    tables |= fit_tables.model_tables(keys, attempts)
    if spec.runs:
        tables["predictions"] = tabular.tabulate(keys, predictions.COLUMNS, np.hstack([observed, predicted]))
    return tables


def combine(spec: FitSpec, results: Sequence[Tables], carried: Tables) -> Step:
    outcome = scheduler(spec).combine(results, carried, partial(_tabulate, spec))
    if isinstance(outcome, Step):
        return replace(outcome, carried=outcome.carried | checks.carried_on(carried))
    model, findings = spec.model.build(), outcome.findings
    tables, misfits = checks.finish(spec, {**outcome.tables, **findings.tables}, carried)
    figures, files = list[str](), dict(findings.files)
    if content := files.get(draws.FILE):
        assert spec.seed is not None
        drawn, converged = finished.population_draws(spec, carried, content), tables["sampler"]["converged"]
        tables |= population_tables.tabulate(drawn, tables["population"], converged=converged[0].as_py())
        files[draws.FILE] = draws_groups.extended(content, spec.groups or (), drawn, stream(spec.seed, "groups"))
        figures += ["bayes_factors"] * bool(len(tables["densities"])) + list(_FIGURES_OF_DRAWS)
    if spec.runs:
        tables["correlations"] = predictions.correlations(tables["predictions"])
        figures += ["performance", "predictions"]
    if len(tables["estimates"].filter((pc.field("status") != "fixed") & pc.field("estimate").is_valid())):
        figures += ["estimates", *(["distributions", "quantiles"] if model.responses else [])]
        figures += model.figures
    figures += ["checks"] * bool(len(tables["checks"]))
    warnings = fit_tables.warnings(tables) + misfits
    return Step(tables, warnings, figures=figures, files=files, alarms=list(findings.alarms))


def warm_up() -> None:
    """Compiles or loads the default fit. Any other model, method or task does so at its first use."""
    (spec, method), rng = registry.resolve(DEFAULTS[0], DEFAULT_METHOD), np.random.default_rng(0)
    model = spec.build()
    trials = model.simulate({parameter.name: parameter.typical for parameter in model.parameters}, 50, rng)
    fitted = Attempts(resolution.resolve_design(spec, trials)[0], method)(trials, rng)
    assert isinstance(fitted, Fitted)
    checks.tabulate(pa.table({"participant": [""]}), [fitted])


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
        "checks": check_figure.checks,
        "distributions": response_figures.distributions,
        "quantiles": response_figures.quantiles,
        **{name: drawing for model in MODELS.values() for name, drawing in model.figures.items()},
        **_FIGURES_OF_DRAWS,
        "bayes_factors": bayes_factor_figure.bayes_factors,
    },
    tables=(
        *("estimates", "coefficients", "fits", *checks.TABLES, "predictions", "correlations", "trials", "excluded"),
        *("population", "population_sds", "population_correlations", "sampler", "pooled", "people"),
        *population_tables.TABLES,
        ITEMS_TABLE,
        "learning",
        *(name for model in MODELS.values() for name in model.table_names),
    ),
)
