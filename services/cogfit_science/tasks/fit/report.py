"""What the report of a `fit` job says."""

from collections import Counter, defaultdict

import pyarrow as pa
import pyarrow.compute as pc

from cogfit_science.inference.registry import METHODS
from cogfit_science.reporting import phrases
from cogfit_science.reporting.drawing import Lookup
from cogfit_science.reporting.page import ReportText
from cogfit_science.reporting.phrases import counted, joined
from cogfit_science.tasks.fit import bayes_factor_text
from cogfit_science.tasks.fit.finished import factor_columns
from cogfit_science.tasks.fit.spec import FitSpec
from cogfit_science.tasks.fitting.model_text import describe_model
from cogfit_science.trials import limits
from cogfit_science.trials.variables import natural_order

_MOST_NAMED = 8
_DOUBTS = {
    "prior": "set by the prior",
    "at_bound": "at a bound",
    "unidentified": "not determined",
    "trade_off": "trading off",
    "unconverged": "not converged",
}


def report_text(spec: FitSpec, table: Lookup) -> ReportText:
    fits, estimates, model = table("fits"), table("estimates"), spec.model.build()
    fitted = fits.filter(fits["fitted"])
    data = f"{counted(pc.sum(fitted['n_trials']).as_py() or 0, 'trial')} of "
    data += counted(len(pc.unique(fitted["participant"])), "participant")
    apart = f", separately for each {joined(spec.by)}" if spec.by else ""
    result = f"{model.name} was fitted to {data}{apart}. "
    result += f"{pc.sum(fits['converged']).as_py():,} of {counted(len(fits), 'fit')} converged."
    meanings = {p.name: p.meaning for p in model.parameters} | {d.name: d.meaning for d in model.derived}
    tables = {
        "The estimates across participants.": _summary(estimates, meanings),
        "Each participant's estimates": estimates,
    }
    if any(setting.pooled for setting in spec.model.parameters.values()) and not METHODS[spec.method.name].joint:
        tables["The study's distribution of each pooled parameter"] = table("pooled")
    tables["Each fit"] = fits
    is_checked = spec.checks.by is not None  # A job from before there were checks keeps its report.
    if is_checked or (model.responses and not spec.checks.skip):
        tables["Goodness of fit"] = table("goodness")
    if is_checked:
        tables["Observed and predicted accuracy and RTs"] = table("checks")
        if len(omitted := table("omitted")):
            tables["Columns that the model leaves out, but that predict its residuals"] = omitted
    if METHODS[spec.method.name].joint:
        result = f"{model.name} was fitted hierarchically to {data}. "
        result = (
            result + "The chains converged."
            if table("sampler")["converged"][0].as_py()
            else f"The chains did not converge, so do not rely on these numbers. {result}"
        )
        caption = "The population's means, each on its scale. A level's natural value is that of the typical person."
        tables = {
            caption: table("population"),
            **_cells(table),
            "The population's SDs": table("population_sds"),
            **tables,
            "The chains": table("sampler"),
        }
    methods = f"We fitted {data}{apart}.{phrases.exclusions(table('excluded'))} {describe_model(spec.model)}"
    if "sets_cut" in table("trials").column_names:
        methods += f" {limits.METHODS_TEXT}"
    elif spec.select.renormalize:
        methods += " The likelihood was renormalised to the window of RTs that was kept."
    if spec.columns.get("deadline") or spec.deadline:
        methods += " Trials without a response by the deadline counted through the survivor function."
    methods += f" {METHODS[spec.method.name].describe(spec.method)}"
    if METHODS[spec.method.name].joint and (effects := _on_effects(table)):
        result, methods = f"{result.strip()} {effects}", f"{methods} {bayes_factor_text.methods()}"
    return ReportText(result, tables, methods)


def _cells(table: Lookup) -> dict[str, pa.Table]:
    """A job from before there were Bayes factors has no cells either."""
    if "bayes_factor" not in table("population").column_names:
        return {}
    return {"The median participant's value in each cell, on its natural scale": table("population_cells")}


def _on_effects(table: Lookup) -> str:
    """Sorts the effects by which way their Bayes factors point."""
    by_side = defaultdict[str, list[str]](list)
    for name, row in bayes_factor_text.by_name(table).items():
        if (factor := row.get("bayes_factor")) is not None:
            by_side[bayes_factor_text.meaning(factor)].append(f"{name} ({bayes_factor_text.number(factor)})")
    return " ".join(
        f"The Bayes factor {side} for {joined(names) if len(names) <= _MOST_NAMED else counted(len(names), 'term')}."
        for side, names in by_side.items()
    )


def _summary(estimates: pa.Table, meanings: dict[str, str]) -> pa.Table:
    """Gives each free or derived quantity, in each of its cells, a row with its quartiles across participants."""
    labels, order, rows = ["parameter", *factor_columns(estimates)], list(meanings), []
    free = estimates.filter(pc.field("status") != "fixed")
    cells = free.group_by(labels, use_threads=False).aggregate([("estimate", "list"), ("status", "list")]).to_pylist()
    cells.sort(key=lambda cell: (order.index(cell["parameter"]), [natural_order(cell[name] or "") for name in labels]))
    for cell in cells:
        statuses = Counter(cell["status_list"])
        doubts = ", ".join(f"{statuses[status]:,} {words}" for status, words in _DOUBTS.items() if statuses[status])
        numbers = phrases.spread(pa.chunked_array([cell["estimate_list"]], pa.float64()))
        notes = {"doubts": doubts, "meaning": meanings[cell["parameter"]]}
        rows.append({name: cell[name] for name in labels} | numbers | notes)
    return pa.Table.from_pylist(rows)
