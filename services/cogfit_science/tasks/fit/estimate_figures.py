"""Each participant's estimates: Figure 5 of van der Velde et al. (2021)."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pyarrow as pa
import pyarrow.compute as pc

from cogfit_science.design.design_matrix import term_name
from cogfit_science.design.model import MATCH
from cogfit_science.design.settings import factors_and_covariates
from cogfit_science.models.registry import with_unit
from cogfit_science.reporting.drawing import Lookup, captioned
from cogfit_science.reporting.labels import cell_labels
from cogfit_science.reporting.notes import note_fits, note_names
from cogfit_science.reporting.strips import LONGEST_LEVEL, Strips, draw_strips
from cogfit_science.tasks.fit.finished import factor_columns
from cogfit_science.tasks.fit.spec import FitSpec
from cogfit_science.trials.variables import natural_order

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@captioned("Each participant's estimates. The black points are medians.")
def estimates(figure: Figure, table: Lookup) -> None:
    strips, fixed, undetermined = [], [], []
    for name, rows in _quantities(table):
        if not len(free := rows.filter(pc.field("status") != "fixed")):
            fixed.append(name)
        elif free["estimate"].null_count == len(free):
            undetermined.append(name)
        else:
            strips.append(_strips(name, rows))
    note_fits(figure, table)
    note_names(figure, "Fixed, and so not drawn", fixed)
    note_names(figure, "Not determined by the data, and so not drawn", undetermined)
    draw_strips(figure, strips)


def _quantities(table: Lookup) -> Iterator[tuple[str, pa.Table]]:
    """Yields the rows of each parameter, and of each covariate's coefficient, which no cell would show."""
    estimates, settings = table("estimates"), FitSpec.model_validate(table.spec).model.parameters
    for name in pc.unique(estimates["parameter"]).to_pylist():
        yield name, estimates.filter(pc.field("parameter") == name)
    covariates = {name for name, is_factor in factors_and_covariates(settings).items() if not is_factor}
    covariates |= {name for setting in settings.values() for name in setting.terms.transforms}
    if covariates:
        coefficients = table("coefficients")
        terms = zip(coefficients["parameter"].to_pylist(), coefficients["term"].to_pylist(), strict=True)
        for name, term in dict.fromkeys(terms):
            if covariates.intersection(term.split(":")):
                is_term = (pc.field("parameter") == name) & (pc.field("term") == term)
                yield term_name(name, term), coefficients.filter(is_term)


def _strips(name: str, rows: pa.Table) -> Strips:
    factors = [factor for factor in factor_columns(rows) if rows[factor].null_count < len(rows)]
    factors.sort(key=lambda factor: factor != MATCH)  # A line then joins the conditions of one accumulator.
    columns = [rows[factor].cast(pa.string()).fill_null("").to_pylist() for factor in factors]
    cells = list(zip(*columns, strict=True)) or [()] * len(rows)
    statuses = rows["status"].to_pylist()
    free = {cell for cell, status in zip(cells, statuses, strict=True) if status != "fixed"}
    order = sorted(set(cells), key=lambda cell: (list(map(natural_order, cell)), cell))
    labels = {
        cell: label if cell in free else f"{label} (fixed)"
        for cell, label in zip(order, cell_labels(order, LONGEST_LEVEL - len(" (fixed)")), strict=True)
    }
    return Strips(
        quantity=with_unit(name),
        factor=", ".join(factors),
        levels=[labels[cell] for cell in cells],
        values=rows["estimate"].to_numpy(),
        order=list(labels.values()),
        series=[cell[:-1] for cell in order],
        title="Shared by everyone" if set(statuses) - {"fixed"} == {"shared"} else "",
    )
