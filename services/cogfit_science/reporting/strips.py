"""People's values at each level of a factor, such as the session: Figures 3 and 5 of van der Velde et al. (2021)."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from cogfit_science.numerics.arrays import Floats
from cogfit_science.reporting.drawing import BLUE, MANY_POINTS, label_levels, panels
from cogfit_science.trials.variables import natural_order

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_ACROSS, _MOST_PANELS, _MOST_LEVELS = 4, 16, 20


class Strips(NamedTuple):
    """One panel, which has a strip of points for each level of a factor."""

    quantity: str
    factor: str
    levels: list[str]
    """The level of each point."""
    values: Floats


def draw_strips(figure: Figure, strips: Sequence[Strips]) -> None:
    rng, shown = np.random.default_rng(0), strips[:_MOST_PANELS]
    for axes, panel in zip(panels(figure, len(shown), _ACROSS, 2.5, 2.6), shown, strict=True):
        levels = sorted(set(panel.levels), key=natural_order)[:_MOST_LEVELS]
        by_level = [panel.values[np.array(panel.levels) == level] for level in levels]
        for place, values in enumerate(by_level):
            jittered, area = place + rng.uniform(-0.18, 0.18, len(values)), 10 + 120 / len(values)
            rasterized = len(panel.values) > MANY_POINTS
            axes.scatter(jittered, values, area, BLUE, alpha=0.5, linewidths=0, rasterized=rasterized)
        axes.plot(list(map(np.median, by_level)), "o-", color="black")
        label_levels(axes, levels, longest=20)
        axes.set(xlabel=panel.factor[:40] or "Participants", ylabel=panel.quantity[:40])
