"""The ranking of parameters, as what each adds to those above it."""

from typing import TYPE_CHECKING

import numpy as np

from cogfit_science.reporting.drawing import BLUE, ORANGE, Lookup, captioned

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@captioned("How much of the differences between people is predicted as each parameter is allowed to differ.")
def importance(figure: Figure, table: Lookup) -> None:
    ranking, axes = table("ranking"), figure.subplots()
    places = np.arange(len(ranking))
    for offset, column, label, colour in ((-0.2, "r2_rt", "Mean RT", BLUE), (0.2, "r2_accuracy", "Accuracy", ORANGE)):
        bars = axes.bar(places + offset, ranking[column].to_numpy(), 0.38, label=label, color=colour)
        axes.bar_label(bars, fmt="%.2f", fontsize="small")
    first, *others = ranking["parameter"].to_pylist()
    axes.set_xticks(places, [first, *(f"+ {name}" for name in others)])
    axes.set(xlabel="Parameters that differ between people, the most important first", ylim=(0, 1.08))
    axes.set_ylabel("R² of predicted and observed")
    figure.legend(loc="outside upper right", ncols=2)
