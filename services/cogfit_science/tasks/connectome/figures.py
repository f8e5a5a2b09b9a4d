"""The mean connectome: Figure 4 of Rice & Stocco (2021)."""

from itertools import groupby
from typing import TYPE_CHECKING, Any

import numpy as np

from cogfit_science.numerics.arrays import Ints
from cogfit_science.reporting.drawing import GREY, MOST_LEVELS, Lookup, captioned
from cogfit_science.reporting.fonts import inches
from cogfit_science.reporting.labels import shortened
from cogfit_science.reporting.notes import note, note_shown

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_TITLES = {"pearson": "Pearson correlation", "partial": "Partial correlation", "matrix": "Mean matrix"}
_SIDE, _LINE = 4, 0.115
"""In inches, the least side of a matrix, and the height of a label."""


@captioned("The mean of each edge over the participants, with regions in order of network.")
def connectome(figure: Figure, table: Lookup) -> None:
    regions, means = table("regions").to_pylist(), table("mean_edges")
    kept, kinds = [region for region in regions if region["status"] == "kept"], means.column_names[2:]
    note_shown(figure, len(kept), len(regions), "regions (the others were unusable, or in a dropped network)")
    note_shown(figure, sum(table("quality")["included"].to_pylist()), len(table("quality")), "participants")
    networks = [region["network"] or "No network" for region in kept]
    order = np.argsort(networks, kind="stable")
    sizes = {name: len(list(members)) for name, members in groupby(sorted(networks))}
    if len(sizes) > MOST_LEVELS:
        note(figure, f"The {len(sizes):,} networks are too many to name.")
    borders = np.cumsum(list(sizes.values()))[:-1] + 0.5 if 1 < len(sizes) <= MOST_LEVELS else np.empty(0)
    if not len(borders):
        sizes = {kept[k]["region"]: 1 for k in order} if len(kept) <= MOST_LEVELS else {}
    names = shortened(list(sizes))
    side, margin = max(_SIDE, 1.1 * _LINE * len(names)), 0.7 + inches(names, 7)
    figure.set_size_inches(margin + (side + 1) * len(kinds), margin + side + 0.2)
    figure.set_layout_engine("compressed")
    for axes, kind in zip(figure.subplots(1, len(kinds), squeeze=False)[0], kinds, strict=True):
        matrix, upper = np.full((len(order),) * 2, np.nan), np.triu_indices(len(order), 1)
        matrix[upper] = matrix.T[upper] = values = means[kind].to_numpy()
        limit = np.quantile(np.abs(values), 0.995) or 1
        ordered, extent = matrix[np.ix_(order, order)], (0.5, len(kept) + 0.5, len(kept) + 0.5, 0.5)
        picture = axes.imshow(ordered, "RdBu_r", vmin=-limit, vmax=limit, interpolation="none", extent=extent)
        figure.colorbar(picture, ax=axes, shrink=0.6, extend="both")
        axes.set_title(_TITLES[kind], fontsize="medium")
        for draw_lines in (axes.hlines, axes.vlines):
            draw_lines(borders, *extent[:2], GREY, linewidth=0.3)
        if names:
            _name_blocks(axes, names, np.array(list(sizes.values())), _LINE / side, is_first=kind == kinds[0])
        else:
            axes.set(xlabel="Region", ylabel="Region")


def _name_blocks(axes: Axes, names: list[str], sizes: Ints, line: float, is_first: bool) -> None:
    """Names each block of regions. Where labels are moved apart, to a `line` of the axis each, a stroke leads back."""
    from scipy.optimize import isotonic_regression

    middles, steps = (np.cumsum(sizes) - sizes / 2) / sizes.sum(), line * np.arange(len(sizes))
    places = np.clip(isotonic_regression(middles - steps).x, 0, 1 - steps[-1]) + steps
    axes.set(xticks=[], yticks=[])
    along = np.column_stack([middles, places, np.full(len(names), np.nan)]).ravel()
    outwards = np.tile([0, -0.03, np.nan], len(names))
    stroke: dict[str, Any] = {"transform": axes.transAxes, "clip_on": False, "color": "black", "linewidth": 0.6}
    text: dict[str, Any] = {"transform": axes.transAxes, "ha": "right", "va": "center", "size": "x-small"}
    axes.plot(along, outwards, **stroke)
    for place, name in zip(places, names, strict=True):
        axes.text(place, -0.035, name, rotation=90, rotation_mode="anchor", **text)
    if is_first:
        axes.plot(outwards, 1 - along, **stroke)
        for place, name in zip(places, names, strict=True):
            axes.text(-0.035, 1 - place, name, **text)
