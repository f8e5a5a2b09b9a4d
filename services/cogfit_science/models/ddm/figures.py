"""The diffusion process itself, between the RT densities that it gives."""

from typing import TYPE_CHECKING

import numpy as np

from cogfit_science.likelihoods import cumulative
from cogfit_science.likelihoods.protocol import Cells
from cogfit_science.likelihoods.wiener.process import Wiener
from cogfit_science.models.ddm.parameters import PARAMETERS
from cogfit_science.models.typical import median_values
from cogfit_science.numerics.arrays import Floats
from cogfit_science.reporting.drawing import BLUE, GREY, ORANGE, Lookup, captioned

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_PATHS, _STEPS = 8, 600


def _draw_paths(axes: Axes, values: dict[str, float], times: Floats, rng: np.random.Generator) -> None:
    """These are drawn in time steps, since they only illustrate the process."""
    a, step = values["a"], times[1]
    for _ in range(_PATHS):
        drift, start = rng.normal(values["v"] + values["drift_bias"], values["sv"]), rng.uniform(-0.5, 0.5)
        moves = np.append(a * (values["w"] + values["sw"] * start), rng.normal(drift * step, step**0.5, _STEPS - 1))
        path, onset = moves.cumsum(), values["t0"] + values["st0"] * rng.random()
        end = np.append(np.flatnonzero((path <= 0) | (path >= a)), _STEPS - 1)[0]
        colour = BLUE if path[end] >= a else ORANGE if path[end] <= 0 else GREY
        axes.plot(onset + times[: end + 1], path[: end + 1].clip(0, a), color=colour, linewidth=0.7, alpha=0.7)


@captioned(
    "The diffusion at the median estimates, on trials whose answer is at the upper bound: some paths of the evidence, "
    "and the RT densities that result."
)
def diffusion(figure: Figure, table: Lookup) -> None:
    values, rng = median_values(PARAMETERS, table("estimates")), np.random.default_rng(0)
    process, row = Wiener.of(list(values), upper=0), np.array(list(values.values()))
    longest = np.quantile(process.sampler(Cells.single(2000, 1, len(row)), rng, "C")(row).rts, 0.98)
    times, a = np.linspace(0, longest, _STEPS), values["a"]
    lower, upper = cumulative.densities(process, row, Cells.single(1, 1, len(row)), times)
    height, axes = 0.6 * a / max(upper.max(), lower.max(), 1e-9), figure.subplots()
    axes.fill_between(times, a, a + height * upper, color=BLUE, alpha=0.5, linewidth=0, label="Upper response")
    axes.fill_between(times, 0, -height * lower, color=ORANGE, alpha=0.5, linewidth=0, label="Lower response")
    _draw_paths(axes, values, times, rng)
    axes.hlines([0, a], 0, longest, color="black")
    for end in (values["t0"], values["t0"] + values["st0"]):
        axes.fill_between([0, end], 0, a, color=GREY, alpha=0.12, linewidth=0)
    axes.text(values["t0"] / 2, a / 2, "t0", horizontalalignment="center", verticalalignment="center")
    axes.set(xlim=(0, longest), xlabel="Time (s)", ylabel="Evidence")
    axes.set_yticks([0, values["w"] * a, a], ["0", "w a", "a"])
    axes.legend(loc="upper right")
