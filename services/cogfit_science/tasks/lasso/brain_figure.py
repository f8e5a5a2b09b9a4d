"""The selected edges in a glass brain: Figure 5 of Rice & Stocco (2021)."""

from typing import TYPE_CHECKING, Any

import numpy as np

from cogfit_science.reporting.drawing import COLOURS, GREY, Lookup, captioned

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_NETWORKS = 20


@captioned("The selected edges, coloured by their weight per standard deviation.")
def glass_brain(figure: Figure, table: Lookup) -> None:
    from matplotlib.lines import Line2D
    from nilearn.plotting import plot_connectome, plot_glass_brain

    weights = [
        row for row in table("weights").to_pylist() if None not in (row[f"{a}_{n}"] for a in "xyz" for n in (1, 2))
    ]
    nodes = {
        row[f"region_{n}"]: (row.get(f"network_{n}") or "No network", [row[f"{axis}_{n}"] for axis in "xyz"])
        for row in weights
        for n in (1, 2)
    }
    figure.set_layout_engine("none")
    figure.set_size_inches(10, 4.4)
    frame: dict[str, Any] = {"figure": figure, "axes": (0, 0.2, 1, 0.8), "display_mode": "ortho"}
    if not weights:
        plot_glass_brain(None, colorbar=False, **frame)
        figure.text(0.5, 0.1, "No edge was selected.", horizontalalignment="center")
        return
    place, matrix = {name: k for k, name in enumerate(nodes)}, np.zeros((len(nodes),) * 2)
    for row in weights:
        first, second = place[row["region_1"]], place[row["region_2"]]
        matrix[first, second] = matrix[second, first] = row["weight_per_sd"]
    # Past eight networks, shapes and colours tell them apart together.
    networks = sorted({network for network, _ in nodes.values()})[:_MOST_NETWORKS]
    looks = {name: (COLOURS[k % len(COLOURS)], "os^"[k // len(COLOURS)]) for k, name in enumerate(networks)}
    places = [xyz for _, xyz in nodes.values()]
    display = plot_connectome(matrix, places, GREY, 2, edge_cmap="coolwarm", colorbar=True, **frame)
    for name, (colour, shape) in looks.items():
        display.add_markers(
            [xyz for network, xyz in nodes.values() if network == name], colour, 30, marker=shape, zorder=1001
        )
    marks = [Line2D([], [], color=colour, marker=shape, linestyle="") for colour, shape in looks.values()]
    figure.legend(marks, [name[:30] for name in networks], loc="lower center", ncols=5, fontsize="small")
