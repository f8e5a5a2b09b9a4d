"""The table `reliability`, from everyone's estimates in each half and each session."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cogfit_science.numerics.arrays import Floats, Ints
from cogfit_science.tasks import tabular
from cogfit_science.tasks.protocol import Tables
from cogfit_science.tasks.reliability import agreement
from cogfit_science.tasks.reliability.agreement import FEWEST_PEOPLE, WANTED, Interval
from cogfit_science.tasks.reliability.growth import Curve
from cogfit_science.tasks.reliability.halves import ALIKE, BEHAVIOUR, WHOLE
from cogfit_science.tasks.reliability.spec import ReliabilitySpec

SCHEMA = pa.schema(
    {"measure": pa.string(), "n_participants": pa.int64()}
    | dict.fromkeys(("r", "lower", "upper", "icc", "r_corrected", "lower_corrected", "upper_corrected"), pa.float64())
    | dict.fromkeys(("r_halves", "split_half", "trials"), pa.float64())
    | {"trials_needed": pa.int64(), "share": pa.string(), "split_half_if_shared": pa.float64(), "adjusted": pa.bool_()}
)

_CLEAR_TREND = 3  # This is in standard errors.
_FAIR_SHARE, _LEAST_GAIN = 0.15, 0.05


class _Stratum(NamedTuple):
    """The fits that have one level of each `by` column other than `across`."""

    levels: dict[str, str]
    fits: Ints
    """Their places by session and person, with -1 where there is none."""


def parameter_of(measure: str) -> str:
    return re.split(r"[\[:]", measure)[0]


def tabulate(spec: ReliabilitySpec, carried: Tables, halves: pa.Table, curves: Mapping[str, Curve]) -> pa.Table:
    keys, sizes, rows = carried["keys"], carried["counts"]["n_trials"].to_numpy(), []
    encoded = halves["measure"].combine_chunks().dictionary_encode()
    by_measure = {
        name: halves.filter(pc.equal(encoded.indices, code)) for code, name in enumerate(encoded.dictionary.to_pylist())
    }
    for stratum in _strata(keys, spec.across):
        for measure in sorted(by_measure, key=BEHAVIOUR.__contains__):
            whole = carried["whole"].filter(pc.field("measure") == measure)
            if row := _row(spec, measure, by_measure[measure], whole, stratum.fits, sizes, curves.get(measure)):
                numbers = {name: None if value != value else value for name, value in row.items()}
                rows.append(stratum.levels | {"measure": measure} | numbers)
    labels = [pa.field(name, pa.string()) for name in keys.column_names[1:] if name != spec.across]
    return pa.Table.from_pylist(rows, pa.schema([*labels, *SCHEMA]))


def unreliable(table: pa.Table, parameters: Sequence[str]) -> list[str]:
    """Names the parameters in none of whose cells people clearly differ. To share any other would bias the rest."""
    by_parameter: dict[str, list[float]] = {}
    for row in table.to_pylist():
        by_parameter.setdefault(parameter_of(row["measure"]), []).append(row["split_half"] or 0)
    return [name for name in parameters if max(by_parameter.get(name, [1])) < WANTED]


def _strata(keys: pa.Table, across: str | None) -> Iterator[_Stratum]:
    others, members = [name for name in keys.column_names[1:] if name != across], dict[tuple[str, ...], list[int]]()
    for place, levels in enumerate(tabular.labels(keys.select(others)) or [()] * len(keys)):
        members.setdefault(levels, []).append(place)
    for levels, places in members.items():
        people = np.unique(keys["participant"].take(places), return_inverse=True)[1]
        sessions = np.unique(keys[across].take(places), return_inverse=True)[1] if across else 0 * people
        fits = np.full((sessions.max() + 1, people.max() + 1), -1)
        fits[sessions, people] = places
        yield _Stratum(dict(zip(others, levels, strict=True)), fits)


def _row(
    spec: ReliabilitySpec, measure: str, refits: pa.Table, whole: pa.Table, fits: Ints, sizes: Ints, curve: Curve | None
) -> dict[str, Any] | None:
    """Returns None for a measure that too few people have, or that is the same in all of them."""
    (alike, *by_split), x = _arranged(refits, "", spec.splits, len(sizes)), np.full(len(sizes) + 1, np.nan)
    x[whole["fit"].to_numpy()] = whole["estimate"].to_numpy()
    by_half = np.array(by_split)[:, :WHOLE]
    of_halves = _pull_of_counts(alike[:WHOLE], np.concatenate(by_half), sizes)
    of_whole = _pull_of_counts(alike[WHOLE:], x[None], sizes)
    halves, sessions = (by_half - of_halves)[..., fits], (x - of_whole)[fits]
    is_present = np.isfinite(halves).any(axis=(0, 1))
    counted = is_present.sum(axis=0) >= (2 if spec.across else 1)
    halves, sessions, fits = halves[..., counted], sessions[:, counted], fits[:, counted]
    if counted.sum() < FEWEST_PEOPLE or math.isnan((split_half := agreement.split_half(halves)).estimate):
        return None
    r, corrected = (
        (agreement.retest(sessions), agreement.corrected(halves)) if spec.across else (split_half, Interval())
    )
    trials = 1 / np.mean(1 / sizes[fits[fits >= 0]])  # Error variance goes as 1 / n, so the harmonic mean is typical.
    needed = agreement.trials_needed(halves, trials, corrected.estimate if spec.across else 1)
    if curve and not math.isnan(needed):
        needed = math.ceil(curve.needed(trials / 2, needed))
    row = {"n_participants": int(counted.sum()), "r": r.estimate, "lower": r.lower, "upper": r.upper}
    row |= dict(zip(("r_corrected", "lower_corrected", "upper_corrected"), corrected, strict=True))
    gains = {
        shared: _gain((_arranged(refits, shared, spec.splits, len(sizes))[1:, :WHOLE] - of_halves)[..., fits], halves)
        for shared in pc.unique(refits["shared"]).to_pylist()
        if shared and measure not in BEHAVIOUR and split_half.estimate < WANTED
    }
    share = max(filter(gains.get, gains), key=gains.__getitem__, default=None)
    return row | {
        "icc": agreement.icc(sessions) if spec.across else None,
        "r_halves": agreement.halves_correlation(halves)[0],
        "split_half": split_half.estimate,
        "trials": round(trials, 1),
        "trials_needed": None if math.isnan(needed) else int(needed),
        "share": share,
        "split_half_if_shared": min(split_half.estimate + gains[share], 1) if share else None,
        "adjusted": bool(of_halves.any() or (spec.across and of_whole.any())),
    }


def _arranged(refits: pa.Table, shared: str, splits: int, fits: int) -> Floats:
    """Returns the estimates by split, half and fit. `ALIKE` is the first split, and a last fit has only NaN."""
    rows, values = refits.filter(pc.field("shared") == shared), np.full((splits + 1, WHOLE + 1, fits + 1), np.nan)
    split, half, fit = (rows[name].to_numpy() for name in ("split", "half", "fit"))
    values[split - ALIKE, half, fit] = rows["estimate"].to_numpy()
    return values


def _pull_of_counts(alike: Floats, real: Floats, sizes: Ints) -> Floats:
    """Returns how far each fit's number of trials alone moves its estimate, from fits of one person to all schedules.

    A prior pulls those with few trials further, and does so in both halves, which would pass for a stable difference.
    That one person is made from estimates which were already pulled, so the simulated trend is too small. If it is a
    fair share of the real one, the real one is taken. Both arrays have a row of estimates for each refit.
    """
    logs = np.log(sizes) - np.log(sizes).mean()
    (simulated, error), (observed, _) = _trend(logs, alike), _trend(logs, real)
    if abs(simulated) <= _CLEAR_TREND * error:
        return np.zeros(len(sizes) + 1)
    pull: Floats = np.append(logs, 0) * (observed if 1 < observed / simulated < 1 / _FAIR_SHARE else simulated)
    return pull


def _trend(logs: Floats, estimates: Floats) -> tuple[float, float]:
    """Returns the regression coefficient of the estimates on the logs of the trial counts, and its standard error."""
    x, y = np.tile(logs, len(estimates)), estimates[:, :-1].ravel()
    x, y = x[np.isfinite(y)], y[np.isfinite(y)]
    if len(y) < FEWEST_PEOPLE or not np.ptp(x) or not np.ptp(y):
        return 0, 0
    (coefficient, _), covariance = np.polyfit(x, y, 1, cov=True)
    return coefficient, math.sqrt(covariance[0, 0])


def _gain(with_sharing: Floats, without: Floats) -> float:
    """Returns the rise in split-half reliability on the same splits, or 0 unless it is clear and worth having.

    Sharing a parameter pushes people's differences in it into the others, which then agree better but measure something
    else. So only that share of the new reliability counts which the estimates without sharing have in common with it.
    """
    is_made = np.isfinite(with_sharing).any(axis=(1, 2, 3))
    # In a large study, sharing is tried on only some of the people.
    with_sharing, without = with_sharing[is_made], np.where(np.isfinite(with_sharing), without, np.nan)[is_made]
    if not is_made.any():
        return 0
    crossed = [np.stack([with_sharing[:, half], without[:, 1 - half]], axis=1) for half in (0, 1)]
    after, before, across = map(agreement.halves_correlation, (with_sharing, without, np.concatenate(crossed)))
    rise = agreement.stepped_up(after) - agreement.stepped_up(before)
    if not (rise[0] > agreement.margin(rise) and before[0] > 0 and across[0] > 0):
        return 0
    in_common = min(across[0] ** 2 / (after[0] * before[0]), 1)
    gain = float(in_common * agreement.stepped_up(after)[0] - agreement.stepped_up(before)[0])
    return gain if gain > _LEAST_GAIN else 0
