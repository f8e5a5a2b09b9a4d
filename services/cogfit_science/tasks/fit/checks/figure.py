"""The table `checks`, drawn."""

from typing import TYPE_CHECKING, Any

import numpy as np

from cogfit_science.reporting import labels, notes
from cogfit_science.reporting.drawing import (
    BLUE,
    MOST_LEVELS,
    ORANGE,
    Lookup,
    captioned,
    label_levels,
    level_room,
    panels,
)
from cogfit_science.tasks.fit.checks.table import COLUMNS

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_PANELS = {
    ("accuracy", None): "Accuracy",
    ("misses", None): "Share of misses",
    ("rt", "correct"): "Correct RTs (s)",
    ("rt", "error"): "Error RTs (s)",
}
_KEY = (
    "Points are observed, and are crosses outside the band. Lines are predicted, with 95% bands. "
    "Each level's RTs are the 10%, 30%, 50%, 70% and 90% quantiles."
)
_LEAST_RESPONSES = 5
_LONGEST_LABEL = 40


@captioned("Everyone's trials together, against what the fits predict of them.")
def checks(figure: Figure, table: Lookup) -> None:
    rows, by = table("checks").to_pylist(), table("checks").column_names[: -len(COLUMNS)]
    cells = [tuple("(missing)" if row[name] is None else row[name] for name in by) for row in rows]
    notes.note(figure, _KEY)
    levels = notes.show_first(figure, list(dict.fromkeys(cells)), MOST_LEVELS, "levels; the table has them all")
    names = labels.cell_labels(levels, _LONGEST_LABEL) if by else ["All trials"]
    places, by_panel = {level: k for k, level in enumerate(levels)}, {panel: list[Any]() for panel in _PANELS}
    for cell, row in zip(cells, rows, strict=True):
        if row["measure"] == "rt" and row["n"] < _LEAST_RESPONSES:
            notes.note(figure, f"Quantiles of fewer than {_LEAST_RESPONSES} responses are only in the table.")
        elif cell in places:
            by_panel[row["measure"], row["response"]].append(row | {" place": places[cell]})
    shown, room = {panel: rows for panel, rows in by_panel.items() if rows}, level_room(names, 2.6, _LONGEST_LABEL)
    across = 1 if room.width > 5 else 2 if len(shown) == 4 else 3
    for axes, panel in zip(panels(figure, len(shown), across, room.width, 3 + room.label_height), shown, strict=True):
        _draw(axes, shown[panel])
        axes.set_ylabel(_PANELS[panel])
        label_levels(axes, names, _LONGEST_LABEL, room.width)
    if by:
        figure.supxlabel(", ".join(labels.shortened([name.lstrip("~") for name in by])), fontsize="medium")
    notes.note_fits(figure, table)


def _draw(axes: Axes, rows: list[dict[str, Any]]) -> None:
    names = (" place", "quantile", "observed", "predicted", "lower", "upper")
    places, quantiles, observed, predicted, lower, upper = np.array([[row[k] for k in names] for row in rows], float).T
    # A level's quantiles stand side by side, since their bands may overlap.
    x, width = (places, 0.5) if np.isnan(quantiles[0]) else (places + 0.8 * (quantiles - 0.5), 0.15)
    axes.use_sticky_edges = False
    axes.bar(x, upper - lower, width, lower, color=BLUE, alpha=0.25, linewidth=0)
    axes.hlines(predicted, x - width / 2, x + width / 2, color=BLUE, linewidth=1.2)
    is_outside = (observed < lower) | (observed > upper)
    axes.plot(x[~is_outside], observed[~is_outside], "o", color="black", markersize=3)
    axes.plot(x[is_outside], observed[is_outside], "X", color=ORANGE, markersize=6, markeredgewidth=0)
