"""People's accuracy and speed: Figures 2 and 3 of Rice & Stocco (2021)."""

from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from cogfit_science.numerics.arrays import Floats
from cogfit_science.reporting.drawing import BLUE, GREY, Lookup, captioned
from cogfit_science.reporting.notes import note_fits
from cogfit_science.reporting.scatter import against, correlation

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_LABELS = {"accuracy": "accuracy", "rt": "mean RT (s)"}


def _measures(people: pa.Table) -> list[str]:
    """A model of accuracy alone has no RTs to draw."""
    return [name for name in _LABELS if name != "rt" or people["observed_rt"].null_count < len(people)]


def _bin_edges(values: Floats) -> Floats:
    levels, count = np.unique(values.round(9)), min(max(int(2 * len(values) ** (1 / 3)), 5), 40)
    if len(levels) < 2 or np.ptp(levels) >= 200 * (step := np.diff(levels).min()):
        return np.histogram_bin_edges(values, count)
    # Accuracies come in steps, and bins that hold unequal numbers of steps would show false peaks.
    width = step * np.ceil(np.ptp(levels) / step / count)
    descending: Floats = levels.max() + step / 2 - width * np.arange(np.ptp(levels) // width + 3)
    return descending[::-1]


@captioned("The participants' accuracy and mean RT. The dashed line is the mean.")
def performance(figure: Figure, table: Lookup) -> None:
    people, counted = table("predictions"), "Fits" if table.spec.get("by") else "Participants"
    measures = _measures(people)
    for axes, measure in zip(figure.subplots(1, len(measures), squeeze=False)[0], measures, strict=True):
        values, label = people[f"observed_{measure}"].drop_null().to_numpy(), _LABELS[measure]
        note_fits(figure, table, len(values))
        axes.hist(values, _bin_edges(values), color=BLUE, edgecolor="white")
        axes.set(xlabel=label[0].upper() + label[1:], ylabel=counted)
        axes.yaxis.get_major_locator().set_params(integer=True)
        if len(values) > 1:
            axes.axvline(values.mean(), color=GREY, linestyle="--")
            axes.set_title(f"Mean {values.mean():.2f}, SD {values.std(ddof=1):.2f}", fontsize="medium")


@captioned("Each participant's predicted against their observed behaviour. On the dashed line the two agree.")
def predictions(figure: Figure, table: Lookup) -> None:
    people = table("predictions")
    rows = [row for row in table("correlations").to_pylist() if row["measure"] in _measures(people)]
    for axes, row in zip(figure.subplots(1, len(rows), squeeze=False)[0], rows, strict=True):
        observed, predicted = (people[f"{side}_{row['measure']}"].to_numpy() for side in ("observed", "predicted"))
        note_fits(figure, table, np.isfinite(observed + predicted).sum())
        against(axes, observed, predicted, correlation(row["r"], row["p"]))
        axes.set(xlabel=f"Observed {_LABELS[row['measure']]}", ylabel=f"Predicted {_LABELS[row['measure']]}")
