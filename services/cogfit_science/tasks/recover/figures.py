"""Estimates against the truth, for each parameter and number of trials."""

from itertools import product
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from cogfit_science.design.design_matrix import labelled
from cogfit_science.models.registry import with_unit
from cogfit_science.numerics.arrays import Ints
from cogfit_science.reporting.drawing import BLUE, GREY, MOST_PANELS, Lookup, captioned, plain_log_axis
from cogfit_science.reporting.grid import TITLE_LETTERS, grid
from cogfit_science.reporting.labels import term_labels
from cogfit_science.reporting.notes import note, note_fits, note_names, note_shown, show_first
from cogfit_science.reporting.scatter import against, correlation
from cogfit_science.tasks.fitting import fit_tables
from cogfit_science.tasks.recover.spec import RecoverSpec

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_USUAL_COLUMNS, _MOST_COLUMNS = 4, 6


def _quantity_names(spec: RecoverSpec, recovered: pa.Table) -> NDArray[np.str_]:
    """Names each row of the table `recovered` as the table `recovery` does, such as `t0[load=high]`."""
    factors = sorted(fit_tables.factors(spec.model.parameters))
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
    note_names(figure, "Coefficients, which are in the table but not drawn", [n for n in names if n not in labels])
    names = [name for name in names if name in labels]
    varied = [name for name in names if np.unique(truth[labels == name].round(9)).size > 1] or names
    note_names(figure, "The same for everyone, and so not drawn", [name for name in names if name not in varied])
    names = show_first(figure, varied, MOST_PANELS, "parameters")
    columns = min(len(sizes), _MOST_COLUMNS, 2 * MOST_PANELS // max(len(names), 1))
    note_shown(figure, columns, len(sizes), "numbers of trials")
    sizes = [sizes[k] for k in np.linspace(len(sizes) - 1, 0, columns).round().astype(int)[::-1]]
    titles = [
        f"{title}\n{size:,} trials, {correlation(scores.get((size, name), {}).get('r'))}".removesuffix(", ")
        for (name, title), size in product(zip(names, _titles(names), strict=True), sizes)
    ]
    all_axes = grid(figure, titles, max(_USUAL_COLUMNS // columns, 1) * columns, (1.8, 1.8), ("True value", "Estimate"))
    drawn = missing = 0
    for axes, (name, size) in zip(all_axes, product(names, sizes), strict=True):
        people = recovered.filter((recovered["trials"].to_numpy() == size) & (labels == name))
        against(axes, people["truth"].to_numpy(), people["estimate"].to_numpy())
        drawn, missing = drawn + len(people), missing + people["estimate"].null_count
    note_fits(figure, table)
    if missing:
        note(figure, f"Leaves out the estimates that the data did not determine: {missing:,} of {drawn:,}.")


def _titles(names: list[str]) -> list[str]:
    return term_labels(list(map(with_unit, names)), TITLE_LETTERS)


@captioned("The error of the estimates as trials are added.")
def errors(figure: Figure, table: Lookup) -> None:
    """Draws Figure 2B of van der Velde et al. (2021), with the error of guessing from the prior dashed."""
    scores = table("recovery")
    names = show_first(figure, pc.unique(scores["parameter"]).to_pylist(), MOST_PANELS, "parameters")
    labels = "Trials for each participant (dashed: guessing from the prior)", "Mean absolute error"
    for axes, name in zip(grid(figure, _titles(names), 4, (1.8, 1.4), labels), names, strict=True):
        rows = scores.filter(pc.field("parameter") == name)
        sizes, prior_mae = rows["trials"].to_numpy(), rows["prior_mae"].to_numpy()
        axes.plot(sizes, rows["mae"].to_numpy(), "o-", color=BLUE, markersize=3)
        if len(sizes) == 1:  # A line through one point would not show.
            sizes, prior_mae = sizes * [0.5, 2], prior_mae.repeat(2)
        axes.plot(sizes, prior_mae, "--", color=GREY)
        plain_log_axis(axes)
        axes.set(ylim=(0, 1.05 * axes.get_ylim()[1]))
        if (counts := rows["trials"].to_numpy()).max() < 100 * counts.min():  # Powers of ten would be too few.
            axes.set_xticks(_spaced(counts))


def _spaced(counts: Ints) -> list[int]:
    """Picks those of the ascending counts whose labels have room on a logarithmic axis."""
    picked, least_ratio = [counts[0]], (counts[-1] / counts[0]) ** 0.24
    for count in counts[1:]:
        if count >= least_ratio * picked[-1]:
            picked.append(count)
    return picked
