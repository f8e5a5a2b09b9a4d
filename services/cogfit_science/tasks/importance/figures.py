"""The ranking of parameters, as what each adds to those above it."""

from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from cogfit_science.reporting.drawing import BLUE, GREY, ORANGE, Lookup, captioned
from cogfit_science.reporting.labels import shortened

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@captioned("How much better the data are predicted as each parameter is allowed to differ between people.")
def importance(figure: Figure, table: Lookup) -> None:
    ranking = table("ranking")
    (_gains if "gain" in ranking.column_names else _shares_explained)(figure, ranking)


def _gains(figure: Figure, ranking: pa.Table) -> None:
    figure.set_size_inches(8, 1.4 + 0.4 * len(ranking))
    axes, places = figure.subplots(), np.arange(len(ranking))
    gains, errors, is_ranked = (np.array(c) for c in (ranking["gain"], ranking["se"], ranking["rank"].is_valid()))
    for rows, label, colour in ((is_ranked, "Ranked", BLUE), (~is_ranked, "Adds nothing beyond noise", GREY)):
        if rows.any():
            bars = axes.barh(places[rows], gains[rows], 0.6, xerr=errors[rows], label=label, color=colour)
            axes.bar_label(bars, [f"{gain:,.1f}" for gain in gains[rows]], padding=4, fontsize="small")
    axes.axvline(0, color="black", linewidth=0.8)
    axes.set_yticks(places, shortened(ranking["parameter"].to_pylist()))
    axes.set(xlabel="Gain in held-out log-likelihood over the parameters ranked above, ± 1 SE", xmargin=0.12)
    axes.use_sticky_edges = False
    axes.invert_yaxis()
    figure.legend(loc="outside upper right", ncols=2)


def _shares_explained(figure: Figure, ranking: pa.Table) -> None:
    figure.set_size_inches(max(8, 0.9 * len(ranking)), 3.6)
    axes, places = figure.subplots(), np.arange(len(ranking))
    for offset, column, label, colour in ((-0.2, "r2_rt", "Mean RT", BLUE), (0.2, "r2_accuracy", "Accuracy", ORANGE)):
        bars = axes.bar(places + offset, ranking[column].to_numpy(), 0.38, label=label, color=colour)
        axes.bar_label(bars, fmt="%.2f", fontsize="small")
    first, *others = shortened(ranking["parameter"].to_pylist())
    axes.set_xticks(places, [first, *(f"+ {name}" for name in others)])
    axes.set(xlabel="Parameters that differ between people, the most important first", ylim=(0, 1.08))
    axes.set_ylabel("R² of predicted and observed")
    figure.legend(loc="outside upper right", ncols=2)
