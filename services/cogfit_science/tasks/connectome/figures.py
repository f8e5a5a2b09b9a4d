"""The mean connectome: Figure 4 of Rice & Stocco (2021)."""

from itertools import groupby
from typing import TYPE_CHECKING

import numpy as np

from cogfit_science.reporting.drawing import GREY, Lookup, captioned

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_TITLES = {"pearson": "Pearson correlation", "partial": "Partial correlation", "matrix": "Mean matrix"}
_MOST_NETWORKS = 20


@captioned("The mean of each edge over the participants, with regions in order of network.")
def connectome(figure: Figure, table: Lookup) -> None:
    regions, means = table("regions").to_pylist(), table("mean_edges")
    networks = [region["network"] or "" for region in regions if region["status"] == "kept"]
    order, kinds = np.argsort(networks, kind="stable"), means.column_names[2:]
    sizes = {name: len(list(members)) for name, members in groupby(sorted(networks))}
    figure.set_size_inches(1.5 + 5 * len(kinds), 5.8)
    figure.set_layout_engine("compressed")
    for axes, kind in zip(figure.subplots(1, len(kinds), squeeze=False, sharey=True)[0], kinds, strict=True):
        matrix, upper = np.full((len(order),) * 2, np.nan), np.triu_indices(len(order), 1)
        matrix[upper] = matrix.T[upper] = values = means[kind].to_numpy()
        limit = np.quantile(np.abs(values), 0.995) or 1
        picture = axes.imshow(matrix[np.ix_(order, order)], "RdBu_r", vmin=-limit, vmax=limit, interpolation="none")
        figure.colorbar(picture, ax=axes, shrink=0.6, extend="both")
        axes.set_title(_TITLES[kind], fontsize="medium")
        if 1 < len(sizes) <= _MOST_NETWORKS:
            ends = np.cumsum(list(sizes.values())) - 0.5
            for edge in ends[:-1]:
                axes.axhline(edge, color=GREY, linewidth=0.3)
                axes.axvline(edge, color=GREY, linewidth=0.3)
            middles, names = ends - np.array(list(sizes.values())) / 2, [name[:30] for name in sizes]
            axes.set_xticks(middles, names, rotation=90, fontsize="x-small")
            axes.set_yticks(middles, names, fontsize="x-small")
        else:
            axes.set(xlabel="Region", ylabel="Region")
