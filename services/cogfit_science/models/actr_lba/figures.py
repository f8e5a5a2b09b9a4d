"""The race itself: Figure 1 of van der Velde et al. (2021)."""

from typing import TYPE_CHECKING

import numpy as np

from cogfit_science.models.actr_lba.race import Values
from cogfit_science.models.typical import median_values
from cogfit_science.reporting.drawing import BLUE, GREY, ORANGE, Lookup, captioned

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@captioned("The race at the median estimates: some accumulators' paths, and the RT densities that result.")
def race(figure: Figure, table: Lookup) -> None:
    from cogfit_science.models.actr_lba.model import PARAMETERS  # that module names this figure

    median, rng = Values(**median_values(PARAMETERS, table("estimates"))), np.random.default_rng(0)
    (times, cumulative), b, t_er = median.cumulative(), median.b, median.t_er
    rts = np.linspace(0, np.interp(0.95, cumulative.sum(axis=0), times), 300)
    errors, corrects = median.densities(rts)
    above, below = figure.subplots(2, 1, sharex=True, height_ratios=(1, 2))
    for density, label, colour, mu, sigma in (
        (corrects, "Correct", BLUE, median.mu_c, median.sigma_c),
        (errors, "Error", ORANGE, median.mu_f, median.sigma_f),
    ):
        above.fill_between(rts, density, color=colour, alpha=0.5, linewidth=0, label=label)
        for start, rate in zip(median.A * rng.random(12), rng.lognormal(mu, sigma, 12), strict=True):
            below.plot([t_er, t_er + (b - start) / rate], [start, b], color=colour, linewidth=0.8, alpha=0.7)
    above.set(ylabel="Density (1/s)", ylim=(0, None))
    above.legend()
    below.axhline(b, color="black")
    below.axvspan(0, t_er, color=GREY, alpha=0.15, linewidth=0)
    below.text(t_er / 2, b / 2, "t_er", horizontalalignment="center")
    below.set(xlim=(0, rts[-1]), ylim=(0, 1.03 * b), xlabel="Time (s)", ylabel="Evidence")
    # A label that would overlap its neighbour joins it.
    share = median.A / b
    marks = {0: "0, A", b: "b"} if share < 0.08 else {0: "0", median.A: "A", b: "b"}
    marks = {0: "0", b: "A, b"} if share > 0.92 else marks
    below.set_yticks(list(marks), list(marks.values()))
