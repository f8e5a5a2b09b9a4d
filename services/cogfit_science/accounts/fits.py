"""The accounts of `fit`, `simulate` and `recover`."""

from collections import Counter
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from cogfit_science.accounts import phrases
from cogfit_science.accounts.phrases import counted, joined
from cogfit_science.drawing import Lookup
from cogfit_science.methods import METHODS
from cogfit_science.readers.variables import natural_order
from cogfit_science.report import Account

_DOUBTS = {"prior": "set by the prior", "at_bound": "at a bound", "unidentified": "not determined"}


def fit(spec: Any, table: Lookup) -> Account:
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
    methods = f"We fitted {data}{apart}.{phrases.exclusions(table('excluded'))} {phrases.model(spec.model)}"
    if spec.select.renormalize:
        methods += " The likelihood was renormalised to the window of RTs that was kept."
    if spec.columns.get("deadline") or spec.deadline:
        methods += " Trials without a response by the deadline counted through the survivor function."
    return Account(result, tables, f"{methods} {METHODS[spec.method.name].describe(spec.method)}")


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


def _people(spec: Any) -> str:
    if not isinstance(spec.values, dict):
        return "Each simulated participant's parameters came from a table."
    return (
        f"Participants were simulated with {joined(f'{k} {phrases.distribution(v)}' for k, v in spec.values.items())}."
    )


def simulate(spec: Any, table: Lookup) -> Account:
    values, trials, model = table("values"), table("trials"), spec.model.build()
    result = (
        f"{counted(len(values), 'participant')} were simulated with {model.name}, in {counted(len(trials), 'row')}. "
    )
    if trials["rt"].null_count < len(trials):
        accuracy, rt = pc.mean(trials["correct"]).as_py(), phrases.spread(trials["rt"])["median"]
        result += f"{accuracy:.0%} of the trials were correct, and the median RT was {rt:.2f} s."
    tables = {"The values across participants.": phrases.by_column(values), "Each participant's values": values}
    return Account(result, tables, f"{phrases.model(spec.model, priors=False)} {_people(spec)}")


def recover(spec: Any, table: Lookup) -> Account:
    recovery, fits = table("recovery"), table("fits")
    sizes, people = sorted(pc.unique(fits["trials"]).to_pylist()), len(pc.unique(fits["participant"]))
    result = f"{counted(people, 'participant')} were simulated with {spec.model.name}, and fitted."
    if scored := [row for row in recovery.to_pylist() if row["trials"] == sizes[-1] and row["r"] is not None]:
        worst, best = (pick(scored, key=lambda row: row["r"]) for pick in (min, max))
        result += f" With {sizes[-1]:,} trials, the correlation of estimate and truth ran from {worst['r']:.2f}"
        result += f" ({worst['parameter']}) to {best['r']:.2f} ({best['parameter']})."
    caption = (
        "Mean absolute error (mae), that of guessing from the prior, bias, correlation and the intervals' coverage."
    )
    methods = (
        f"{_people(spec)} Each of {people:,} was fitted with {joined(f'{size:,}' for size in sizes[:20])} trials. "
    )
    methods += f"{phrases.model(spec.model)} {METHODS[spec.method.name].describe(spec.method)}"
    return Account(result, {caption: recovery, "Each estimate beside its truth": table("recovered")}, methods)
