"""Many panels of one size, placed by arithmetic. Matplotlib's own layout would take several times as long."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from cogfit_science.reporting.fonts import inches

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

TITLE_LETTERS = 30
"""A line of this many letters fits over a panel. Wider titles move the panels apart."""

_LINE, _GAP = 0.17, 0.2
"""The inches that a line of text takes, and those between panels."""
_POINTS, _LONG_NUMBER = 9, "-00.025"


def grid(
    figure: Figure,
    titles: Sequence[str],
    across: int,
    size: tuple[float, float],
    labels: tuple[str, str],
    y_names: Sequence[str] = (),
    is_labelled: tuple[bool, bool] = (False, False),
) -> list[Axes]:
    """Makes a panel for each title, in rows of at most `across`.

    `size` is the width and height of a panel's plot, in inches, and `labels` are those of the x and y axes that all
    the panels share. Room is left for any `y_names` in place of numbers, and for a label on each axis that
    `is_labelled`.
    """
    across = max(min(across, len(titles)), 1)
    down, edge = max(-(-len(titles) // across), 1), _LINE + 0.1
    left = inches(y_names or [_LONG_NUMBER], _POINTS) + 0.1 + _LINE * is_labelled[1]
    below = 0.3 + _LINE * is_labelled[0]
    above = 0.12 + _LINE * max((title.count("\n") + 1 for title in titles), default=0)
    left = max(left, inches(titles, _POINTS) - size[0])
    step_x, step_y = left + size[0] + _GAP, below + size[1] + above
    whole_x, whole_y = max(edge + across * step_x + _GAP, inches(labels[:1], 10) + _GAP), edge + down * step_y
    figure.set_layout_engine(None)
    figure.set_size_inches(whole_x, whole_y)
    figure.supxlabel(labels[0], y=0.08 / whole_y, fontsize="medium")
    figure.supylabel(labels[1], x=0.08 / whole_x, fontsize="medium")
    panels = []
    for place, title in enumerate(titles):
        x, y = edge + place % across * step_x + left, whole_y - (place // across + 1) * step_y + below
        axes = figure.add_axes((x / whole_x, y / whole_y, size[0] / whole_x, size[1] / whole_y))
        axes.set_title(title, fontsize=_POINTS, y=1)
        axes.tick_params(labelsize=_POINTS)
        axes.locator_params(nbins=4)
        panels.append(axes)
    return panels
