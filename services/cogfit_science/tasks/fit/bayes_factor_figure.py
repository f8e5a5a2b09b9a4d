"""The prior against the posterior of each effect or contrast, whose ratio at 0 is its Bayes factor."""

from typing import TYPE_CHECKING

import numpy as np
import pyarrow.compute as pc

from cogfit_science.reporting.drawing import BLUE, GREY, MOST_PANELS, Lookup, captioned
from cogfit_science.reporting.grid import TITLE_LETTERS, grid
from cogfit_science.reporting.labels import term_labels
from cogfit_science.reporting.notes import note_names, show_first
from cogfit_science.tasks.fit import bayes_factor_text

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_VISIBLE = 1e-3  # This is a share of the posterior's peak.


@captioned(
    "The prior (dashed) and the posterior (solid) of each effect or contrast. The Bayes factor (BF) for it is the "
    "ratio of their heights at 0. In brackets are those under a prior that is half and twice as wide."
)
def bayes_factors(figure: Figure, table: Lookup) -> None:
    densities, rows = table("densities"), bayes_factor_text.by_name(table)
    tested = pc.unique(densities["name"]).to_pylist()
    names, written = show_first(figure, tested, MOST_PANELS, "Bayes factors"), bayes_factor_text.number
    if table.spec["task"] == "contrast":
        note_names(figure, "Without a Bayes factor, and so not drawn", [name for name in rows if name not in tested])
    titles = [
        f"{label}\nBF {written(row['bayes_factor'])} "
        f"({written(row['bayes_factor_narrow'])}; {written(row['bayes_factor_wide'])})"
        for label, row in zip(term_labels(names, TITLE_LETTERS), map(rows.__getitem__, names), strict=True)
    ]
    all_axes = grid(figure, titles, 3, (2.4, 1.4), ("", "Density"), is_labelled=(True, False))
    for axes, name in zip(all_axes, names, strict=True):
        curves = densities.filter(pc.field("name") == name)
        value, prior, posterior = (curves[column].to_numpy() for column in ("value", "prior", "posterior"))
        axes.fill_between(value, posterior, color=BLUE, alpha=0.15, linewidth=0)
        axes.axvline(0, color=GREY, linewidth=0.5)
        for heights, colour, line in ((prior, GREY, "--"), (posterior, BLUE, "-")):
            axes.plot(value, heights, line, color=colour)
            axes.plot(0, heights[value == 0], "o", color=colour, markersize=4, clip_on=False)
        shown = np.append(value[posterior > _VISIBLE * posterior.max()], 0)
        margin, scale = 0.08 * np.ptp(shown), curves["scale"][0].as_py()
        axes.set(xlim=(shown.min() - margin, shown.max() + margin), ylim=(0, None))
        axes.set_xlabel("Value" if scale == "identity" else f"Value on the {scale} scale", fontsize=9)
