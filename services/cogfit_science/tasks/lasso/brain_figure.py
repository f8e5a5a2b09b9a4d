"""The selected edges in a glass brain: Figure 5 of Rice & Stocco (2021)."""

from typing import TYPE_CHECKING, Any

import numpy as np

from cogfit_science.reporting.drawing import GREY, MOST_LEVELS, Lookup, captioned, look
from cogfit_science.reporting.fonts import inches
from cogfit_science.reporting.labels import shortened
from cogfit_science.reporting.notes import note, note_shown
from cogfit_science.trials.variables import natural_order

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_WIDTH, _HEIGHT, _LINE = 10, 3.5, 0.19
"""The inches that the brains take, and the height of a line of the legend."""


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
    networks = sorted({network for network, _ in nodes.values()}, key=natural_order)
    if len(networks) > MOST_LEVELS:
        note(figure, f"Marks the first {MOST_LEVELS} of {len(networks):,} networks. The others' regions are grey.")
    looks = {name: look(k) for k, name in enumerate(networks[:MOST_LEVELS])}
    names = shortened(list(looks))
    across = int(_WIDTH / (0.7 + inches(names, 8.5)))
    height = _HEIGHT + 0.3 + _LINE * -(-len(names) // across)
    figure.set_layout_engine(None)
    figure.set_size_inches(_WIDTH, height)
    box = (0, 1 - _HEIGHT / height, 0.96, _HEIGHT / height)
    frame: dict[str, Any] = {"figure": figure, "axes": box, "display_mode": "ortho"}
    note_shown(figure, len(weights), len(table("weights")), "selected features, since the others have no coordinates")
    if not weights:
        plot_glass_brain(None, colorbar=False, **frame)
        if not len(table("weights")):
            note(figure, "No edge was selected.")
        return
    place, matrix = {name: k for k, name in enumerate(nodes)}, np.zeros((len(nodes),) * 2)
    for row in weights:
        first, second = place[row["region_1"]], place[row["region_2"]]
        matrix[first, second] = matrix[second, first] = row["weight_per_sd"]
    places = [xyz for _, xyz in nodes.values()]
    display = plot_connectome(matrix, places, GREY, 2, edge_cmap="coolwarm", colorbar=True, **frame)
    for name, (colour, shape) in looks.items():
        display.add_markers(
            [xyz for network, xyz in nodes.values() if network == name], colour, 30, marker=shape, zorder=1001
        )
    marks = [Line2D([], [], color=colour, marker=shape, linestyle="") for colour, shape in looks.values()]
    figure.legend(marks, names, loc="lower center", ncols=across, fontsize="small")
    figure.text(0.99, 1 - _HEIGHT / height / 2, "Weight per SD", rotation=90, ha="right", va="center")
