"""What must be said again wherever a fit's estimates are used."""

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
