"""People's values at each level of a factor, such as the session: Figures 3 and 5 of van der Velde et al. (2021)."""

from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cogfit_science.drawing import BLUE, Lookup, captioned, panels
from cogfit_science.models import with_unit
from cogfit_science.readers.variables import natural_order

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_ACROSS, _MOST_PANELS, _MOST_LEVELS, _MANY = 4, 16, 20, 1000


def _strips(figure: "Figure", strips: dict[str, tuple[str, list[str], pa.ChunkedArray]]) -> None:
    """Each panel has a factor, and a level and a value for every point."""
    rng, each = np.random.default_rng(0), panels(figure, min(len(strips), _MOST_PANELS), _ACROSS, 2.5, 2.6)
    for axes, (name, (factor, labels, column)) in zip(each, strips.items(), strict=False):
        levels = sorted(set(labels), key=natural_order)[:_MOST_LEVELS]
        groups = [column.to_numpy()[np.array(labels) == level] for level in levels]
        for x, values in enumerate(groups):
            jitter = rng.uniform(-0.18, 0.18, len(values))
            axes.scatter(
                x + jitter,
                values,
                10 + 120 / len(values),
                BLUE,
                alpha=0.5,
                linewidths=0,
                rasterized=len(labels) > _MANY,
            )
        axes.plot(list(map(np.median, groups)), "o-", color="black")
        axes.set_xticks(range(len(levels)), [level[:20] for level in levels], rotation=90 * (len("".join(levels)) > 24))
        axes.set(xlabel=factor[:40] or "Participants", ylabel=name[:40], xlim=(-0.5, len(levels) - 0.5))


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
    _strips(figure, strips)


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
    _strips(figure, strips)
