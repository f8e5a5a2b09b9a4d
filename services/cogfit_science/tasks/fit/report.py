"""What the report of a `fit` job says."""

from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from cogfit_science.design.settings import item_variables
from cogfit_science.inference.protocol import ITEMS_TABLE
from cogfit_science.inference.registry import METHODS
from cogfit_science.reporting import left_out, phrases
from cogfit_science.reporting.columns import described
from cogfit_science.reporting.drawing import Lookup
from cogfit_science.reporting.page import ReportText
from cogfit_science.reporting.phrases import counted, joined, listing, paragraphs
from cogfit_science.reporting.sheets import MOST_ROWS
from cogfit_science.tasks.fit import bayes_factor_text, findings
from cogfit_science.tasks.fit.spec import FitSpec
from cogfit_science.tasks.fitting.glossary import DOUBTS, glossary
from cogfit_science.tasks.fitting.model_text import describe_model
from cogfit_science.trials import limits
from cogfit_science.trials.variables import natural_order

_WARNED = {
    DOUBTS: "estimates",
    "^The model leaves out": "omitted",
    "has not converged|diverged": "sampler",
}
_MOST_EFFECTS = 4
_LINKED = "on the scale on which terms add up: the log for a positive parameter, and the logit for a share"
_CRITERIA = (
    "The log-likelihood, where higher is better, and two criteria, where lower is. Set fits against each other with "
    "the task compare, since these may rest on different trials under another formula"
)
_MEANINGS = {
    "coefficients": {"estimate": f"The term, {_LINKED}"},
    "fits": {
        "rmse": "The root mean squared difference between observed and simulated behaviour",
        **dict.fromkeys(("loglik", "aic", "bic"), _CRITERIA),
    },
    "pooled": {"centre": "The typical participant's value", "sd": "How much people differ, on the scale named"},
    "goodness": {
        "ks": "The largest gap between the observed and predicted distributions, as a share of the responses",
        "p": "The chance of so poor a fit if the model is right",
        **dict.fromkeys(("observed_accuracy", "predicted_accuracy"), "The share of responses that are correct"),
        **dict.fromkeys(("observed_median", "predicted_median"), "The median RT, in seconds"),
    },
    "checks": {
        "quantile": "Which RT is compared: 0.5 is the median, and 0.9 is slower than 90% of such responses",
        "n": "How many trials or responses there are",
        **dict.fromkeys(("observed", "predicted"), "A share of the trials, or an RT in seconds"),
        **dict.fromkeys(("lower", "upper"), "The range that would hold 95% of observed values if the fits were right"),
        "p": "The chance of so large a difference if the fits are right, for this row alone",
    },
    "omitted": {
        "explained": "The column's share of the variance that the model leaves",
        "p": "The chance of so large a share if the column does not matter, corrected for all that were tried",
        **dict.fromkeys(("parameter", "formula"), "What to try"),
    },
    "population": {
        "estimate": "The population's mean, on the scale named",
        "natural": "The same on the parameter's own scale, if the term is a value and not a change",
    },
    "population_sds": {"estimate": f"How much people differ in the term, {_LINKED}"},
    "sampler": {
        "draws": "How many draws the chain kept",
        "divergences": "In how many of them it was stuck",
        "mean_steps": "The steps that a draw took",
        "step_size": "The length of the population's steps",
    },
}


class _Findings(NamedTuple):
    opening: str
    finding: str
    tables: dict[str, pa.Table]


def report_text(spec: FitSpec, table: Lookup) -> ReportText:
    fits = table("fits")
    fitted = fits.filter(fits["fitted"])
    data = f"{counted(pc.sum(fitted['n_trials']).as_py() or 0, 'trial')} of "
    data += counted(len(pc.unique(fitted["participant"])), "participant")
    data += f", separately for each {joined(spec.by)}" if spec.by else ""
    if len(fitted):
        of_method = _of_population if METHODS[spec.method.name].joint else _of_people
        opening, finding, tables = of_method(spec, table, data)
        tables |= _details(spec, table)
    else:
        opening, finding = f"Nobody could be fitted with {spec.model.name}, so there are no estimates.", ""
        tables = {"Why each fit could not be made": _shown(table, "fits")}
    methods = _methods(spec, table, data)
    if any("bayes_factor" in each.column_names and each["bayes_factor"].drop_null() for each in tables.values()):
        methods += f" {bayes_factor_text.methods()}"
    parameters = glossary(spec.model) if len(fitted) else {}
    return ReportText(paragraphs(f"{opening} {_left_out(spec, table)}", finding), tables, methods, parameters, _WARNED)


def _of_people(spec: FitSpec, table: Lookup, data: str) -> _Findings:
    model, fits = spec.model.build(), table("fits")
    summary, made = findings.summary(table("estimates"), model), pc.sum(fits["fitted"]).as_py()
    opening = f"{model.name} was fitted to {data}."
    if unconverged := made - pc.sum(fits["converged"]).as_py():
        opening += f" {unconverged:,} of {counted(made, 'fit')} did not converge."
    is_one = len(pc.unique(fits["participant"].filter(fits["fitted"]))) == 1
    lines = findings.values_in_words(summary, model, table("estimates"))
    values = listing(f"The {'estimates' if is_one else 'medians across participants'} are:", lines)
    tables, changes = {"The estimates across participants": summary}, ""
    if any(setting.varies for setting in spec.model.parameters.values()):
        effects = findings.effects(table("coefficients"), model, spec.model.parameters)
        tables["The effects across participants"] = effects
        lead = "The effects are:" if is_one else "The median effects, which the task “effects” can test, are:"
        changes = listing(lead, findings.effects_in_words(effects, model), _MOST_EFFECTS)
    return _Findings(opening, paragraphs(changes, values), tables)


def _of_population(spec: FitSpec, table: Lookup, data: str) -> _Findings:
    model, population = spec.model.build(), table("population")
    opening = f"{model.name} was fitted hierarchically to {data}."
    if table("sampler")["converged"][0].as_py():
        opening += " The chains converged."
    else:
        opening = f"The chains did not converge, so do not rely on these numbers. {opening}"
    if "bayes_factor" in population.column_names:
        values = table("population_cells")
        summary = findings.population_summary(values, model)
    else:  # A job from before there were Bayes factors has no cells either.
        values = table("estimates")
        summary = findings.summary(values, model)
    effects = findings.population_effects(population, model, spec.model.parameters)
    finding = paragraphs(
        listing("The effects in the population are:", findings.effects_in_words(effects, model), _MOST_EFFECTS),
        listing("The median participant has:", findings.values_in_words(summary, model, values)),
    )
    tables = {
        "The median participant's values": summary,
        "The effects in the population": effects,
        "The population's means, as the sampler has them": _shown(table, "population"),
        "How much people differ": _shown(table, "population_sds"),
        "The chains": _shown(table, "sampler"),
    }
    return _Findings(opening, finding, tables)


def _details(spec: FitSpec, table: Lookup) -> dict[str, pa.Table]:
    names, settings = {"estimates": "Each participant's estimates"}, spec.model.parameters.values()
    if any(setting.varies for setting in settings):
        names["coefficients"] = "Each participant's terms"
    if any(setting.pooled for setting in settings) and not METHODS[spec.method.name].joint:
        names["pooled"] = "The study's distribution of each pooled parameter"
    if item_variables(spec.model.parameters):
        names[ITEMS_TABLE] = "Each item's effect, on its formula's scale"
    names["fits"] = "Each fit"
    is_checked = spec.checks.by is not None  # A job from before there were checks keeps its report.
    if is_checked or (spec.model.build().responses and not spec.checks.skip):
        names["goodness"] = "Goodness of fit"
    if is_checked:
        names["checks"] = "Observed and predicted accuracy and RTs"
        names["omitted"] = "Columns that the model leaves out, but that predict its residuals"
    tables = {}
    for name, caption in names.items():
        rows = _shown(table, name)
        if len(rows) > MOST_ROWS and (ordered := _worst_first(name, rows)) is not None:
            rows, caption = ordered, f"{caption}, the most doubtful first"
        tables[caption] = rows
    return tables


def _shown(table: Lookup, name: str) -> pa.Table:
    return described(table(name), _MEANINGS.get(name), source=name)


def _worst_first(name: str, rows: pa.Table) -> pa.Table | None:
    """Keeps in sight the rows that a warning is about, in a table that the page will cut short."""
    if name == "estimates":
        return findings.doubted_first(rows)
    keys = {"fits": ["fitted", "converged"], "goodness": ["p"]}.get(name, [])
    return rows.sort_by([(key, "ascending") for key in keys]) if keys and keys[0] in rows.column_names else None


def _left_out(spec: FitSpec, table: Lookup) -> str:
    fits, excluded, labels = table("fits"), table("excluded"), ["participant", *spec.by]
    made, failed = fits.filter(fits["fitted"]), fits.filter(pc.invert(fits["fitted"]))
    present = set(made["participant"].to_pylist())
    reasons = {row["participant"]: row["message"] for row in failed.to_pylist() if row["participant"] not in present}
    sentences = [left_out.people_in_words(left_out.absent(excluded, present) | reasons)]
    if spec.by:
        keys, lost = (
            {key for part in parts for key in zip(*(part[name].to_pylist() for name in labels), strict=True)}
            for parts in ([made], [failed, excluded])
        )
        if partly := {key[0] for key in lost - keys if key[0] in present and all(key)}:
            who = phrases.some([f"“{name}”" for name in sorted(partly, key=natural_order)], 5)
            sentences.append(f"Not every {joined(spec.by)} has a fit for {who}.")
    return " ".join([*sentences, left_out.rows_in_words(excluded)])


def _methods(spec: FitSpec, table: Lookup, data: str) -> str:
    methods = f"We fitted {data}.{phrases.exclusions(table('excluded'))} {describe_model(spec.model)}"
    if "sets_cut" in table("trials").column_names:
        methods += f" {limits.METHODS_TEXT}"
    elif spec.select.renormalize:
        methods += " The likelihood was renormalised to the window of RTs that was kept."
    if spec.columns.get("deadline") or spec.deadline:
        methods += " Trials without a response by the deadline counted through the survivor function."
    return f"{methods} {METHODS[spec.method.name].describe(spec.method)}"
