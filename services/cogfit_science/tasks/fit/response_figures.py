"""Choices and RTs beside a fit: Figure 4 of van der Velde et al. (2021), and a quantile-probability plot."""

from itertools import islice
from typing import TYPE_CHECKING

import numpy as np

from cogfit_science.reporting.drawing import GREY, ORANGE, Lookup, captioned, panels
from cogfit_science.tasks.fit.conditions import data_factors, each_condition, mean_quantiles
from cogfit_science.tasks.fit.spec import FitSpec

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_PANELS, _MOST_CONDITIONS = 12, 8


@captioned("Observed RTs (grey) and the fitted density (orange), for up to twelve fits.")
def distributions(figure: Figure, table: Lookup) -> None:
    conditions = list(islice(each_condition(FitSpec.model_validate(table.spec), table), _MOST_PANELS))
    for axes, condition in zip(panels(figure, len(conditions), 3, 3, 1.9), conditions, strict=True):
        rts, predicted = condition.rts, condition.predicted
        edges, width = np.linspace(0, 1.2 * np.quantile(rts, 0.97), 21, retstep=True)
        grid, step = np.linspace(0, edges[-1], 150, retstep=True)
        for sign, correct in ((-1, False), (1, True)):
            counts, _ = np.histogram(rts[condition.correct == correct], edges)
            axes.stairs(counts / len(rts) / width, sign * edges, fill=True, color=GREY, alpha=0.4)
            density = np.diff(np.interp(grid, predicted.times, predicted.cumulative[int(correct)])) / step
            axes.plot(sign * (grid[1:] - step / 2), density, color=ORANGE)
        note = f"{len(rts):,} trials\n{condition.correct.mean():.0%} correct"
        axes.text(0.02, 0.97, note, transform=axes.transAxes, va="top", fontsize="small")
        axes.set_title(", ".join([condition.participant, *condition.levels])[:40], fontsize="medium")
    figure.supxlabel("RT (s), with errors as negative", fontsize="medium")
    figure.supylabel("Density (1/s)", fontsize="medium")


@captioned("RT quantiles against the share of each response, averaged over participants.")
def quantiles(figure: Figure, table: Lookup) -> None:
    spec, axes = FitSpec.model_validate(table.spec), figure.subplots()
    by_condition = mean_quantiles(each_condition(spec, table))
    for number, (condition, responses) in enumerate(islice(by_condition.items(), _MOST_CONDITIONS)):
        for response in responses:
            label, colour = condition[:30] if condition and response is responses[0] else None, f"C{number}"
            ones = np.ones(len(response.observed_rts))
            axes.plot(
                response.observed_share * ones, response.observed_rts, "o", color=colour, fillstyle="none", label=label
            )
            axes.plot(response.predicted_share * ones, response.predicted_rts, "x-", color=colour, linewidth=0.6)
    axes.set(xlim=(0, 1), xlabel="Share of responses: errors, and correct ones", ylabel="RT quantiles, 0.1 to 0.9 (s)")
    axes.set_title("Observed (circles) and fitted (crosses)", fontsize="medium")
    if any(by_condition):
        title = ", ".join([*spec.by, *data_factors(spec, table("trials"))])
        figure.legend(title=title[:40], loc="outside right upper")
