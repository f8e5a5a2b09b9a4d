"""Each participant's mean at each level: Figure 3 of van der Velde et al. (2021)."""

from collections import defaultdict
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING

import pyarrow as pa
import pyarrow.compute as pc

from cogfit_science.models.registry import with_unit
from cogfit_science.reporting.drawing import Lookup, captioned
from cogfit_science.reporting.notes import note
from cogfit_science.reporting.phrases import joined
from cogfit_science.reporting.strips import Strips, draw_strips
from cogfit_science.specs import formulas
from cogfit_science.tasks import tabular
from cogfit_science.tasks.effects.means import CROSSED, by_cell
from cogfit_science.trials.variables import natural_order

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@captioned("Each participant's value at each level. The black points are medians.")
def means(figure: Figure, table: Lookup) -> None:
    models, variables, strips = table("models").to_pylist(), formulas.parse(table.spec["formula"]).kinds, []
    all_means = by_cell(table)
    for model in models:
        name, is_skewed = model["outcome"], model["family"] == "gamma"
        rows = all_means.filter(pc.field("outcome") == name)
        label = {"rt": "RT (s)", "correct": "accuracy"}.get(name) or with_unit(name)
        order, series = _lines(rows)
        strips.append(
            Strips(
                quantity=f"Median {label}" if is_skewed else label,
                factor=rows["factor"][0].as_py(),
                levels=rows["level"].to_pylist(),
                values=rows["median" if is_skewed else "mean"].to_numpy(),
                order=order,
                series=series,
            )
        )
    draw_strips(figure, strips)
    if hidden := [name for name in variables if name not in strips[0].factor.split(CROSSED)]:
        note(figure, f"Does not show {joined(hidden)}, which the table 'effects' has.")
    if any(model.get("adjustment") for model in models):
        note(figure, "Shows the estimates as they were fitted, before the tests adjusted them.")


def _lines(means: pa.Table) -> tuple[list[str], list[int]]:
    """Orders the levels, and numbers the line that each is on. Only levels that have people in common are joined."""
    people = defaultdict[str, set[str]](set)
    for level, participant in tabular.labels(means.select(["level", "participant"])):
        people[level].add(participant)
    order = sorted(people, key=lambda level: (natural_order(level), level))
    return order, list(accumulate((people[a].isdisjoint(people[b]) for a, b in pairwise(order)), initial=0))
