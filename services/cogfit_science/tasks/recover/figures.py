"""Estimates against the truth, for each parameter and number of trials."""

from itertools import product
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from cogfit_science.design.design_matrix import labelled
from cogfit_science.models.registry import with_unit
from cogfit_science.reporting.drawing import BLUE, GREY, Lookup, captioned, panels, plain_log_axis
from cogfit_science.reporting.scatter import against, correlation
from cogfit_science.tasks.recover.spec import RecoverSpec

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_ROWS, _MOST_COLUMNS, _MOST_PANELS = 12, 4, 30


def _quantity_names(spec: RecoverSpec, recovered: pa.Table) -> NDArray[np.str_]:
    """Names each row of the table `recovered` as the table `recovery` does, such as `t0[load=high]`."""
    factors = sorted({name for setting in spec.model.parameters.values() for name in setting.levels})
    rows = recovered.select(["parameter", *factors]).to_pylist()
    return np.array(
        [labelled(row["parameter"], {name: row[name] for name in factors if row[name] is not None}) for row in rows]
    )


@captioned("Estimates against the true values. On the dashed line the two agree.")
def recovery(figure: Figure, table: Lookup) -> None:
    scores = {(row["trials"], row["parameter"]): row for row in table("recovery").to_pylist()}
    recovered = table("recovered")
    sizes, names = (list(dict.fromkeys(labels)) for labels in zip(*scores, strict=True))
    labels = _quantity_names(RecoverSpec.model_validate(table.spec), recovered)
    truth = recovered["truth"].to_numpy()
    names = [name for name in names if name in labels]
    names = ([name for name in names if np.ptp(truth[labels == name]) > 1e-9] or names)[:_MOST_ROWS]
    sizes = [sizes[k] for k in np.unique(np.linspace(0, len(sizes) - 1, _MOST_COLUMNS).round().astype(int))]
    grid = panels(figure, len(names) * len(sizes), _MOST_COLUMNS // len(sizes) * len(sizes), 2.4, 2.5)
    for axes, (name, size) in zip(grid, product(names, sizes), strict=True):
        people = recovered.filter((recovered["trials"].to_numpy() == size) & (labels == name))
        against(axes, people["truth"].to_numpy(), people["estimate"].to_numpy(), correlation(scores[size, name]["r"]))
        axes.set(xlabel=f"True {with_unit(name)}", ylabel=f"Estimate from {size:,} trials")


@captioned("The error of the estimates as trials are added.")
def errors(figure: Figure, table: Lookup) -> None:
    """Draws Figure 2B of van der Velde et al. (2021), with the error of guessing from the prior dashed."""
    scores = table("recovery")
    names = pc.unique(scores["parameter"]).to_pylist()[:_MOST_PANELS]
    for axes, name in zip(panels(figure, len(names), 4, 2.4, 2.1), names, strict=True):
        rows = scores.filter(pc.field("parameter") == name)
        sizes, prior_mae = rows["trials"].to_numpy(), rows["prior_mae"].to_numpy()
        axes.plot(sizes, rows["mae"].to_numpy(), "o-", color=BLUE, markersize=3)
        if len(sizes) == 1:  # A line through one point would not show.
            sizes, prior_mae = sizes * [0.5, 2], prior_mae.repeat(2)
        axes.plot(sizes, prior_mae, "--", color=GREY)
        plain_log_axis(axes)
        axes.set(ylim=(0, None))
        axes.set_title(with_unit(name), fontsize="medium")
        if len(rows) <= 4:
            axes.set_xticks(rows["trials"].to_pylist())
    figure.supxlabel("Trials for each participant (dashed: guessing from the prior)", fontsize="medium")
    figure.supylabel("Mean absolute error", fontsize="medium")
