"""Power against the number of people, with a line for each number of trials."""

from typing import TYPE_CHECKING

import pyarrow.compute as pc

from cogfit_science.reporting.drawing import COLOURS, GREY, Lookup, captioned
from cogfit_science.reporting.labels import shortened

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_DODGE = 0.008  # This is a share of the axis, by which the lines' intervals stand apart.


@captioned(
    "The share of simulated studies that detected the effect, with its 95% interval. The dashed line is the target, "
    "and a ring marks the smallest design that reaches it. Any crosses give how often an unchanged parameter "
    "showed the effect."
)
def power(figure: Figure, table: Lookup) -> None:
    rows, people, counts = table("power"), table.spec["participants"], table.spec["trials"]
    figure.set_size_inches(6.5, 3.8)
    axes, span = figure.add_subplot(), max(people[-1] - people[0], 10)
    for k, (count, colour) in enumerate(zip(counts, COLOURS, strict=False)):
        line = rows.filter(pc.field("trials") == count)
        x, y = line["participants"].to_numpy() + (k - (len(counts) - 1) / 2) * _DODGE * span, line["power"].to_numpy()
        axes.vlines(x, line["lower"].to_numpy(), line["upper"].to_numpy(), colour, linewidth=1)
        axes.plot(x, y, "o-", color=colour, markersize=4, clip_on=False, label=f"{count:,}")
        axes.plot(x, line["false_credit"].to_numpy(), ":", marker="x", markersize=6, color=colour, linewidth=1)
        ringed = line["smallest"].to_numpy()
        axes.plot(x[ringed], y[ringed], "o", markersize=12, markerfacecolor="none", color="black", clip_on=False)
    axes.axhline(table.spec["target"], color=GREY, linestyle="--", linewidth=0.8)
    axes.yaxis.set_major_formatter("{x:.0%}")
    axes.set(xticks=people, xlim=(people[0] - span / 15, people[-1] + span / 15), xlabel="Participants")
    axes.set(ylim=(0, 1), ylabel=f"Power for {shortened([table.spec['test']], 40)[0]}")
    figure.legend(loc="outside right upper", title="Trials")
