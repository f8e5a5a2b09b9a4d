"""A hierarchical fit's chains, its participants side by side, and what it predicts."""

from typing import TYPE_CHECKING

import numpy as np

from cogfit_science.inference.bayes import draws
from cogfit_science.models.registry import with_unit
from cogfit_science.reporting.drawing import BLUE, GREY, ORANGE, Lookup, captioned, label_levels, panels
from cogfit_science.tasks.fit import predictive_check
from cogfit_science.tasks.fit.predictive_check import MEASURES, REPLICATES
from cogfit_science.tasks.fit.spec import FitSpec

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_PANELS, _MOST_NAMES = 12, 30


@captioned("Each chain's draws of the population's means. Chains that have converged overlap.")
def trace(figure: Figure, table: Lookup) -> None:
    means, rows = draws.read(table.file(draws.FILE))["mean"], table("population").to_pylist()[:_MOST_PANELS]
    for k, (axes, row) in enumerate(zip(panels(figure, len(rows), 3, 3.2, 1.9), rows, strict=True)):
        axes.plot(means.values[..., k].T, linewidth=0.4, alpha=0.7, rasterized=True)
        axes.set_title(f"{str(means['term'].values[k])[:28]}, R-hat {row['rhat'] or np.nan:.3f}", fontsize="small")
        axes.set_ylabel(f"Mean, {row['scale']} scale" if row["scale"] != "identity" else "Mean")
    figure.supxlabel("Draw", fontsize="medium")


@captioned("Each participant's posterior median and 95% interval, in order of size. A term is on its formula's scale.")
def forest(figure: Figure, table: Lookup) -> None:
    posterior = draws.read(table.file(draws.FILE))
    terms, people = posterior["varying"].values.tolist()[:_MOST_PANELS], posterior["participant"].values
    is_named = len(people) <= _MOST_NAMES
    height = 1.2 + 0.12 * len(people) if is_named else 3
    for axes, term in zip(panels(figure, len(terms), 4, 2.6, height), terms, strict=True):
        drawn = posterior["individual"].sel(own_term=term).values
        lower, median, upper = np.quantile(drawn, [0.025, 0.5, 0.975], axis=(0, 1))
        order, places = np.argsort(median), np.arange(len(people))
        axes.hlines(places, lower[order], upper[order], BLUE, linewidth=1 if is_named else 0.4)
        axes.plot(median[order], places, ".", color="black", markersize=4 if is_named else 1)
        names = [str(person)[:12] for person in people[order]] if is_named else []
        axes.set_yticks(places[: len(names)], names, fontsize="x-small")
        axes.set_xlabel(with_unit(term)[:32])
    figure.supylabel("Participants", fontsize="medium")


@captioned(
    f"Accuracy and correct RTs over all participants, as observed and as simulated from {REPLICATES} posterior draws."
)
def predictive(figure: Figure, table: Lookup) -> None:
    rng = np.random.default_rng(0)
    check = predictive_check.check(FitSpec.model_validate(table.spec), table, rng)
    places = np.arange(len(check.conditions))
    for k, (axes, label) in enumerate(zip(panels(figure, len(MEASURES), 4, 2.5, 2.9), MEASURES, strict=True)):
        jittered = places + rng.uniform(-0.15, 0.15, (len(check.replicated), 1))
        axes.plot(jittered.ravel(), check.replicated[..., k].ravel(), ".", color=GREY, alpha=0.5, label="Simulated")
        axes.plot(places, check.observed[:, k], "D", color=ORANGE, markeredgecolor="black", label="Observed")
        label_levels(axes, check.conditions, longest=16)
        axes.set(xlabel=", ".join(check.factors)[:30] or "All trials", ylabel=label)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper right", ncols=2)
