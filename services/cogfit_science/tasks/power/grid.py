"""The grid of designs: each one's power so far, and how many more studies it needs.

With k detections in n studies and z = 1.96, the interval is Wilson's (1927):

    (k + z^2 / 2 +- z sqrt(k (n - k) / n + z^2 / 4)) / (n + z^2)

A design stops once that interval reaches 5 points either side of its middle, or 10 if the interval with z = 2.8 leaves
out the target. With 1.96 there, a power of 80% would be looked at often enough to stop outside its interval in 13%.
"""

from collections import Counter
from collections.abc import Iterator
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cogfit_science.numerics.arrays import Floats
from cogfit_science.tasks.power.spec import PowerSpec
from cogfit_science.tasks.protocol import Tables

NEAR, FAR, CREDIT_STUDIES = 0.05, 0.10, 100
USUAL_GROWTH = 3
"""The later rounds usually take this many times as long as the first."""

_Z, _SURE_Z = 1.959964, 2.8
_FIRST_STUDIES, _FEWEST_MORE, _MOST_STUDIES = 32, 12, 400
_DESIGN = ["participants", "trials"]
_STUDY = [*_DESIGN, "block", "part"]
_CREDIT = pa.schema(
    dict.fromkeys(_DESIGN, pa.int64())
    | {"outcome": pa.string()}
    | dict.fromkeys(("rate", "lower", "upper"), pa.float64())
    | {"studies": pa.int64()}
)


class Wanted(NamedTuple):
    """Numbers of studies, by their participants and trials."""

    studies: dict[tuple[int, int], int]
    with_others: dict[tuple[int, int], int]
    """This many of them also test the unchanged parameters."""


def interval(share: float, studies: Floats, z: float = _Z) -> tuple[Floats, Floats]:
    middle, reach = share * studies + z**2 / 2, z * np.sqrt(studies * share * (1 - share) + z**2 / 4)
    return ((middle - reach) / (studies + z**2)).clip(0, share), ((middle + reach) / (studies + z**2)).clip(share, 1)


def more_studies(share: float, studies: int, target: float) -> int:
    """Returns as many as would make the answer clear if the share stayed as it is, but at most doubles them."""
    counts = np.arange(studies, max(studies, _MOST_STUDIES) + 1.0)
    (lower, upper), (least, most) = interval(share, counts), interval(share, counts, _SURE_Z)
    needed = int(np.argmax((upper - lower) / 2 <= np.where((least > target) | (most < target), FAR, NEAR)))
    return needed and min(max(needed, _FEWEST_MORE), studies)


def first(spec: PowerSpec) -> Wanted:
    studies = dict.fromkeys(product(spec.participants, spec.trials), spec.studies or _FIRST_STUDIES)
    return Wanted(studies, studies if spec.studies else {})


def further(spec: PowerSpec, power: pa.Table, judged: pa.Table, *, has_others: bool) -> Wanted:
    """Testing the unchanged parameters may take five more fits of everyone, so it is kept for the leading design."""
    if spec.studies:
        return Wanted({}, {})
    rows, with_others = power.to_pylist(), {}
    more = {design_of(row): more_studies(row["power"], row["studies"], spec.target) for row in rows}
    if has_others:
        design = design_of(leading(rows))
        tried = judged.filter(~pc.field("is_test") & _is_of(design)).group_by(_STUDY).aggregate([])
        # While other designs are open the lead may change, so only the studies that are made anyway are tested.
        if (lacking := CREDIT_STUDIES - len(tried)) > 0:
            more[design] = more[design] if any(more.values()) else lacking
            with_others[design] = lacking
    return Wanted({design: count for design, count in more.items() if count}, with_others)


def design_of(row: dict[str, Any]) -> tuple[int, int]:
    return row["participants"], row["trials"]


def _is_of(design: tuple[int, int]) -> pc.Expression:
    return (pc.field("participants") == design[0]) & (pc.field("trials") == design[1])


def leading(rows: list[dict[str, Any]]) -> dict[str, Any]:
    """Returns the smallest design that reaches the target or, if none does, the largest."""
    return next((row for row in rows if row["smallest"]), rows[-1])


def blocks(wanted: Wanted, start: int, *, are_cut: bool) -> Iterator[dict[str, Any]]:
    """Packs the studies into blocks, numbered from `start`. Blocks of one number share their people's values."""
    with_others = Counter(wanted.with_others)
    for trials in sorted({trials for _, trials in wanted.studies}):
        left, number = Counter({size: count for (size, of), count in wanted.studies.items() if of == trials}), start
        while left:
            most = max(left)
            cut = {size: min(left[size], most // size) for size in sorted(left, reverse=True)}
            taken, studies = Counter(cut if are_cut else {most: 1}), []
            for size, count in taken.items():
                tested = with_others[size, trials]
                studies += [{"participants": size, "part": k, "with_others": k < tested} for k in range(count)]
                with_others[size, trials] -= count
            yield {"number": number, "trials": trials, "studies": studies}
            left, number = left - taken, number + 1


def with_verdicts(studies: pa.Table, alpha: float, effect: float) -> pa.Table:
    """A test that finds the true effect's opposite has not detected it."""
    is_opposite = studies["is_test"].to_numpy() & (studies["estimate"].to_numpy() * effect < 0)
    return studies.append_column("detected", pa.array((studies["p"].to_numpy() < alpha) & ~is_opposite))


def _shares(rows: pa.Table, by: list[str], name: str) -> list[dict[str, Any]]:
    counts = rows.group_by(by, use_threads=False).aggregate([("detected", "mean"), ("detected", "count")])
    shares = []
    for row in counts.sort_by([(column, "ascending") for column in by]).to_pylist():
        share, studies = row.pop("detected_mean"), row.pop("detected_count")
        lower, upper = map(float, interval(share, np.array(studies, dtype=float)))
        shares.append(row | {name: share, "lower": lower, "upper": upper, "studies": studies})
    return shares


def power(judged: pa.Table, target: float) -> pa.Table:
    """Makes the table `power` but for its last column, from studies that have their verdicts."""
    rows = _shares(judged.filter(pc.field("is_test")), _DESIGN, "power")
    enough = [row for row in rows if row["power"] >= target]
    smallest = min(enough, key=lambda row: row["participants"] * row["trials"], default=None)
    return pa.Table.from_pylist([row | {"smallest": row is smallest} for row in rows])


def with_credit(spec: PowerSpec, power: pa.Table, judged: pa.Table) -> Tables:
    """Returns the tables `power` and `credit`. A design that led only for a while has too few tests to show."""
    rows, others = power.to_pylist(), judged.filter(~pc.field("is_test") & pc.field("outcome").is_valid())
    others = others if spec.studies else others.filter(_is_of(design_of(leading(rows))))
    by_study = others.group_by(_STUDY, use_threads=False).aggregate([("detected", "any")])
    shares = _shares(by_study.rename_columns({"detected_any": "detected"}), _DESIGN, "rate")
    rates = {design_of(row): row["rate"] for row in shares}
    false_credit = pa.array([rates.get(design_of(row)) for row in rows], pa.float64())
    credit = pa.Table.from_pylist(_shares(others, [*_DESIGN, "outcome"], "rate"), _CREDIT)
    return {"power": power.append_column("false_credit", false_credit), "credit": credit}
