"""Says, for each quantity of a fit, what set it: the data, the spec, a bound, a prior or nothing."""

from typing import NamedTuple

from cogfit_science.design.design import Design
from cogfit_science.inference.protocol import Status


class Evidence(NamedTuple):
    """Sets of free parameters."""

    on_bound: set[str]
    flat: set[str]
    """The trials fit as well with these at an extreme, or are too few to bear on them."""
    prior_led: set[str]
    """The prior gives most of their precision."""


def judge(design: Design, evidence: Evidence) -> tuple[list[Status], str | None]:
    """The statuses of the parameters and then the derived quantities, and a note for the fit."""
    found, settings = dict[str, Status](), design.settings
    for name, setting in settings.items():
        if not setting.free:
            found[name] = "fixed"
        elif name in evidence.flat:
            found[name] = "prior" if setting.prior and any(setting.prior.coefficients) else "unidentified"
        elif name in evidence.on_bound:
            found[name] = "at_bound"
        else:
            found[name] = "prior" if name in evidence.prior_led else "estimated"

    on_ridge = {name for ridge in design.trade_offs for name in ridge.parameters + ridge.carries}
    for quantity in design.derived:
        # What a ridge leaves unchanged is set by the data, though its parts are not.
        parts = {found[name] for name in quantity.of if name not in on_ridge or name in evidence.flat}
        inherited: list[Status] = ["unidentified", "prior"]
        inherited += ["at_bound", "estimated", "fixed"] if quantity.is_estimate else []
        found[quantity.name] = next((status for status in inherited if status in parts), "derived")
    for name in on_ridge:
        found[name] = "unidentified" if found[name] == "unidentified" else "prior"

    flat = [name for name in settings if name in evidence.flat]
    statuses = [found[name] for name in design.names]
    return statuses, f"These trials do not determine {', '.join(flat)}." if flat else None
