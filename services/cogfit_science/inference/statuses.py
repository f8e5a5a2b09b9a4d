"""Says, for each quantity of a fit, what set it: the data, the spec, a bound, a prior or nothing."""

from collections.abc import Set
from typing import NamedTuple

from cogfit_science.design.design import Design
from cogfit_science.design.sharing import shared
from cogfit_science.inference.protocol import Status


class Doubts(NamedTuple):
    """The free parameters that the data alone may not have set, by cause."""

    on_bound: Set[str] = frozenset()
    flat: Set[str] = frozenset()
    """The trials fit as well with these at an extreme, or are too few to bear on them."""
    prior_led: Set[str] = frozenset()
    """The prior gives most of the precision of these."""
    pooled: Set[str] = frozenset()
    """The prior of these is the study's distribution, so whatever it adds comes from data too."""

    def joined(self, other: Doubts) -> Doubts:
        return Doubts(*(these | those for these, those in zip(self, other, strict=True)))


def judge(design: Design, doubts: Doubts) -> tuple[list[Status], str | None]:
    """Returns the statuses of the parameters and then the derived quantities, and a note for the fit."""
    statuses, settings = dict[str, Status](), design.settings
    for (name, setting), is_shared in zip(settings.items(), shared(design).tolist(), strict=True):
        if not setting.free:
            statuses[name] = "fixed"
        elif name in doubts.pooled:
            statuses[name] = "at_bound" if name in doubts.on_bound else "pooled"
        elif name in doubts.flat:
            statuses[name] = "prior" if setting.prior and any(setting.prior.coefficients) else "unidentified"
        elif name in doubts.on_bound:
            statuses[name] = "at_bound"
        else:
            statuses[name] = "prior" if name in doubts.prior_led else "shared" if is_shared else "estimated"

    traded = {name for trade_off in design.trade_offs for name in trade_off.parameters + trade_off.carries}
    for quantity in design.derived:
        # What a trade-off leaves unchanged is set by the data, though its parts are not.
        excused = (traded - set(doubts.flat)) | {name for name in quantity.despite if statuses[name] == "prior"}
        parts = {statuses[name] for name in quantity.of if name not in excused}
        inherited: list[Status] = ["unidentified", "prior"]
        inherited += ["at_bound", "estimated", "pooled", "shared", "fixed"] if quantity.is_estimate else []
        statuses[quantity.name] = next((status for status in inherited if status in parts), "derived")
    for name in traded:
        statuses[name] = "unidentified" if statuses[name] == "unidentified" else "prior"

    flat = [name for name in settings if name in doubts.flat]
    note = f"These trials do not determine {', '.join(flat)}." if flat else None
    return [statuses[name] for name in design.names], note
