"""Studies with more levels, or longer labels, than a figure expects, and what their SVGs then show.

Each label holds a key, such as `c07`, by which it can be found however it was shortened.
"""

import io
import re
import xml.etree.ElementTree as ET
import zipfile
from collections.abc import Callable
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from cogfit_jobs.in_process import Job, run_job
from tests.support.independent import races

_LONG = "presented_in_the_left_visual_field_after_a_mask"
STYLES = {
    "short": "{}",
    "common prefix": _LONG + "_{}",
    "common suffix": "{}_" + _LONG,
    "common prefix and suffix": _LONG + "_{}_" + _LONG,
    "Japanese": "刺激の提示条件" * 3 + "{}の場合",
    "Arabic and Korean": "سرعة 정확도 {}",
    "dollars": "$5_{}^$",
}
_BRIEF_BAYES = {"name": "bayes", "chains": 2, "draws": 50, "retries": 0}
_SVG = "{http://www.w3.org/2000/svg}"

Rng = np.random.Generator


class Expected(NamedTuple):
    """What one figure must show, or own up to leaving out."""

    figure: str
    plural: str
    keys: list[tuple[str, ...]]
    """For each thing, the keys that one label must hold."""


class Case(NamedTuple):
    job: Job
    expected: list[Expected]


def texts(svg: bytes) -> list[str]:
    """Reads each label of an SVG, with its lines joined."""
    labels = ([line.text or "" for line in group.findall(f"{_SVG}text")] for group in ET.fromstring(svg).iter())
    return [" ".join(lines) for lines in labels if lines]


def faults(case: Case) -> list[str]:
    """Lists the figures that leave something out without giving the right count of what they show."""
    labels = {name: texts(case.job.figure(name)) for name in {expected.figure for expected in case.expected}}
    wrong = []
    for figure, plural, keys in case.expected:
        shown = sum(any(all(key in label for key in thing) for label in labels[figure]) for thing in keys)
        admission = rf"Shows (the first )?{shown} of {len(keys)} {plural}"
        if shown < len(keys) and not re.search(admission, " ".join(labels[figure])):
            wrong.append(f"{figure} shows {shown} of {len(keys)} {plural}")
    return wrong


def _keys(letter: str, count: int) -> list[str]:
    return [f"{letter}{number:02}" for number in range(count)]


def _each(keys: list[str]) -> list[tuple[str, ...]]:
    return [(key,) for key in keys]


def _trials(rng: Rng, style: str, people: int, repeats: int, **factors: list[str]) -> pa.Table:
    cells = list(product(*factors.values())) * repeats
    columns = {name: np.array([style.format(cell[k]) for cell in cells]) for k, name in enumerate(factors)}
    study = races.study([races.lnr(rng, len(cells), t0=rng.uniform(0.2, 0.3)) | columns for _ in range(people)])
    names = np.repeat([style.format(key) for key in _keys("p", people)], len(cells))
    return study.set_column(0, "participant", pa.array(names))


def _lnr(formula: str) -> dict[str, Any]:
    return {"name": "lnr", "parameters": {"m": {"formula": formula}}}


def levels(rng: Rng, style: str, count: int = 24, people: int = 2) -> Case:
    """Fits each level on its own."""
    keys = _keys("c", count)
    job = run_job("fit", data=_trials(rng, style, people, 40, load=keys), model={"name": "lnr"}, by=["load"])
    expected = [Expected(figure, "conditions", _each(keys)) for figure in ("distributions", "quantiles")]
    expected += [Expected("estimates", "levels", _each(keys))]
    return Case(job, [*expected, Expected("distributions", "participants", _each(_keys("p", people)))])


def cells(rng: Rng, style: str, shape: tuple[int, int] = (3, 4), people: int = 4) -> Case:
    """Fits two crossed factors hierarchically."""
    loads, sides = _keys("c", shape[0]), _keys("d", shape[1])
    trials = _trials(rng, style, people, 20, load=loads, side=sides)
    job = run_job("fit", data=trials, model=_lnr("~ match + load + side"), method=_BRIEF_BAYES)
    crossed: list[tuple[str, ...]] = list(product(loads, sides))
    expected = [Expected(name, "conditions", crossed) for name in ("predictive", "quantiles", "distributions")]
    return Case(job, [*expected, Expected("estimates", "levels", crossed)])


def terms(rng: Rng, style: str, count: int = 21, people: int = 3) -> Case:
    """Fits a population whose terms are the effects of a factor's levels, and four more."""
    keys = _keys("c", count - 3)
    job = run_job(
        "fit", data=_trials(rng, style, people, 12, load=keys), model=_lnr("~ match + load"), method=_BRIEF_BAYES
    )
    named = _each([*keys[1:], "m:intercept", "m:match", "t0"])
    expected = [Expected(figure, "terms", named) for figure in ("trace", "forest")]
    return Case(job, [*expected, Expected("forest", "participants", _each(_keys("p", people)))])


def recovery(rng: Rng, style: str, count: int = 24) -> Case:
    keys = _keys("c", count)
    study = {"participants": 3, "trials": [20 * count], "factors": {"load": [style.format(key) for key in keys]}}
    model = {"name": "lnr", "parameters": {"t0": {"formula": "~ load"}}}
    job = run_job("recover", seed=int(rng.integers(1000)), model=model, **study)
    return Case(job, [Expected(figure, "parameters", _each(keys)) for figure in ("recovery", "errors")])


def networks(rng: Rng, style: str, count: int = 24) -> Case:
    """Makes a connectome whose first network is far larger than the rest, and a Lasso on its edges."""
    keys, people = _keys("n", count), [str(number) for number in range(1, 31)]
    members = [style.format(key) for key in [*keys, *keys[:1] * count]]
    regions = _keys("r", len(members))
    with zipfile.ZipFile(scans := io.BytesIO(), "w") as archive:
        for person in people:
            with archive.open(f"sub-{person}_timeseries.tsv", "w") as file:
                series = rng.standard_normal((80, len(regions)))
                np.savetxt(file, series, "%.3f", delimiter="\t", header="\t".join(regions), comments="")
    places = dict(zip("xyz", rng.uniform(-40, 40, (3, len(regions))), strict=True))
    job = run_job("connectome", data=scans.getvalue(), atlas=pa.table({"region": regions, "network": members} | places))
    return Case(job, [Expected("connectome", "networks", _each(keys))])


def edges(rng: Rng, style: str, count: int = 24) -> Case:
    """Predicts noise from the edges of `networks`, with a penalty so small that many of them are selected."""
    outcomes = pa.table({"participant": [str(number) for number in range(1, 31)], "score": rng.normal(size=30)})
    features, outcome = {"data": (networks(rng, style, count).job, "edges")}, {"data": outcomes, "column": "score"}
    job = run_job("lasso", features=features, outcome=outcome, lambdas=[0.001], outer_folds=0)
    selected = " ".join(row[f"network_{end}"] for row in job.rows("weights") for end in (1, 2))
    return Case(job, [Expected("brain", "networks", _each([key for key in _keys("n", count) if key in selected]))])


def without_responses(rng: Rng, model: str) -> Job:
    """Fits a race hierarchically to trials that say whether each response was correct, but not what it was."""
    trials = races.study([getattr(races, model)(rng, 60) for _ in range(4)])
    return run_job("fit", data=trials, model={"name": model}, method=_BRIEF_BAYES)


DESIGNS: dict[str, Callable[[Rng, str], Case]] = {
    "24 levels": levels,
    "70 levels": lambda rng, style: levels(rng, style, 70),
    "10 cells": lambda rng, style: cells(rng, style, (2, 5)),
    "12 cells": cells,
    "21 terms": terms,
    "24 recovered levels": recovery,
    "24 networks": networks,
    "24 networks of edges": edges,
}
