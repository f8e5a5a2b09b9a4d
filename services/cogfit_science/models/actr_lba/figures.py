"""The race itself: Figure 1 of van der Velde et al. (2021)."""

from typing import TYPE_CHECKING

import numpy as np
import pyarrow.compute as pc

from cogfit_science.reporting.drawing import BLUE, GREY, ORANGE, Lookup, captioned

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@captioned("The race at the median estimates: some accumulators' paths, and the RT densities that result.")
def race(figure: "Figure", table: Lookup) -> None:
    from cogfit_science.models.actr_lba import model as actr_lba

    estimates, parameters = table("estimates"), actr_lba.PARAMETERS
    known = (estimates["estimate"].filter(pc.equal(estimates["parameter"], p.name)).drop_null() for p in parameters)
    values = np.array([np.median(own) if len(own) else p.typical for own, p in zip(known, parameters, strict=True)])
    (times, cumulative), rng = actr_lba.cumulative(values), np.random.default_rng(0)
    b, t_er = values[4] / (1 - values[5] / 2), values[6]
    rts = np.linspace(0, np.interp(0.95, cumulative.sum(axis=0), times), 300)
    above, below = figure.subplots(2, 1, sharex=True, height_ratios=(1, 2))
    for k, (density, label, colour) in enumerate(
        zip(actr_lba.densities(values, rts)[::-1], ("Correct", "Error"), (BLUE, ORANGE), strict=True)
    ):
        above.fill_between(rts, density, color=colour, alpha=0.5, linewidth=0, label=label)
        for start, rate in zip(
            b * values[5] * rng.random(12), rng.lognormal(values[k], values[2 + k], 12), strict=True
        ):
            below.plot([t_er, t_er + (b - start) / rate], [start, b], color=colour, linewidth=0.8, alpha=0.7)
    above.set(ylabel="Density (1/s)", ylim=(0, None))
    above.legend()
    below.axhline(b, color="black")
    below.axvspan(0, t_er, color=GREY, alpha=0.15, linewidth=0)
    below.text(t_er / 2, b / 2, "t_er", horizontalalignment="center")
    below.set(xlim=(0, rts[-1]), ylim=(0, 1.03 * b), xlabel="Time (s)", ylabel="Evidence")
    below.set_yticks([0, b * values[5], b], ["0", "A", "b"])
