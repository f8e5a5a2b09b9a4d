"""The table `checks`: everyone's trials together, beside the mixture of the distributions that their fits predict.

If the fits are right, a count among n trials is about binomial. And with F for the predicted distribution of one kind
of response, the k-th quickest of n such responses has

    F(t_(k)) ~ Beta(k, n + 1 - k),        where the quantile q has k = 1 + q (n - 1).

Each row's band is the middle 95% of that distribution, and its p is two-sided. Both take the estimates as given.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cogfit_science.design.observable import Observable, weighted_quantiles
from cogfit_science.likelihoods.chances import CORRECT, ERROR
from cogfit_science.numerics.arrays import Floats, Ints, Trials
from cogfit_science.specs.errors import quoted
from cogfit_science.tasks import tabular

QUANTILES = np.array([0.1, 0.3, 0.5, 0.7, 0.9])
RESPONSES = {CORRECT: "correct", ERROR: "error"}

_BAND = np.array([0.025, 0.975])
_BIN = 0.002  # of ln RT, within which predicted responses are added up
_ALARM = 0.01
_LARGE_SHARE, _LARGE_RATIO = 0.03, 1.1  # A smaller difference is not worth a warning, however sure it is.


class Check(NamedTuple):
    measure: str
    response: str | None
    quantile: float | None
    n: int
    observed: float
    predicted: float
    lower: float
    upper: float
    p: float


COLUMNS = Check._fields
_SCHEMA = pa.schema(
    zip(COLUMNS, (pa.string(), pa.string(), pa.float64(), pa.int64(), *[pa.float64()] * 5), strict=True)
)


def of_trials(predicted: Observable, levels: Ints) -> Trials:
    """Lists one fit's trials, each with what happened and the chances that the fit gave it."""
    trials, rows = predicted.trials, predicted.rows
    return {
        "level": levels[rows],
        "rt": np.where(predicted.is_timed[rows], trials["rt"][rows], np.nan),
        "correct": trials["correct"][rows],
        "correct_chance": predicted.correct_chances[predicted.group_of],
        "miss_chance": predicted.kept.misses[predicted.group_of] * predicted.design.model.times_errors,
    }


def of_nodes(predicted: Observable, levels: Ints) -> Trials:
    groups, rts, counts = predicted.nodes
    bins = np.rint(np.log(rts) / _BIN).astype(np.int64)
    return {"level": levels[predicted.groups.leaders][groups], "bin": bins, "error": counts[0], "correct": counts[1]}


def added_up(nodes: pa.Table) -> pa.Table:
    """Merges the nodes of each level and bin, so that many fits take no more room than a few."""
    sums = nodes.group_by(["level", "bin"], use_threads=False).aggregate([("error", "sum"), ("correct", "sum")])
    return sums.rename_columns({"error_sum": "error", "correct_sum": "correct"})


def checks(labels: pa.Table, trials: pa.Table | None, nodes: pa.Table | None) -> pa.Table:
    """`trials` and `nodes` are the lists of all the fits, or None if no fit was made."""
    levels, rows = [], []
    for level, check in _rows(trials, nodes) if trials is not None else ():
        levels.append(level)
        rows.append(check._asdict())
    named = tabular.columns(labels.take(np.array(levels, dtype=np.int64))) if labels.num_columns else {}
    return pa.table(named | tabular.columns(pa.Table.from_pylist(rows, _SCHEMA)))


def _rows(trials: pa.Table, nodes: pa.Table) -> Iterator[tuple[int, Check]]:
    by_level = dict(_by_level(added_up(nodes).sort_by("bin")))
    has_misses = bool(pc.max(trials["miss_chance"]).as_py())
    for level, observed in _by_level(trials):
        made = [_share("accuracy", observed["correct"], observed["correct_chance"])]
        if has_misses:
            made.append(_share("misses", np.isnan(observed["rt"]), observed["miss_chance"]))
        for code, response in RESPONSES.items():
            rts = observed["rt"][(observed["correct"] == code) & ~np.isnan(observed["rt"])]
            # Responses that the fits rule out have no predicted RTs. The row of accuracy counts them.
            if len(rts) and by_level[level][response].any():
                made += _quantiles(response, rts, np.exp(_BIN * by_level[level]["bin"]), by_level[level][response])
        yield from ((level, check) for check in made)


def _by_level(table: pa.Table) -> Iterator[tuple[int, Trials]]:
    order = table["level"].to_numpy().argsort(kind="stable")
    columns = {name: table[name].to_numpy()[order] for name in table.column_names}
    starts = np.flatnonzero(np.diff(columns["level"], prepend=-1)).tolist()
    for start, end in zip(starts, [*starts[1:], len(order)], strict=False):
        yield int(columns["level"][start]), {name: column[start:end] for name, column in columns.items()}


def _share(measure: str, happened: Floats, chances: Floats) -> Check:
    from scipy.special import bdtr, bdtrc

    n, count, chance = len(happened), int(happened.sum()), float(chances.mean().clip(0, 1))
    reach = 3 * np.sqrt(n * chance * (1 - chance)) + 3
    counts = np.arange(max(int(n * chance - reach), 0), min(int(n * chance + reach), n) + 1)
    lower, upper = counts[np.searchsorted(bdtr(counts, n, chance)[:-1], _BAND)] / n
    p = 2 * min(bdtr(count, n, chance), bdtrc(count - 1, n, chance), 0.5)
    return Check(measure, None, None, n, count / n, chance, lower, upper, p)


def _quantiles(response: str, rts: Floats, times: Floats, counts: Floats) -> list[Check]:
    from scipy.special import betainc, betaincinv

    n, observed, ranks = len(rts), np.quantile(rts, QUANTILES), 1 + QUANTILES * (len(rts) - 1)
    shares = np.vstack([QUANTILES, betaincinv(ranks, n + 1 - ranks, _BAND[:, None])])
    places = np.interp(observed, times, counts.cumsum() - counts / 2) / counts.sum()
    below = betainc(ranks, n + 1 - ranks, places.clip(0, 1))
    numbers = np.vstack([observed, weighted_quantiles(times, counts, shares), 2 * np.minimum(below, 1 - below)])
    return [Check("rt", response, q, n, *row) for q, row in zip(QUANTILES.tolist(), numbers.T.tolist(), strict=True)]


def warnings(checks: pa.Table) -> list[str]:
    """Tells of the largest difference in a share and in an RT, among those that are sure and large."""
    is_rt = pc.equal(checks["measure"], "rt").to_numpy()
    observed, predicted, p = (checks[name].to_numpy() for name in ("observed", "predicted", "p"))
    sizes = np.abs(observed - predicted) / _LARGE_SHARE
    sizes[is_rt] = np.abs(np.log(observed[is_rt] / predicted[is_rt])) / np.log(_LARGE_RATIO)
    is_off = (sizes >= 1) & (p * len(checks) < _ALARM)
    worst = [int(np.argmax(sizes * rows)) for rows in (is_off & ~is_rt, is_off & is_rt) if rows.any()]
    if not worst:
        return []
    examples = "; ".join(_described(row) for row in checks.take(worst).to_pylist())
    return [
        f"The fit is far from the data in {is_off.sum():,} of {len(checks):,} rows of the table 'checks': {examples}."
    ]


def _described(row: dict[str, Any]) -> str:
    check = Check._make(row[name] for name in COLUMNS)
    levels = [f"{name.lstrip('~')} {quoted(level or '')}" for name, level in row.items() if name not in COLUMNS]
    where = f" at {' and '.join(levels)}" if levels else ""
    if check.quantile is None:
        what = "accuracy" if check.measure == "accuracy" else "the share of misses"
        return f"{what}{where} is {check.observed:.2f}, and is predicted to be {check.predicted:.2f}"
    what = "the median" if check.quantile == 0.5 else f"the {check.quantile:.0%} quantile"
    what += f" of {check.response} RTs"
    return f"{what}{where} is {check.observed:.2f} s, and is predicted to be {check.predicted:.2f} s"
