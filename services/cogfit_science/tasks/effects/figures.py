"""Each participant's mean at each level: Figure 3 of van der Velde et al. (2021)."""

from typing import TYPE_CHECKING

import pyarrow.compute as pc

from cogfit_science.models.registry import with_unit
from cogfit_science.reporting.drawing import Lookup, captioned
from cogfit_science.reporting.strips import draw_strips

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@captioned("Each participant's value at each level. The black points are medians.")
def means(figure: "Figure", table: Lookup) -> None:
    found, strips = table("means"), {}
    for name in pc.unique(found["outcome"]).to_pylist():
        own, is_skewed = found.filter(pc.field("outcome") == name), table.spec["family"][name] == "gamma"
        label = {"rt": "RT (s)", "correct": "accuracy"}.get(name) or with_unit(name)
        strips[f"Median {label}" if is_skewed else label] = (
            found["factor"][0].as_py(),
            own["level"].to_pylist(),
            own["median" if is_skewed else "mean"],
        )
    draw_strips(figure, strips)
