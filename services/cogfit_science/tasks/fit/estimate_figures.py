"""Each participant's estimates: Figure 5 of van der Velde et al. (2021)."""

from typing import TYPE_CHECKING

import pyarrow.compute as pc

from cogfit_science.models.registry import with_unit
from cogfit_science.reporting.drawing import Lookup, captioned
from cogfit_science.reporting.strips import draw_strips

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@captioned("Each participant's estimates. The black points are medians.")
def estimates(figure: "Figure", table: Lookup) -> None:
    found, strips = table("estimates").filter(pc.field("estimate").is_valid() & (pc.field("status") != "fixed")), {}
    for name in pc.unique(found["parameter"]).to_pylist():
        own = found.filter(pc.field("parameter") == name)
        factors = [
            factor for factor in own.column_names[1 : own.column_names.index("parameter")] if own[factor][0].is_valid
        ]
        labels = [", ".join(row.values()) for row in own.select(factors).to_pylist()] if factors else [""] * len(own)
        strips[with_unit(name)] = ", ".join(factors), labels, own["estimate"]
    draw_strips(figure, strips)
