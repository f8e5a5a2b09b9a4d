"""Learning and forgetting curves, as observed and as fitted."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cogfit_science.numerics.arrays import Floats
from cogfit_science.reporting.drawing import BLUE, ORANGE, Lookup, captioned

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_BINS, _LEAST_TRIALS = 14, 10


def _curves(figure: "Figure", trials: pa.Table, x: Floats, bins: Floats, label: str) -> list["Axes"]:
    correct, rt, recall, median = (trials[name].to_numpy() for name in ("correct", "rt", "recall", "median_rt"))
    curves: list[Any] = [("Accuracy", np.ones(len(x), dtype=bool), correct, recall, np.mean)]
    if (timed := correct & ~np.isnan(rt + median)).any():
        curves.append(("Median correct RT (s)", timed, rt, median, np.median))
    each = list(figure.subplots(1, len(curves), squeeze=False)[0])
    for axes, (name, among, observed, fitted, middle) in zip(each, curves, strict=True):
        groups = [among & (bins == own) for own in np.unique(bins[among])]
        groups = [rows for rows in groups if rows.sum() >= _LEAST_TRIALS] or groups
        places = [np.median(x[rows]) for rows in groups]
        axes.plot(places, [middle(observed[rows]) for rows in groups], "o", color=BLUE, label="Observed")
        axes.plot(places, [middle(fitted[rows]) for rows in groups], "x-", color=ORANGE, label="Fitted")
        axes.set(xlabel=label, ylabel=name)
    figure.legend(*each[0].get_legend_handles_labels(), loc="outside upper right", ncols=2)
    return each


@captioned("Recall as an item is shown again and again, over all participants.")
def learning(figure: "Figure", table: Lookup) -> None:
    trials = table("activations").filter(pc.field("scored"))
    showing = trials["showing"].to_numpy()
    for axes in _curves(
        figure, trials, showing, showing // -(-np.quantile(showing, 0.99) // _BINS), "Showing of the item"
    ):
        axes.xaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]


@captioned("Recall by the time since the item was last shown, over all participants.")
def forgetting(figure: "Figure", table: Lookup) -> None:
    trials = table("activations").filter(pc.field("scored"))
    lags = np.maximum(trials["lag"].to_numpy(), 0.1)
    bins = np.floor(np.log(lags / lags.min()) / (np.log(lags.max() / lags.min()) or 1) * _BINS)
    for axes in _curves(figure, trials, lags, bins, "Time since the last showing (s)"):
        axes.set_xscale("log")
        axes.xaxis.set_major_formatter("{x:,g}")
        axes.xaxis.set_minor_formatter("")
