"""People's values at each level of a factor, such as the session: Figures 3 and 5 of van der Velde et al. (2021)."""

from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from cogfit_science.reporting.drawing import BLUE, panels
from cogfit_science.trials.variables import natural_order

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_ACROSS, _MOST_PANELS, _MOST_LEVELS, _MANY = 4, 16, 20, 1000


def draw_strips(figure: "Figure", strips: dict[str, tuple[str, list[str], pa.ChunkedArray]]) -> None:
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
