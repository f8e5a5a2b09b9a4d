"""What must be said again wherever a fit's estimates are used."""

from cogfit_science.models import parameters
from cogfit_science.readers.sheet import Sheet
from cogfit_science.tasks.fit import FitSpec
from cogfit_science.tasks.protocol import Result


def holds_estimates(sheet: Sheet) -> bool:
    return {"parameter", "estimate"} <= set(sheet.dataset.columns)


def on_anchor(parent: Result | None, name: str) -> list[str]:
    """If the parameter means something only against its fit's anchor."""
    if not (parent and parent.spec["task"] == "fit"):
        return []
    fitted = FitSpec.model_validate(parent.spec).model
    model = fitted.build()
    on_ridge = any(name in ridge.parameters + ridge.carries for ridge in model.ridges)
    return parameters.cautions(model, fitted.parameters) if on_ridge else []


def on_prior(sheet: Sheet, name: str) -> list[str]:
    rows = sheet.kept & sheet.equals("parameter", name)
    if "status" in sheet.dataset.columns and (count := (sheet.equals("status", "prior") & rows).sum()):
        return [f"{name} was set more by the prior than by the data in {count:,} of {rows.sum():,} fits."]
    return []
