"""Choices and RTs beside a fit: Figure 4 of van der Velde et al. (2021), and a quantile-probability plot."""

from collections.abc import Iterable
from itertools import batched, islice
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cogfit_science.numerics.arrays import Floats
from cogfit_science.reporting.drawing import COLOURS, GREY, MOST_LEVELS, ORANGE, Lookup, captioned, panels
from cogfit_science.reporting.fonts import inches
from cogfit_science.reporting.grid import TITLE_LETTERS, grid
from cogfit_science.reporting.labels import cell_labels, shortened, width
from cogfit_science.reporting.notes import note, note_fits, note_shown, show_first
from cogfit_science.reporting.phrases import counted
from cogfit_science.tasks.fit.conditions import Condition, data_factors, each_condition
from cogfit_science.tasks.fit.spec import FitSpec
from cogfit_science.trials.variables import natural_order, stored_name

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_USUAL_PANELS = 24
_QUANTILES = np.array([0.1, 0.3, 0.5, 0.7, 0.9])
_LEAST_RESPONSES = 5
_NODES_OF_A_DENSITY, _NODES_OF_QUANTILES = 4000, 1000  # A density takes more to look smooth.
_BESIDE: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1, 1), "alignment": "left", "handletextpad": 0.2}

type _Cell = tuple[str, ...]


class _Quantiles(NamedTuple):
    """One column of points in a quantile-probability plot, which is of errors or of correct responses."""

    observed_share: float
    observed_rts: Floats
    predicted_share: float
    predicted_rts: Floats


def _in_order(cell: Iterable[str]) -> list[list[tuple[float, str]]]:
    return list(map(natural_order, cell))


def _count_cells(spec: FitSpec, trials: pa.Table) -> int:
    """Counts the combinations of levels that have a response."""
    factors = [stored_name(name, trials.column_names) for name in data_factors(spec, trials)]
    columns = list(dict.fromkeys([*spec.by, *factors]))
    cells = trials.select(columns).filter(pc.invert(pc.is_null(trials["rt"], nan_is_null=True)))
    return len(cells.group_by(columns, use_threads=False).aggregate([])) if columns else 1


@captioned("Observed RTs (grey) and the fitted density (orange), without the far tail.")
def distributions(figure: Figure, table: Lookup) -> None:
    spec = FitSpec.model_validate(table.spec)
    cells = _count_cells(spec, table("trials"))
    most = min(max(cells, _USUAL_PANELS), MOST_LEVELS)
    shown = list(islice(each_condition(spec, table, _NODES_OF_A_DENSITY), most + 1))
    if len(shown) > most:  # A participant is shown whole, unless they alone have too many conditions.
        shown = [each for each in shown if each.participant != shown[most].participant] or shown[:most]
    people = {condition.participant: place for place, condition in enumerate(shown)}
    shown.sort(key=lambda condition: (people[condition.participant], _in_order(condition.levels)))
    everyone = pc.unique(table("fits")["participant"]).to_pylist()
    note_shown(figure, len(people), len(everyone), "participants")
    note_shown(figure, len({tuple(condition.levels) for condition in shown}), cells, "conditions")

    # A name keeps what tells it from everyone's, and not just from those that are shown.
    names = shortened([*(condition.participant for condition in shown), *everyone], TITLE_LETTERS)[: len(shown)]
    levels = cell_labels([condition.levels for condition in shown], TITLE_LETTERS)
    parts = [list(filter(None, pair)) for pair in zip(names, levels, strict=True)]
    separator = "\n" if any(width(": ".join(pair)) > TITLE_LETTERS for pair in parts) else ": "
    titles = list(map(separator.join, parts))
    across, labels = 3 if cells in (3, 6, 9) else 4, ("RT (s), with errors as negative", "Density (1/s)")
    for axes, condition in zip(grid(figure, titles, across, (1.9, 1.2), labels), shown, strict=True):
        _draw_distribution(axes, condition)


def _draw_distribution(axes: Axes, condition: Condition) -> None:
    rts, predicted = condition.rts, condition.predicted
    edges, bin_width = np.linspace(0, 1.2 * np.quantile(rts, 0.97), 21, retstep=True)
    times, step = np.linspace(0, edges[-1], 150, retstep=True)
    counts, _ = np.histogram(np.where(condition.correct, rts, -rts), edges := np.append(-edges[:0:-1], edges))
    axes.fill_between(edges, np.append(counts, 0) / len(rts) / bin_width, step="post", color=GREY, alpha=0.4, lw=0)
    errors, corrects = (np.diff(np.interp(times, predicted.times, row)) / step for row in predicted.cumulative)
    middles = times[1:] - step / 2
    axes.plot(np.append(-middles[::-1], middles), np.append(errors[::-1], corrects), color=ORANGE)
    counts_text = f"{counted(len(rts), 'trial')}\n{condition.correct.mean():.0%} correct"
    axes.text(0.03, 0.97, counts_text, transform=axes.transAxes, va="top", fontsize="small")
    axes.set_ylim(0, None)
    axes.locator_params(nbins=3)


@captioned("RT quantiles against the share of each response, averaged over participants. Errors are mostly at left.")
def quantiles(figure: Figure, table: Lookup) -> None:
    from matplotlib.lines import Line2D

    spec = FitSpec.model_validate(table.spec)
    by_cell = _mean_quantiles(figure, spec, table)
    cells = show_first(figure, sorted(by_cell, key=_in_order), MOST_LEVELS, "conditions")
    names = dict(zip(cells, cell_labels(cells, 36), strict=True))
    (title,) = cell_labels([[*spec.by, *data_factors(spec, table("trials"))]], 36)
    # Conditions are spread evenly over as many panels as it takes for each to have its own colour.
    count = -(-len(cells) // (len(COLOURS) - 1)) or 1
    groups = list(batched(cells, -(-len(cells) // count) or 1, strict=False)) or [()]
    legend_width = 0.7 + inches([title, *names.values()], 9) if title else 0
    size = (4 + legend_width, 2.8) if len(groups) > 1 else (5.5 + legend_width, 3.2)
    all_axes = panels(figure, len(groups), 1 if legend_width > 2.5 else 2, *size)
    for axes, group in zip(all_axes, groups, strict=True):
        for cell, colour in zip(group, COLOURS, strict=False):
            for column in by_cell[cell]:
                ones = np.ones(len(_QUANTILES))
                axes.plot(column.observed_share * ones, column.observed_rts, "o", color=colour, fillstyle="none")
                axes.plot(column.predicted_share * ones, column.predicted_rts, "x-", color=colour, linewidth=0.6)
        axes.set(xlim=(-0.02, 1.02), xlabel="Share of responses: errors, and correct ones")
        axes.set_ylabel("RT quantiles, 0.1 to 0.9 (s)")
        if axes is not all_axes[0]:
            axes.sharey(all_axes[0])
        if title and group:
            marks = [Line2D([], [], color=colour, marker="s", linestyle="") for colour in COLOURS[: len(group)]]
            labels = [names[cell] for cell in group]
            axes.legend(marks, labels, title=title, fontsize=9, title_fontsize=9, **_BESIDE)
    all_axes[0].autoscale(axis="y")
    figure.suptitle("Observed (circles) and fitted (crosses)", fontsize="medium")


def _mean_quantiles(figure: Figure, spec: FitSpec, table: Lookup) -> dict[_Cell, list[_Quantiles]]:
    """Averages each condition's quantiles over those who gave enough of that response, and notes who is left out."""
    gathered, fits, too_few = dict[_Cell, dict[bool, list[_Quantiles]]](), set[_Cell](), list[bool]()
    for participant, levels, all_rts, is_correct, predicted in each_condition(spec, table, _NODES_OF_QUANTILES):
        fits.add((participant, *levels[: len(spec.by)]))
        for correct, share in ((False, 1 - predicted.accuracy), (True, predicted.accuracy)):
            too_few.append(len(rts := all_rts[is_correct == correct]) < _LEAST_RESPONSES)
            if not too_few[-1]:
                observed = len(rts) / len(all_rts), np.quantile(rts, _QUANTILES)
                column = _Quantiles(*observed, share, predicted.quantiles(correct, _QUANTILES))
                gathered.setdefault(tuple(levels), {}).setdefault(correct, []).append(column)
    note_fits(figure, table, len(fits))
    note_shown(figure, len(gathered), _count_cells(spec, table("trials")), "conditions")
    if any(too_few):
        sets = f"{sum(too_few):,} of {len(too_few):,} sets of a participant's errors or correct responses"
        note(figure, f"Leaves out {sets}, which have fewer than {_LEAST_RESPONSES} RTs.")
    return {cell: list(map(_mean, by_response.values())) for cell, by_response in gathered.items()}


def _mean(people: list[_Quantiles]) -> _Quantiles:
    return _Quantiles._make(np.mean(field, axis=0) for field in zip(*people, strict=True))
