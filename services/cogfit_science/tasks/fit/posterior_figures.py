"""A hierarchical fit's chains, its participants side by side, and what it predicts."""

from typing import TYPE_CHECKING

import numpy as np
import pyarrow.compute as pc
from pydantic import TypeAdapter

from cogfit_science.design.design import Designer
from cogfit_science.inference.bayes import draws
from cogfit_science.models.registry import AnyModel, with_unit
from cogfit_science.numerics.arrays import Floats, Trials, scored
from cogfit_science.reporting.drawing import BLUE, GREY, ORANGE, Lookup, captioned, panels
from cogfit_science.tasks.fit.response_figures import data_factors
from cogfit_science.trials.tables import from_table, grouped_trials
from cogfit_science.trials.variables import natural_order, stored

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_PANELS, _MOST_NAMES, _MOST_PEOPLE, _MOST_CONDITIONS, _REPLICATES = 12, 30, 200, 8, 40
_MEASURES = ("Accuracy", "RT, 10% quantile (s)", "Median RT (s)", "RT, 90% quantile (s)")


@captioned("Each chain's draws of the population's means. Chains that have converged overlap.")
def trace(figure: "Figure", table: Lookup) -> None:
    means, rows = draws.read(table.file(draws.FILE))["mean"], table("population").to_pylist()[:_MOST_PANELS]
    for k, (axes, row) in enumerate(zip(panels(figure, len(rows), 3, 3.2, 1.9), rows, strict=True)):
        axes.plot(means.values[..., k].T, linewidth=0.4, alpha=0.7, rasterized=True)
        axes.set_title(f"{str(means['term'].values[k])[:28]}, R-hat {row['rhat'] or np.nan:.3f}", fontsize="small")
        axes.set_ylabel(f"Mean, {row['scale']} scale" if row["scale"] != "identity" else "Mean")
    figure.supxlabel("Draw", fontsize="medium")


@captioned("Each participant's posterior median and 95% interval, in order of size. A term is on its formula's scale.")
def forest(figure: "Figure", table: Lookup) -> None:
    found = draws.read(table.file(draws.FILE))
    names, people = found["varying"].values.tolist()[:_MOST_PANELS], found["participant"].values
    is_named = len(people) <= _MOST_NAMES
    each = panels(figure, len(names), 4, 2.6, 1.2 + 0.12 * len(people) if is_named else 3)
    for axes, name in zip(each, names, strict=True):
        lower, median, upper = np.quantile(
            found["individual"].sel(own_term=name).values, [0.025, 0.5, 0.975], axis=(0, 1)
        )
        order, places = np.argsort(median), np.arange(len(people))
        axes.hlines(places, lower[order], upper[order], BLUE, linewidth=1 if is_named else 0.4)
        axes.plot(median[order], places, ".", color="black", markersize=4 if is_named else 1)
        axes.set_yticks(
            places[: len(people) * is_named], [str(own)[:12] for own in people[order] if is_named], fontsize="x-small"
        )
        axes.set_xlabel(with_unit(name)[:32])
    figure.supylabel("Participants", fontsize="medium")


def _measures(trials: Trials, conditions: np.typing.NDArray[np.str_], levels: list[str]) -> Floats:
    found = np.full((len(levels), len(_MEASURES)), np.nan)
    for row, level in zip(found, levels, strict=True):
        if (own := (conditions == level) & scored(trials)).any():
            row[0] = trials["correct"][own].mean()
            rts = trials["rt"][own & ~np.isnan(trials["rt"]) & trials["correct"]]
            row[1:] = np.quantile(rts, [0.1, 0.5, 0.9]) if len(rts) else np.nan
    return found


@captioned("Accuracy and correct RTs over all participants, as observed and as simulated from 40 posterior draws.")
def predictive(figure: "Figure", table: Lookup) -> None:
    spec: AnyModel = TypeAdapter(AnyModel).validate_python(table.spec["model"])
    terms, drawn = draws.individuals(table.file(draws.FILE), _REPLICATES)
    keys = table("fits").filter(pc.field("fitted")).select(["participant"])[:_MOST_PEOPLE]
    (rows, sizes), designer, rng = grouped_trials(table("trials"), keys), Designer(spec), np.random.default_rng(0)
    observed, runs = from_table(rows), []
    for name, end, size in zip(keys[0].to_pylist(), np.cumsum(sizes), sizes, strict=True):
        design, trials = designer(from_table(rows[end - size : end]))
        runs.append([design.respond(trials, own, rng) for own in design.values_of_draws(terms, drawn[name])])
    factors = data_factors(table)
    labels = zip(*(stored(observed, name).astype(str) for name in factors), strict=True)
    conditions = np.array([", ".join(own) for own in labels] or [""] * len(rows))
    levels = sorted(set(conditions[scored(observed)].tolist()), key=natural_order)[:_MOST_CONDITIONS]
    simulated = []
    for replicate in zip(*runs, strict=True):
        own = {name: np.concatenate([person[name] for person in replicate]) for name in ("rt", "correct")}
        outside = (own["rt"] < observed.get("rt_min", 0)) | (own["rt"] > observed.get("rt_max", np.inf))
        simulated.append(_measures(own | {"scored": scored(observed) & ~outside}, conditions, levels))
    seen, places = _measures(observed, conditions, levels), np.arange(len(levels))
    for k, (axes, label) in enumerate(zip(panels(figure, len(_MEASURES), 4, 2.5, 2.9), _MEASURES, strict=True)):
        jittered = places + rng.uniform(-0.15, 0.15, (len(simulated), 1))
        axes.plot(jittered.ravel(), np.array(simulated)[..., k].ravel(), ".", color=GREY, alpha=0.5, label="Simulated")
        axes.plot(places, seen[:, k], "D", color=ORANGE, markeredgecolor="black", label="Observed")
        axes.set_xticks(places, [level[:16] for level in levels], rotation=90 * (len("".join(levels)) > 24))
        axes.set(xlabel=", ".join(factors)[:30] or "All trials", ylabel=label, xlim=(-0.5, len(levels) - 0.5))
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper right", ncols=2)
