"""Estimates against the truth, for each parameter and number of trials."""

from itertools import product
from typing import TYPE_CHECKING

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from cogfit_science.design.design_matrix import labelled
from cogfit_science.models.registry import with_unit
from cogfit_science.reporting.drawing import BLUE, GREY, Lookup, captioned, panels
from cogfit_science.reporting.scatter import against, correlation

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_ROWS, _MOST_COLUMNS, _MOST_PANELS = 12, 4, 30


def _names(table: Lookup) -> NDArray[np.str_]:
    """Of the rows of `recovered`, as `recovery` has them."""
    recovered, settings = table("recovered"), table.spec["model"]["parameters"].values()
    factors = sorted({name for setting in settings for name in setting.get("reference", ())})
    rows = recovered.select(["parameter", *factors]).to_pylist()
    return np.array(
        [labelled(row["parameter"], {name: row[name] for name in factors if row[name] is not None}) for row in rows]
    )


@captioned("Estimates against the true values. On the dashed line the two agree.")
def recovery(figure: "Figure", table: Lookup) -> None:
    scores = {(row["trials"], row["parameter"]): row for row in table("recovery").to_pylist()}
    recovered = table("recovered")
    sizes, names = (list(dict.fromkeys(labels)) for labels in zip(*scores, strict=True))
    labels = _names(table)
    truth = recovered["truth"].to_numpy()
    names = [name for name in names if name in labels]
    names = ([name for name in names if np.ptp(truth[labels == name]) > 1e-9] or names)[:_MOST_ROWS]
    sizes = [sizes[k] for k in np.unique(np.linspace(0, len(sizes) - 1, _MOST_COLUMNS).round().astype(int))]
    each = panels(figure, len(names) * len(sizes), _MOST_COLUMNS // len(sizes) * len(sizes), 2.4, 2.5)
    for axes, (name, size) in zip(each, product(names, sizes), strict=True):
        people = recovered.filter((recovered["trials"].to_numpy() == size) & (labels == name))
        against(axes, people["truth"].to_numpy(), people["estimate"].to_numpy(), correlation(scores[size, name]["r"]))
        axes.set(xlabel=f"True {with_unit(name)}", ylabel=f"Estimate from {size:,} trials")


@captioned("The error of the estimates as trials are added.")
def errors(figure: "Figure", table: Lookup) -> None:
    """Figure 2B of van der Velde et al. (2021), with the error of guessing from the prior dashed."""
    scores = table("recovery")
    names = pc.unique(scores["parameter"]).to_pylist()[:_MOST_PANELS]
    for axes, name in zip(panels(figure, len(names), 4, 2.4, 2.1), names, strict=True):
        own = scores.filter(pc.field("parameter") == name)
        axes.plot(own["trials"].to_numpy(), own["mae"].to_numpy(), "o-", color=BLUE, markersize=3)
        axes.plot(own["trials"].to_numpy(), own["prior_mae"].to_numpy(), "--", color=GREY)
        axes.set(xscale="log", ylim=(0, None))
        axes.set_title(with_unit(name), fontsize="medium")
        if len(own) <= 4:
            axes.set_xticks(own["trials"].to_pylist())
        axes.xaxis.set_major_formatter("{x:,g}")
        axes.xaxis.set_minor_formatter("")
    figure.supxlabel("Trials for each participant (dashed: guessing from the prior)", fontsize="medium")
    figure.supylabel("Mean absolute error", fontsize="medium")
