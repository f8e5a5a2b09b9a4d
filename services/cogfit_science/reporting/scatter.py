"""One quantity against its estimate or prediction."""

from typing import TYPE_CHECKING

import numpy as np

from cogfit_science.numerics.arrays import Floats
from cogfit_science.reporting.drawing import BLUE, GREY, MANY_POINTS
from cogfit_science.reporting.phrases import p_value

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def against(axes: Axes, x: Floats, y: Floats, note: str = "") -> None:
    """Plots y against x on equal scales, with the line on which the two agree and a note in the corner."""
    axes.scatter(x, y, s=14, color=BLUE, alpha=0.6, linewidths=0, rasterized=len(x) > MANY_POINTS)
    both = np.concatenate([x, y])
    if len(known := both[np.isfinite(both)]):
        pad = 0.06 * np.ptp(known) or 0.05
        ends = known.min() - pad, known.max() + pad
        axes.plot(ends, ends, color=GREY, linewidth=0.8, linestyle="--", zorder=0)
        axes.set(xlim=ends, ylim=ends)
    axes.set_box_aspect(1)
    axes.text(0.04, 0.97, note, transform=axes.transAxes, verticalalignment="top")


def correlation(r: float | None, p: float | None = None) -> str:
    if r is None:
        return ""
    return f"r = {r:.2f}" + ("" if p is None else f", {p_value(p)}")
