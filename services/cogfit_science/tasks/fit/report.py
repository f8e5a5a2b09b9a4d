"""What the report of a `fit` job says."""

from collections import Counter
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from cogfit_science.inference.registry import METHODS
from cogfit_science.reporting import phrases
from cogfit_science.reporting.drawing import Lookup
from cogfit_science.reporting.page import ReportText
from cogfit_science.reporting.phrases import counted, joined
from cogfit_science.tasks.fitting.model_text import describe_model
from cogfit_science.trials.variables import natural_order

_DOUBTS = {"prior": "set by the prior", "at_bound": "at a bound", "unidentified": "not determined"}


def report_text(spec: Any, table: Lookup) -> ReportText:
    fits, estimates, model = table("fits"), table("estimates"), spec.model.build()
    fitted = fits.filter(fits["fitted"])
    data = f"{counted(pc.sum(fitted['n_trials']).as_py() or 0, 'trial')} of "
    data += counted(len(pc.unique(fitted["participant"])), "participant")
    apart = f", separately for each {joined(spec.by)}" if spec.by else ""
    result = f"{model.name} was fitted to {data}{apart}. "
    result += f"{pc.sum(fits['converged']).as_py():,} of {counted(len(fits), 'fit')} converged."
    meanings = {quantity.name: quantity.meaning for quantity in (*model.parameters, *model.derived)}
    tables = {
        "The estimates across participants.": _summary(estimates, meanings),
        "Each participant's estimates": estimates,
    }
    tables |= {"Each fit": fits} | ({"Goodness of fit": table("goodness")} if model.distribution else {})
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
            "The population's SDs": table("population_sds"),
            **tables,
            "The chains": table("sampler"),
        }
    methods = f"We fitted {data}{apart}.{phrases.exclusions(table('excluded'))} {describe_model(spec.model)}"
    if spec.select.renormalize:
        methods += " The likelihood was renormalised to the window of RTs that was kept."
    if spec.columns.get("deadline") or spec.deadline:
        methods += " Trials without a response by the deadline counted through the survivor function."
    return ReportText(result, tables, f"{methods} {METHODS[spec.method.name].describe(spec.method)}")


def _summary(estimates: pa.Table, meanings: dict[str, str]) -> pa.Table:
    labels, rows = ["parameter", *estimates.column_names[1 : estimates.column_names.index("parameter")]], list[Any]()
    free = estimates.filter(pc.field("status") != "fixed")
    cells = free.group_by(labels, use_threads=False).aggregate([("estimate", "list"), ("status", "list")])
    for cell in cells.to_pylist():
        statuses = Counter(cell.pop("status_list"))
        doubts = ", ".join(f"{statuses[status]:,} {words}" for status, words in _DOUBTS.items() if statuses[status])
        numbers = phrases.spread(pa.chunked_array([cell.pop("estimate_list")], pa.float64()))
        rows.append(
            {name: cell[name] for name in labels} | numbers | {"doubts": doubts, "meaning": meanings[cell["parameter"]]}
        )
    order = list(meanings)
    rows.sort(key=lambda row: (order.index(row["parameter"]), [natural_order(row[name] or "") for name in labels]))
    return pa.Table.from_pylist(rows)
