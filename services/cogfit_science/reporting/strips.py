"""People's values at each level of a factor, such as the session: Figures 3 and 5 of van der Velde et al. (2021)."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from cogfit_science.numerics.arrays import Floats
from cogfit_science.reporting.drawing import BLUE, MANY_POINTS, MOST_LEVELS, MOST_PANELS, label_levels, level_room
from cogfit_science.reporting.labels import cell_labels, short, shortened
from cogfit_science.reporting.notes import note, show_first
from cogfit_science.trials.variables import natural_order

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_ACROSS, _WIDTH, _HEIGHT = 4, 2.5, 2.6
LONGEST_LEVEL = 40


class Strips(NamedTuple):
    """One panel, which has a strip of points for each level of a factor."""

    quantity: str
    factor: str
    levels: list[str]
    """The level of each point."""
    values: Floats
    order: Sequence[str] = ()
    """The levels from left to right. By default they are in natural order."""
    series: Sequence[object] = ()
    """For each level of `order`, the line that joins its median to others. By default there is one line."""
    title: str = ""


def draw_strips(figure: Figure, strips: Sequence[Strips]) -> None:
    """A panel with many levels takes several columns, and a row with upright labels is taller."""
    rng, shown = np.random.default_rng(0), show_first(figure, strips, MOST_PANELS, "quantities")
    levels = [_levels(figure, panel) for panel in shown]
    spans = [min(math.ceil(level_room(names).width / _WIDTH), _ACROSS) for names in levels]
    places, row, column = [], 0, 0
    for span in spans:
        row, column = (row + 1, 0) if column + span > _ACROSS else (row, column)
        places.append((row, slice(column, column := column + span)))
    label_heights = np.zeros(row + 1)
    for (row, _), names, span in zip(places, levels, spans, strict=True):
        label_heights[row] = max(label_heights[row], level_room(names, span * _WIDTH, LONGEST_LEVEL).label_height)
    across = max((columns.stop for _, columns in places), default=1)
    figure.set_size_inches(0.6 + _WIDTH * across, 0.5 + (_HEIGHT + label_heights).sum())
    grid, quantities = figure.add_gridspec(len(label_heights), across), shortened([p.quantity for p in shown], 32)
    for panel, names, place, span, quantity in zip(shown, levels, places, spans, quantities, strict=True):
        axes = figure.add_subplot(grid[place])
        _draw_points(axes, panel, names, rng)
        label_levels(axes, names, LONGEST_LEVEL, span * _WIDTH)
        axes.set(xlabel=cell_labels([panel.factor.split(", ")], 26 * span)[0] or "Participants", ylabel=quantity)
        axes.set_title(panel.title, fontsize="medium")
    if missing := sum(int(np.isnan(panel.values).sum()) for panel in shown):
        note(figure, f"Leaves out the values that are missing: {missing:,} of {sum(len(p.values) for p in shown):,}.")


def _levels(figure: Figure, panel: Strips) -> list[str]:
    levels = panel.order or sorted(set(panel.levels), key=lambda level: (natural_order(level), level))
    return show_first(figure, levels, MOST_LEVELS, f"levels of {short(panel.factor)}")


def _draw_points(axes: Axes, panel: Strips, levels: list[str], rng: np.random.Generator) -> None:
    place_of = {level: place for place, level in enumerate(levels)}
    places = np.array([place_of.get(level, -1) for level in panel.levels], dtype=np.int64)
    is_drawn = (places >= 0) & ~np.isnan(panel.values)
    places, values = places[is_drawn], panel.values[is_drawn]
    counts = np.bincount(places, minlength=len(levels))
    jittered, areas = places + rng.uniform(-0.18, 0.18, len(values)), 10 + 120 / counts[places]
    axes.scatter(jittered, values, areas, BLUE, alpha=0.5, linewidths=0, rasterized=len(values) > MANY_POINTS)
    medians = [np.median(values[places == place]) if count else np.nan for place, count in enumerate(counts)]
    breaks = [place for place, pair in enumerate(pairwise(panel.series[: len(levels)]), start=1) if pair[0] != pair[1]]
    line = np.insert(np.array([range(len(levels)), medians], dtype=float), breaks, np.nan, axis=1)
    axes.plot(*line, "o-", color="black", markersize=6 if len(levels) < 10 else 4)
