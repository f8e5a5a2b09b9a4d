"""Each participant's estimates: Figure 5 of van der Velde et al. (2021)."""

from typing import TYPE_CHECKING

import pyarrow.compute as pc

from cogfit_science.models.registry import with_unit
from cogfit_science.reporting.drawing import Lookup, captioned
from cogfit_science.reporting.strips import Strips, draw_strips
from cogfit_science.tasks.fit.finished import factor_columns

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@captioned("Each participant's estimates. The black points are medians.")
def estimates(figure: Figure, table: Lookup) -> None:
    free, strips = table("estimates").filter(pc.field("estimate").is_valid() & (pc.field("status") != "fixed")), []
    for name in pc.unique(free["parameter"]).to_pylist():
        rows = free.filter(pc.field("parameter") == name)
        factors = [factor for factor in factor_columns(rows) if rows[factor][0].is_valid]
        levels = [", ".join(row.values()) for row in rows.select(factors).to_pylist()] if factors else [""] * len(rows)
        strips.append(Strips(with_unit(name), ", ".join(factors), levels, rows["estimate"].to_numpy()))
    draw_strips(figure, strips)
