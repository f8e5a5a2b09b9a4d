"""Each participant's mean at each level: Figure 3 of van der Velde et al. (2021)."""

from typing import TYPE_CHECKING

import pyarrow.compute as pc

from cogfit_science.models.registry import with_unit
from cogfit_science.reporting.drawing import Lookup, captioned
from cogfit_science.reporting.strips import Strips, draw_strips
from cogfit_science.tasks.effects.spec import EffectsSpec

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@captioned("Each participant's value at each level. The black points are medians.")
def means(figure: Figure, table: Lookup) -> None:
    families, all_means, strips = EffectsSpec.model_validate(table.spec).family, table("means"), []
    assert isinstance(families, dict)
    for name in pc.unique(all_means["outcome"]).to_pylist():
        rows, is_skewed = all_means.filter(pc.field("outcome") == name), families[name] == "gamma"
        label = {"rt": "RT (s)", "correct": "accuracy"}.get(name) or with_unit(name)
        strips.append(
            Strips(
                quantity=f"Median {label}" if is_skewed else label,
                factor=rows["factor"][0].as_py(),
                levels=rows["level"].to_pylist(),
                values=rows["median" if is_skewed else "mean"].to_numpy(),
            )
        )
    draw_strips(figure, strips)
