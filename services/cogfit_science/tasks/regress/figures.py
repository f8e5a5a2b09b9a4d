"""How well the models predict, their choices of lambda, and their patterns."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from cogfit_science.models.registry import with_unit
from cogfit_science.reporting.drawing import BLUE, GREY, MOST_LEVELS, MOST_PANELS, ORANGE, Lookup, captioned, panels
from cogfit_science.reporting.fonts import inches
from cogfit_science.reporting.labels import short, shortened
from cogfit_science.reporting.notes import note, note_shown
from cogfit_science.reporting.phrases import counted
from cogfit_science.reporting.scatter import against, correlation
from cogfit_science.tasks.regress.stored import baselines_of, models_of, notes_of, rows_of, title

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Model = dict[str, Any]
_STRONGEST, _MOST_PATTERNS = 20, 8


def _panels(figure: Figure, models: list[Model], width: float, height: float) -> Iterator[tuple[Axes, Model]]:
    note_shown(figure, MOST_PANELS, len(models), "models")
    across = len({model["estimator"] for model in models})
    grid = panels(figure, min(len(models), MOST_PANELS), across if across > 1 else 3, width, height)
    for axes, model in zip(grid, models, strict=False):
        if len(models) > 1:
            axes.set_title(short(title(model)), fontsize="medium")
        yield axes, model


@captioned("Each participant's predicted against their observed outcome. Out of sample, it is the first split's.")
def predictions(figure: Figure, table: Lookup) -> None:
    models = models_of(table)
    columns = ["out_of_sample"] * (models[0]["r2_out_of_sample"] is not None) + ["in_sample"]
    if len(models) > 1:
        for axes, model in _panels(figure, models, 3.4, 3.5):
            _scatter(axes, table, model, columns[0])
        return
    # The panel in sample is Figure 6 of Rice & Stocco (2021).
    for axes, column in zip(figure.subplots(1, len(columns), squeeze=False)[0], columns, strict=True):
        _scatter(axes, table, models[0], column)
        axes.set_title("In sample, which flatters" if column == "in_sample" else "Out of sample", fontsize="medium")


def _scatter(axes: Axes, table: Lookup, model: Model, column: str) -> None:
    people, classes = rows_of(table("predictions"), model), notes_of(table("weights"))["targets"][model["outcome"]][1]
    outcome = short(with_unit(model["outcome"]) if "parameter" in table.spec["outcome"] else model["outcome"], 28)
    text, predicted = correlation(model[f"r_{column}"]), people[column].to_numpy()
    if column == "out_of_sample":
        text = f"AUC = {model['auc']:.2f}" if classes else f"{text}\nR² = {model['r2_out_of_sample']:.2f}".strip()
        text += f", p = {model['p_permutation']:.3f}" if model["p_permutation"] else ""
    if classes:
        sides = people["observed"].to_numpy()
        jitter = np.random.default_rng(0).uniform(-0.15, 0.15, len(sides))
        axes.scatter(sides + jitter, predicted, s=14, color=BLUE, alpha=0.6, linewidths=0)
        axes.axhline(sides.mean(), color=GREY, linewidth=0.8, linestyle="--", zorder=0)
        axes.set_xticks([0, 1], shortened(classes, 16))
        axes.set(xlim=(-0.6, 1.6), xlabel=outcome, ylabel=f"Score for {short(classes[1], 20)}", ymargin=0.2)
        axes.text(0.04, 0.97, text, transform=axes.transAxes, verticalalignment="top")
        return
    is_adjusted = "adjusted" in people.column_names
    against(axes, people["adjusted" if is_adjusted else "observed"].to_numpy(), predicted, text)
    axes.set(xlabel=f"Observed {outcome}" + ",\nless the confounds" * is_adjusted, ylabel=f"Predicted {outcome}")


@captioned(
    "Each model's out-of-sample r with its 95% interval, over the splits. Baselines are grey, and ceilings orange."
)
def scores(figure: Figure, table: Lookup) -> None:
    asked, axes = models_of(table), figure.subplots()
    models = asked + baselines_of(table)
    names = shortened([title(model) for model in models], 50)
    figure.set_size_inches(5 + inches(names, 10), 1 + 0.35 * len(models))
    for place, model in enumerate(models):
        colour, splits = BLUE if place < len(asked) else GREY, rows_of(table("repeats"), model)["r"].to_numpy()
        axes.plot(splits, np.full(len(splits), place), "|", color=colour, alpha=0.5, markersize=10)
        if model["r_out_of_sample"] is not None:
            axes.plot([model["r_lower"], model["r_upper"]], [place, place], color=colour)
            axes.plot(model["r_out_of_sample"], place, "o", color=colour)
        if model.get("r_ceiling") is not None:
            axes.plot(model["r_ceiling"], place, "|", color=ORANGE, markersize=16, markeredgewidth=2)
    axes.axvline(0, color=GREY, linewidth=0.8, linestyle="--", zorder=0)
    axes.set_yticks(range(len(models)), names)
    axes.set(ylim=(len(models) - 0.5, -0.5), xlabel="Out-of-sample r")


@captioned("The cross-validated error along the path of penalties.")
def cv(figure: Figure, table: Lookup) -> None:
    models = [model for model in models_of(table) if model["lambda"] is not None]
    for axes, model in _panels(figure, models, 7.4 if len(models) == 1 else 4.4, 3.1):
        curve, is_sparse = rows_of(table("cv"), model), model["estimator"] != "ridge"
        lambdas, mse, se, sizes = (curve[name].to_numpy() for name in ("lambda", "mse", "se", "n_selected"))
        axes.set(xscale="log", xlim=(lambdas.min() / 1.2, lambdas.max() * 1.2))
        axes.fill_between(lambdas, mse - se, mse + se, color=BLUE, alpha=0.2, linewidth=0, label="± 1 standard error")
        axes.plot(lambdas, mse, ".-", color=BLUE, markersize=3)
        chosen = f"Chosen: {counted(model['n_selected'], 'feature')}" if is_sparse else "Chosen"
        axes.axvline(model["lambda"], color=ORANGE, label=chosen)
        axes.set(xlabel="Penalty (λ)", ylabel="Cross-validated mean squared error")
        axes.xaxis.set_major_formatter("{x:g}")
        axes.xaxis.set_minor_formatter("")
        axes.legend()
        if is_sparse:
            top, step = axes.secondary_xaxis("top"), -(-len(lambdas) // 10)
            top.set_xticks(lambdas[::step], list(map(str, sizes[::step])), color=GREY)
            top.minorticks_off()
            top.set_xlabel("Features selected", color=GREY)


@captioned("The pattern, which is each feature's correlation with the prediction: its extremes, and by network.")
def pattern(figure: Figure, table: Lookup) -> None:
    models = models_of(table)
    note_shown(figure, _MOST_PATTERNS, len(models), "models")
    has_networks, shown = "network_1" in table("weights").column_names, models[:_MOST_PATTERNS]
    pairs = table("network_pairs") if has_networks else None
    networks = sorted({*pairs["network_1"].to_pylist(), *pairs["network_2"].to_pylist()}) if pairs else []
    if len(networks) > MOST_LEVELS:
        note(figure, f"The {len(networks):,} networks are too many to draw.")
        pairs = None
    side = max(3, 0.14 * len(networks)) + inches(shortened(networks), 8) + 0.6 if pairs else 0
    figure.set_size_inches(5 + side + bool(side), max(4, side) * len(shown))
    grid = figure.subplots(len(shown), 1 + bool(pairs), squeeze=False, width_ratios=[4, side][: 1 + bool(pairs)])
    for axes, model in zip(grid, shown, strict=True):
        _strongest(figure, axes[0], rows_of(table("weights"), model))
        axes[0].set_title(short(title(model)), fontsize="medium")
        if pairs:
            _by_network(figure, axes[1], rows_of(pairs, model), networks)


def _strongest(figure: Figure, axes: Axes, weights: pa.Table) -> None:
    values = weights["pattern_r"].to_numpy()
    order = np.argsort(-np.abs(values), kind="stable")[:_STRONGEST]
    note_shown(figure, len(order), len(values), "features with a weight")
    if not len(order):
        note(figure, "No feature was selected.")
    axes.barh(range(len(order)), values[order], color=np.where(values[order] > 0, ORANGE, BLUE).tolist())
    axes.set_yticks(range(len(order)), shortened(weights["feature"].take(order).to_pylist(), 24), size=8)
    axes.set(ylim=(max(len(order), _STRONGEST // 2) - 0.4, -0.6), xlabel="Pattern (r)")


def _by_network(figure: Figure, axes: Axes, pairs: pa.Table, networks: list[str]) -> None:
    first, second = (np.searchsorted(networks, pairs[f"network_{end}"].to_pylist()) for end in (1, 2))
    matrix = np.full((len(networks),) * 2, np.nan)
    matrix[first, second] = matrix[second, first] = pairs["pattern_r"].to_numpy()
    limit = np.abs(np.nan_to_num(matrix)).max() or 1
    picture = axes.imshow(matrix, "RdBu_r", vmin=-limit, vmax=limit, interpolation="none")
    figure.colorbar(picture, ax=axes, shrink=0.6, label="Mean pattern (r)")
    axes.set_xticks(range(len(networks)), shortened(networks), rotation=90, size=8)
    axes.set_yticks(range(len(networks)), shortened(networks), size=8)
