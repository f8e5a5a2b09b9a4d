"""How well a Lasso predicts: Figure 6 of Rice & Stocco (2021), its honest counterpart, and the choice of lambda."""

from typing import TYPE_CHECKING

from cogfit_science.models.registry import with_unit
from cogfit_science.reporting.drawing import BLUE, GREY, ORANGE, Lookup, captioned
from cogfit_science.reporting.labels import short
from cogfit_science.reporting.scatter import against, correlation

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@captioned("Each participant's predicted against their observed outcome.")
def predictions(figure: Figure, table: Lookup) -> None:
    people, (summary,) = table("predictions"), table("summary").to_pylist()
    parameter = table.spec["outcome"].get("parameter")
    outcome = short(with_unit(parameter) if parameter else table.spec["outcome"]["column"], 28)
    observed = "adjusted" if "adjusted" in people.column_names else "observed"
    panels = {"in_sample": ("In sample, which flatters", correlation(summary["r_in_sample"]))}
    if summary["r2_out_of_sample"] is not None:
        note = f"{correlation(summary['r_out_of_sample'])}\nR² = {summary['r2_out_of_sample']:.2f}"
        note += f", p = {summary['p_permutation']:.3f}" if summary["p_permutation"] else ""
        panels = {"out_of_sample": ("Out of sample", note.strip()), **panels}
    for axes, (column, (title, note)) in zip(
        figure.subplots(1, len(panels), squeeze=False)[0], panels.items(), strict=True
    ):
        against(axes, people[observed].to_numpy(), people[column].to_numpy(), note)
        axes.set(xlabel=f"Observed {outcome}" + ",\nless the confounds" * (observed == "adjusted"))
        axes.set_ylabel(f"Predicted {outcome}")
        axes.set_title(title, fontsize="medium")


@captioned("The cross-validated error along the path of penalties.")
def cv(figure: Figure, table: Lookup) -> None:
    curve, (summary,), axes = table("cv"), table("summary").to_pylist(), figure.subplots()
    lambdas, mse, se, sizes = (curve[name].to_numpy() for name in ("lambda", "mse", "se", "n_selected"))
    axes.set(xscale="log", xlim=(lambdas.min() / 1.2, lambdas.max() * 1.2))
    axes.fill_between(lambdas, mse - se, mse + se, color=BLUE, alpha=0.2, linewidth=0, label="± 1 standard error")
    axes.plot(lambdas, mse, ".-", color=BLUE, markersize=3)
    axes.axvline(summary["lambda"], color=ORANGE, label=f"Chosen: {summary['n_selected']} features")
    axes.set(xlabel="Penalty (λ)", ylabel="Cross-validated mean squared error")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.xaxis.set_minor_formatter("")
    axes.legend()
    top, step = axes.secondary_xaxis("top"), -(-len(lambdas) // 10)
    top.set_xticks(lambdas[::step], list(map(str, sizes[::step])), color=GREY)
    top.minorticks_off()
    top.set_xlabel("Features selected", color=GREY)
