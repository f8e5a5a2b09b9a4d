"""A model's edges in a glass brain: Figure 5 of Rice & Stocco (2021)."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from cogfit_science.reporting.drawing import GREY, MOST_LEVELS, Lookup, captioned, look
from cogfit_science.reporting.fonts import inches
from cogfit_science.reporting.labels import short, shortened
from cogfit_science.reporting.notes import note, note_shown
from cogfit_science.tasks.regress.stored import models_of, rows_of, title
from cogfit_science.trials.variables import natural_order

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_WIDTH, _HEIGHT, _LINE = 10, 3.5, 0.19
"""The inches that the brains take, and the height of a line of the legend."""
_MOST_EDGES, _MOST_MODELS = 200, 6


@captioned("The model's edges, coloured by their weight per standard deviation, or for ridge by their pattern.")
def glass_brain(figure: Figure, table: Lookup) -> None:
    from matplotlib.lines import Line2D

    models = models_of(table)
    note_shown(figure, _MOST_MODELS, len(models), "models")
    placed = [_placed(figure, rows_of(table("weights"), model)) for model in models[:_MOST_MODELS]]
    networks = sorted({network for edges in placed for network, _ in _nodes(edges).values()}, key=natural_order)
    if len(networks) > MOST_LEVELS:
        note(figure, f"Marks the first {MOST_LEVELS} of {len(networks):,} networks. The others' regions are grey.")
    looks = {name: look(k) for k, name in enumerate(networks[:MOST_LEVELS])}
    names = shortened(list(looks))
    across = int(_WIDTH / (0.7 + inches(names, 8.5)))
    height = _HEIGHT * len(placed) + 0.3 + _LINE * -(-len(names) // across)
    figure.set_layout_engine(None)
    figure.set_size_inches(_WIDTH, height)
    for number, (model, edges) in enumerate(zip(models, placed, strict=False), start=1):
        bottom, tall = 1 - number * _HEIGHT / height, _HEIGHT / height
        column, label = (
            ("pattern_r", "Pattern (r)") if model["estimator"] == "ridge" else ("weight_per_sd", "Weight per SD")
        )
        _draw({"figure": figure, "axes": (0, bottom, 0.96, tall), "display_mode": "ortho"}, edges, column, looks)
        if edges:
            figure.text(0.99, bottom + tall / 2, label, rotation=90, ha="right", va="center")
        if len(models) > 1:
            figure.text(0.01, bottom + 0.98 * tall, short(title(model), 80), va="top")
    if looks:
        marks = [Line2D([], [], color=colour, marker=shape, linestyle="") for colour, shape in looks.values()]
        figure.legend(marks, names, loc="lower center", ncols=across, fontsize="small")


def _placed(figure: Figure, weights: pa.Table) -> list[dict[str, Any]]:
    """Return the strongest edges, as far as they have coordinates."""
    if not len(weights):
        note(figure, "No edge was selected.")
    strongest = weights[:_MOST_EDGES].to_pylist()
    note_shown(figure, len(strongest), len(weights), "edges, the strongest")
    placed = [row for row in strongest if None not in (row[f"{axis}_{end}"] for axis in "xyz" for end in (1, 2))]
    note_shown(figure, len(placed), len(strongest), "selected features, since the others have no coordinates")
    return placed


def _nodes(edges: list[dict[str, Any]]) -> dict[str, tuple[str, list[float]]]:
    return {
        row[f"region_{end}"]: (row.get(f"network_{end}") or "No network", [row[f"{axis}_{end}"] for axis in "xyz"])
        for row in edges
        for end in (1, 2)
    }


def _draw(frame: dict[str, Any], edges: list[dict[str, Any]], column: str, looks: dict[str, tuple[str, str]]) -> None:
    from nilearn.plotting import plot_connectome, plot_glass_brain

    if not (nodes := _nodes(edges)):
        plot_glass_brain(None, colorbar=False, **frame)
        return
    place, matrix = {name: k for k, name in enumerate(nodes)}, np.zeros((len(nodes),) * 2)
    for row in edges:
        first, second = place[row["region_1"]], place[row["region_2"]]
        matrix[first, second] = matrix[second, first] = row[column]
    places = [xyz for _, xyz in nodes.values()]
    display = plot_connectome(matrix, places, GREY, 2, edge_cmap="coolwarm", colorbar=True, **frame)
    for name, (colour, shape) in looks.items():
        if members := [xyz for network, xyz in nodes.values() if network == name]:
            display.add_markers(members, colour, 30, marker=shape, zorder=1001)
