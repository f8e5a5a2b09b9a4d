"""Each measure's reliability, with mean RT and accuracy beside the parameters."""

from typing import TYPE_CHECKING, Any

import numpy as np

from cogfit_science.reporting.drawing import BLUE, GREY, MOST_LEVELS, ORANGE, Lookup, captioned
from cogfit_science.reporting.labels import shortened
from cogfit_science.reporting.notes import show_first
from cogfit_science.tasks.reliability.agreement import WANTED
from cogfit_science.tasks.reliability.halves import BEHAVIOUR
from cogfit_science.tasks.reliability.report import label

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@captioned(f"The reliability of each measure, with its 95% interval. The dashed line is at {WANTED}.")
def reliability(figure: Figure, table: Lookup) -> None:
    rows, across = show_first(figure, table("reliability").to_pylist(), MOST_LEVELS, "measures"), table.spec["across"]
    figure.set_size_inches(7, 1.3 + (0.32 if across else 0.24) * len(rows))
    axes, is_behaviour = figure.add_subplot(), np.array([row["measure"] in BEHAVIOUR for row in rows])

    def draw(suffix: str, chosen: Any, offset: float, **style: Any) -> None:
        r, lower, upper = (
            np.array([row[name + suffix] for row in rows], float)[chosen] for name in ("r", "lower", "upper")
        )
        places = np.arange(len(rows))[chosen] + offset
        axes.hlines(places, lower, upper, style["color"], linewidth=1.2)
        axes.plot(r, places, "o", markersize=5, clip_on=False, **style)

    draw("", ~is_behaviour, -0.15 * bool(across), color=BLUE, label="Parameter")
    draw("", is_behaviour, -0.15 * bool(across), color=ORANGE, label="Behaviour")
    if across:
        draw("_corrected", slice(None), 0.15, color=GREY, markerfacecolor="white", label="Corrected for error")
    axes.axvline(WANTED, color=GREY, linestyle="--", linewidth=0.8)
    axes.axvline(0, color=GREY, linewidth=0.5)
    axes.set_yticks(range(len(rows)), shortened(list(map(label, rows)), 40), size=9)
    what = f"Correlation between levels of {shortened([across])[0]}" if across else "Split-half reliability"
    axes.set(xlim=(None, 1), ylim=(len(rows) - 0.5, -0.5), xlabel=what)
    figure.legend(loc="outside upper right", ncols=3)
