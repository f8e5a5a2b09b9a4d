"""Learning and forgetting curves, as observed and as fitted."""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cogfit_science.numerics.arrays import Flags, Floats
from cogfit_science.reporting.drawing import BLUE, ORANGE, Lookup, captioned, plain_log_axis
from cogfit_science.reporting.notes import note_fits

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_BINS, _LEAST_TRIALS = 14, 10
_SHORTEST_LAG = 0.1


class _Measure(NamedTuple):
    """What one panel shows. Each array has a value for every trial."""

    label: str
    counted: Flags
    observed: Floats
    fitted: Floats
    average: Callable[[Floats], np.floating]


def _measures(trials: pa.Table) -> list[_Measure]:
    correct, rt, recall, median_rt = (trials[name].to_numpy() for name in ("correct", "rt", "recall", "median_rt"))
    measures = [_Measure("Accuracy", np.ones(len(trials), dtype=bool), correct, recall, np.mean)]
    if (timed := correct & ~np.isnan(rt + median_rt)).any():
        measures.append(_Measure("Median correct RT (s)", timed, rt, median_rt, np.median))
    return measures


def _binned(bins: Floats, counted: Flags) -> list[Flags]:
    """Marks the counted trials of each bin. A bin with too few for a mean joins the nearest that has enough."""
    numbers, places, counts = np.unique(bins[counted], return_inverse=True, return_counts=True)
    if len(enough := numbers[counts >= _LEAST_TRIALS]):
        numbers = enough[np.abs(numbers[:, None] - enough).argmin(axis=1)]
    merged = np.full(len(bins), np.nan)
    merged[counted] = numbers[places]
    return [merged == number for number in np.unique(numbers)]


def _draw_curves(figure: Figure, trials: pa.Table, x: Floats, bins: Floats, x_label: str) -> list[Axes]:
    measures = _measures(trials)
    panels = list(figure.subplots(1, len(measures), squeeze=False)[0])
    for axes, measure in zip(panels, measures, strict=True):
        binned = _binned(bins, measure.counted)
        places = [np.median(x[rows]) for rows in binned]
        observed, fitted = ([measure.average(y[rows]) for rows in binned] for y in (measure.observed, measure.fitted))
        axes.plot(places, observed, "o", color=BLUE, label="Observed")
        axes.plot(places, fitted, "x-", color=ORANGE, label="Fitted")
        axes.set(xlabel=x_label, ylabel=measure.label)
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper right", ncols=2)
    return panels


@captioned("Recall as an item is shown again and again, over all participants.")
def learning(figure: Figure, table: Lookup) -> None:
    trials = table("activations").filter(pc.field("scored"))
    note_fits(figure, table)
    showings = trials["showing"].to_numpy()
    bins = showings // np.ceil(np.quantile(showings, 0.99) / _BINS)
    for axes in _draw_curves(figure, trials, showings, bins, "Showing of the item"):
        axes.locator_params(axis="x", integer=True)


@captioned("Recall by the time since the item was last shown, over all participants.")
def forgetting(figure: Figure, table: Lookup) -> None:
    trials = table("activations").filter(pc.field("scored"))
    note_fits(figure, table)
    lags = np.maximum(trials["lag"].to_numpy(), _SHORTEST_LAG)
    bins = np.floor(np.log(lags / lags.min()) / (np.log(lags.max() / lags.min()) or 1) * _BINS)
    for axes in _draw_curves(figure, trials, lags, bins, "Time since the last showing (s)"):
        plain_log_axis(axes)
