"""Choices and RTs beside a fit: Figure 4 of van der Velde et al. (2021), and a quantile-probability plot."""

from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING

import numpy as np
from pydantic import TypeAdapter

from cogfit_science.design.design import Designer
from cogfit_science.design.fitted import fitted_values
from cogfit_science.design.observable import Observable
from cogfit_science.models.registry import AnyModel
from cogfit_science.numerics.arrays import Floats, Trials
from cogfit_science.reporting.drawing import GREY, ORANGE, Lookup, captioned, panels
from cogfit_science.trials.tables import from_table, grouped_trials
from cogfit_science.trials.variables import stored

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_PANELS, _MOST_GROUPS, _MOST_CONDITIONS = 12, 2000, 8
_QUANTILES = np.array([0.1, 0.3, 0.5, 0.7, 0.9])
_LEAST_RESPONSES = 5


def _groups(table: Lookup) -> Iterator[tuple[list[str], Trials, Observable]]:
    """The conditions of the fits that have every estimate: their labels, responses, and what is predicted of them."""
    spec: AnyModel = TypeAdapter(AnyModel).validate_python(table.spec["model"])
    keys, values = fitted_values(spec, table.spec["by"], table)
    whole = np.flatnonzero(~np.isnan([column.to_numpy() for column in values.columns]).any(axis=0))[:_MOST_GROUPS]
    keys, designer, factors = keys.take(whole), Designer(spec), data_factors(table)
    rows, sizes = grouped_trials(table("trials"), keys)
    for key, own, end, size in zip(
        keys.to_pylist(), values.take(whole).to_pylist(), np.cumsum(sizes), sizes, strict=True
    ):
        design, trials = designer(from_table(rows[end - size : end]))
        conditions = np.array([stored(trials, name) for name in factors], dtype=str).reshape(len(factors), size)
        for levels in sorted(set(map(tuple, conditions.T.tolist()))):
            among = np.equal(conditions.T, np.array(levels, dtype=str)).all(axis=1)
            if (among := among & ~np.isnan(trials["rt"])).any():
                predicted = Observable(design, design.values_at(own), trials, among)
                yield [*key.values(), *levels], {k: v[among] for k, v in trials.items()}, predicted


def data_factors(table: Lookup) -> list[str]:
    """Those of the formulas that are in the data."""
    named = (name for setting in table.spec["model"]["parameters"].values() for name in setting.get("reference", ()))
    return [name for name in dict.fromkeys(named) if {name, f"~{name}"} & set(table("trials").column_names)]


@captioned("Observed RTs (grey) and the fitted density (orange), for up to twelve fits.")
def distributions(figure: "Figure", table: Lookup) -> None:
    groups = list(islice(_groups(table), _MOST_PANELS))
    for axes, (labels, trials, predicted) in zip(panels(figure, len(groups), 3, 3, 1.9), groups, strict=True):
        edges = np.linspace(0, 1.2 * np.quantile(trials["rt"], 0.97), 21)
        fine = np.linspace(0, edges[-1], 150)
        for sign, correct in ((-1, False), (1, True)):
            counts = np.histogram(trials["rt"][trials["correct"] == correct], edges)[0]
            axes.stairs(counts / len(trials["rt"]) / edges[1], sign * edges, fill=True, color=GREY, alpha=0.4)
            density = np.diff(np.interp(fine, predicted.times, predicted.cumulative[int(correct)])) / fine[1]
            axes.plot(sign * (fine[1:] - fine[1] / 2), density, color=ORANGE)
        axes.text(
            0.02,
            0.97,
            f"{len(trials['rt']):,} trials\n{trials['correct'].mean():.0%} correct",
            transform=axes.transAxes,
            va="top",
            fontsize="small",
        )
        axes.set_title(", ".join(labels)[:40], fontsize="medium")
    figure.supxlabel("RT (s), with errors as negative", fontsize="medium")
    figure.supylabel("Density (1/s)", fontsize="medium")


@captioned("RT quantiles against the share of each response, averaged over participants.")
def quantiles(figure: "Figure", table: Lookup) -> None:
    """Each condition's quantiles, averaged over the people who gave enough of that response."""
    points: dict[str, dict[bool, list[Floats]]] = {}
    for (_, *labels), trials, predicted in _groups(table):
        for correct, share in ((False, 1 - predicted.accuracy), (True, predicted.accuracy)):
            if len(rts := trials["rt"][trials["correct"] == correct]) >= _LEAST_RESPONSES:
                both = [
                    [len(rts) / len(trials["rt"]), *np.quantile(rts, _QUANTILES)],
                    [share, *predicted.quantiles(correct, _QUANTILES)],
                ]
                points.setdefault(", ".join(labels), {}).setdefault(correct, []).append(np.array(both))
    axes = figure.subplots()
    for number, (condition, responses) in enumerate(islice(points.items(), _MOST_CONDITIONS)):
        for first, people in enumerate(responses.values()):
            (seen, *observed), (expected, *fitted) = np.mean(people, axis=0)
            label = condition[:30] if condition and not first else None
            axes.plot([seen] * len(observed), observed, "o", color=f"C{number}", fillstyle="none", label=label)
            axes.plot([expected] * len(fitted), fitted, "x-", color=f"C{number}", linewidth=0.6)
    axes.set(xlim=(0, 1), xlabel="Share of responses: errors, and correct ones", ylabel="RT quantiles, 0.1 to 0.9 (s)")
    axes.set_title("Observed (circles) and fitted (crosses)", fontsize="medium")
    if axes.get_legend_handles_labels()[0]:
        figure.legend(title=", ".join([*table.spec["by"], *data_factors(table)])[:40], loc="outside right upper")
