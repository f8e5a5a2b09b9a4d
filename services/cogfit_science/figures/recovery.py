"""Estimates against the truth, for each parameter and number of trials."""

from typing import TYPE_CHECKING

import numpy as np
import pyarrow.compute as pc

from cogfit_science.figures import Lookup
from cogfit_science.figures.scatter import against, correlation

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_ROWS = 6


def recovery(figure: "Figure", table: Lookup) -> None:
    scores, recovered = (
        {(row["trials"], row["parameter"]): row for row in table("recovery").to_pylist()},
        table("recovered"),
    )
    sizes, names = (list(dict.fromkeys(labels)) for labels in zip(*scores, strict=True))
    sizes = [sizes[k] for k in np.unique(np.linspace(0, len(sizes) - 1, _MOST_ROWS).round().astype(int))]
    figure.set_size_inches(0.5 + 2.1 * len(names), 0.5 + 2.1 * len(sizes))
    for row, size in zip(figure.subplots(len(sizes), len(names), squeeze=False), sizes, strict=True):
        for axes, name in zip(row, names, strict=True):
            people = recovered.filter((pc.field("trials") == size) & (pc.field("parameter") == name))
            note = correlation(scores[size, name]["r"])
            against(axes, people["truth"].to_numpy(), people["estimate"].to_numpy(), note)
            axes.set_xlabel(f"True {name}")
        row[0].set_ylabel(f"Estimate, from {size:,} trials")
