"""People's values at each level of a factor, such as the session: Figures 3 and 5 of van der Velde et al. (2021)."""

from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cogfit_science.figures import BLUE, Lookup
from cogfit_science.readers.variables import natural_order

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_ACROSS, _MOST_PANELS, _MOST_LEVELS, _MANY = 4, 16, 20, 1000


def _panels(figure: "Figure", panels: dict[str, tuple[str, list[str], pa.ChunkedArray]]) -> None:
    """Each panel has a factor, and a level and a value for every point. The large points are medians."""
    panels = dict(list(panels.items())[:_MOST_PANELS])
    across, rng = min(len(panels), _ACROSS), np.random.default_rng(0)
    down = -(-len(panels) // across)
    figure.set_size_inches(1 + 2.6 * across, 0.4 + 2.7 * down)
    for place, (name, (factor, labels, column)) in enumerate(panels.items(), start=1):
        axes, levels = figure.add_subplot(down, across, place), sorted(set(labels), key=natural_order)[:_MOST_LEVELS]
        groups = [column.to_numpy()[np.array(labels) == level] for level in levels]
        for x, values in enumerate(groups):
            jitter = rng.uniform(-0.18, 0.18, len(values))
            axes.scatter(x + jitter, values, 10, BLUE, alpha=0.4, linewidths=0, rasterized=len(labels) > _MANY)
        axes.plot(list(map(np.median, groups)), "o-", color="black")
        axes.set_xticks(range(len(levels)), [level[:20] for level in levels], rotation=90 * (len("".join(levels)) > 24))
        axes.set(xlabel=factor[:40], ylabel=name[:40], xlim=(-0.5, len(levels) - 0.5))


def means(figure: "Figure", table: Lookup) -> None:
    found, panels = table("means"), {}
    for name in pc.unique(found["outcome"]).to_pylist():
        own, is_skewed = found.filter(pc.field("outcome") == name), table.spec["family"][name] == "gamma"
        panels[f"Median {name}" if is_skewed else name] = (
            found["factor"][0].as_py(),
            own["level"].to_pylist(),
            own["median" if is_skewed else "mean"],
        )
    _panels(figure, panels)


def estimates(figure: "Figure", table: Lookup) -> None:
    found, panels = table("estimates").filter(pc.field("estimate").is_valid() & (pc.field("status") != "fixed")), {}
    for name in pc.unique(found["parameter"]).to_pylist():
        own = found.filter(pc.field("parameter") == name)
        factors = [
            factor for factor in own.column_names[1 : own.column_names.index("parameter")] if own[factor][0].is_valid
        ]
        labels = [", ".join(row.values()) for row in own.select(factors).to_pylist()] if factors else [""] * len(own)
        panels[name] = ", ".join(factors), labels, own["estimate"]
    _panels(figure, panels)
