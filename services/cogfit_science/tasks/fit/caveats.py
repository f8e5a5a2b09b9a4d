"""What must be said again wherever a fit's estimates are used."""

from collections.abc import Collection

from cogfit_science.design.model import ACCUMULATOR, MATCH
from cogfit_science.design.settings import anchor_cautions
from cogfit_science.tasks.fit.spec import FitSpec
from cogfit_science.tasks.protocol import Result
from cogfit_science.trials.sheet import Sheet


def holds_estimates(sheet: Sheet) -> bool:
    return {"parameter", "estimate"} <= set(sheet.dataset.columns)


def on_anchor(parent: Result | None, name: str) -> list[str]:
    """Warns if the parameter means something only against its fit's anchor."""
    if not (parent and parent.spec["task"] == "fit"):
        return []
    fitted = FitSpec.model_validate(parent.spec).model
    model = fitted.build()
    is_traded_off = any(name in trade_off.parameters + trade_off.carries for trade_off in model.trade_offs)
    return anchor_cautions(model, fitted.parameters) if is_traded_off else []


def on_prior(sheet: Sheet, name: str) -> list[str]:
    """Warns if any of the parameter's estimates has the status `prior`."""
    rows = sheet.kept & sheet.equals("parameter", name)
    if "status" in sheet.dataset.columns and (count := (sheet.equals("status", "prior") & rows).sum()):
        return [f"{name} was set more by the prior than by the data in {count:,} of {rows.sum():,} fits."]
    return []


def on_cells(sheet: Sheet, name: str, variables: Collection[str]) -> list[str]:
    """Warns if the parameter has a row for each level of a factor that is not among an analysis's `variables`."""
    columns, rows = sheet.dataset.columns, sheet.kept & sheet.equals("parameter", name)
    factors = [column for column in columns[1 : columns.index("estimate")] if column not in variables]
    pooled = [
        column
        for column in factors
        if column in ("term", MATCH, ACCUMULATOR) and len(sheet.labels(column).among(rows)) > 1
    ]
    advice = "Add it to the formula, or pick a level with select.where."
    return [f"{name} has a value for each {column}, and these are pooled. {advice}" for column in pooled]
