"""A hierarchical fit's chains, its participants side by side, and what it predicts."""

from typing import TYPE_CHECKING

import numpy as np

from cogfit_science.inference.bayes import draws
from cogfit_science.models.registry import with_unit
from cogfit_science.reporting.drawing import (
    BLUE,
    GREY,
    MOST_LEVELS,
    MOST_PANELS,
    ORANGE,
    Lookup,
    captioned,
    label_levels,
    level_room,
    panels,
)
from cogfit_science.reporting.grid import TITLE_LETTERS, grid
from cogfit_science.reporting.labels import cell_labels, shortened, term_labels
from cogfit_science.reporting.notes import note, note_names, note_shown, show_first
from cogfit_science.tasks.fit import predictive_check
from cogfit_science.tasks.fit.predictive_check import MEASURES, REPLICATES
from cogfit_science.tasks.fit.spec import FitSpec

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_LONGEST_NAME = 14


def _scales(table: Lookup) -> dict[str, str]:
    """Labels each parameter's axis. One on a log scale is no longer in seconds."""
    return {
        row["parameter"]: with_unit(row["parameter"])
        if row["scale"] == "identity"
        else f"{row['scale']} {row['parameter']}"
        for row in table("population").to_pylist()
    }


@captioned("The draws of the population's means, in a colour for each chain. Chains that have converged overlap.")
def trace(figure: Figure, table: Lookup) -> None:
    means, scales = draws.read(table.file(draws.FILE))["mean"], _scales(table)
    rows = show_first(figure, table("population").to_pylist(), MOST_PANELS, "terms")
    names = term_labels(means["term"].values.tolist()[: len(rows)], TITLE_LETTERS)
    titles = [
        name + (f"\nR-hat {row['rhat']:.3f}" if row["rhat"] else "") for name, row in zip(names, rows, strict=True)
    ]
    all_axes = grid(figure, titles, 3, (2.4, 1.2), ("Draw", "The population's mean"), is_labelled=(False, True))
    for k, (axes, row) in enumerate(zip(all_axes, rows, strict=True)):
        axes.plot(means.values[..., k].T, linewidth=0.4, alpha=0.7, rasterized=True)
        axes.set_ylabel(scales[row["parameter"]], fontsize=9)


@captioned("Each participant's posterior median and 95% interval, in order of size. A term is on its formula's scale.")
def forest(figure: Figure, table: Lookup) -> None:
    posterior, scales = draws.read(table.file(draws.FILE)), _scales(table)
    varying, people = posterior["varying"].values.tolist(), posterior["participant"].values.tolist()
    terms = show_first(figure, varying, MOST_PANELS, "terms that differ between participants")
    common = [term for term in posterior["term"].values.tolist() if term not in varying]
    note_names(figure, "The same for everyone, and so not drawn", common)
    is_named = len(people) <= MOST_LEVELS
    if not is_named:
        note(figure, f"Shows all {len(people):,} participants, who are too many to name.")
    names = shortened(people, _LONGEST_NAME) if is_named else [""]
    size, titles = (1.9, 0.3 + 0.12 * len(people) if is_named else 2.5), term_labels(terms, TITLE_LETTERS)
    all_axes = grid(figure, titles, 4, size, ("", "Participants"), names, is_labelled=(True, False))
    for axes, term in zip(all_axes, terms, strict=True):
        drawn = posterior["individual"].sel(own_term=term).values
        lower, median, upper = np.quantile(drawn, [0.025, 0.5, 0.975], axis=(0, 1))
        order, places = np.argsort(median), np.arange(len(people))
        axes.hlines(places, lower[order], upper[order], BLUE, linewidth=1 if is_named else 0.4)
        axes.plot(median[order], places, ".", color="black", markersize=4 if is_named else 1)
        axes.set(yticks=[], ylim=(-1, len(people)))
        parameter, has_formula, _ = term.partition(":")
        axes.set_xlabel(scales[parameter] if has_formula else with_unit(parameter), fontsize=9)
        beside = axes.get_yaxis_transform()
        for place, person in enumerate(order if is_named else ()):  # A tick costs several times as much as a text.
            axes.text(-0.03, place, names[person], transform=beside, ha="right", va="center_baseline", size="x-small")


@captioned(
    f"Accuracy and correct RTs over all participants, as observed and as simulated from {REPLICATES} posterior draws."
)
def predictive(figure: Figure, table: Lookup) -> None:
    rng = np.random.default_rng(0)
    check = predictive_check.check(FitSpec.model_validate(table.spec), table, rng)
    note_shown(figure, check.people, len(table("fits")), "participants")
    names = cell_labels(show_first(figure, check.conditions, MOST_LEVELS, "conditions"))
    places, room = np.arange(len(names)), level_room(names)
    across, (factors,) = 4 if room.width < 3 else 2 if room.width < 6 else 1, cell_labels([check.factors])
    all_axes = panels(figure, len(MEASURES), across, room.width, 2.7 + room.label_height)
    for k, (axes, label) in enumerate(zip(all_axes, MEASURES, strict=True)):
        jittered, replicated = places + rng.uniform(-0.15, 0.15, (len(check.replicated), 1)), check.replicated
        axes.plot(jittered.ravel(), replicated[:, places, k].ravel(), ".", color=GREY, alpha=0.5, label="Simulated")
        axes.plot(places, check.observed[places, k], "D", color=ORANGE, markeredgecolor="black", label="Observed")
        label_levels(axes, names, panel_width=room.width)
        axes.set(xlabel=factors or "All trials", ylabel=label)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper right", ncols=2)
