"""Coverage of the default intervals, on data that were trimmed, timed out or contaminated."""

from collections.abc import Callable
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from benchmarks.defaults.rows import Figure, Row
from tests.support import flawed_studies as flawed
from tests.support.flawed_studies import ACTR_LBA, AS_STATED, FAST_LBA, LBA, LNR, Flaw, Json, People, fit, intervals

Told = Callable[[pa.Table], tuple[pa.Table, Json]]
"""Gives the data and the spec of a fit that knows what was done to the data."""


def _told(**fields: object) -> Told:
    return lambda table: (table, AS_STATED | fields)


def _window(earliest: float, latest: float) -> Told:
    return _told(select={"rt": [earliest, latest], "infer_limits": False})


def _without(column: str) -> Told:
    return lambda table: (table.filter(~pc.field(column)), AS_STATED)


def _measure(
    people: People, flaw: Flaw, trials: int, told: Told | None, least: float, count: int, seed: int
) -> list[Figure]:
    table = flawed.study(people, flaw, count, trials, seed)
    default = intervals(fit(people, table), people.truth)
    figures = [Figure("the lowest coverage of any parameter", 100 * default.coverage.min(), least=least)]
    if told:
        # A median width needs fewer people than a share does.
        known, fields = told(table.slice(0, len(table) // 3))
        fewer = intervals(fit(people, table.slice(0, len(table) // 3)), people.truth)
        wider = fewer.width / intervals(fit(people, known, **fields), people.truth).width - 1
        figures.append(Figure("the most that an interval is wider than when told", 100 * wider.max(), most=15))
    return figures


def _row(situation: str, people: People, flaw: Flaw, trials: int, told: Told | None, least: float = 90) -> Row:
    return Row(f"{people.model}, {trials} trials: {situation}", partial(_measure, people, flaw, trials, told, least))


def _threshold_effect(count: int, seed: int) -> list[Figure]:
    return [Figure("coverage of the effect on the threshold", 100 * flawed.threshold_coverage(count, seed), least=90)]


def _small_fits(method: str, count: int, seed: int) -> list[Figure]:
    table = flawed.study(ACTR_LBA, flawed.whole, count, 100, seed)
    measured = intervals(fit(ACTR_LBA, table, method={"name": method}), ACTR_LBA.truth)
    return [
        Figure("the lowest coverage of any parameter", 100 * measured.coverage.min(), least=90),
        Figure("the same, of the estimate give or take 1.96 se", 100 * measured.wald_coverage.min(), least=90),
    ]


ROWS = [
    _row("whole", LBA, flawed.whole, 400, _told()),
    _row("whole", ACTR_LBA, flawed.whole, 200, _told()),
    _row("trimmed at 2.5 SD", LBA, flawed.trimmed_at_sds, 400, None),
    _row("trimmed at 1.2 s, about 2.5 SD", LBA, flawed.trimmed(0, 1.2), 400, _window(0, 1.2)),
    _row("trimmed at 5 s", ACTR_LBA, flawed.trimmed(0, 5), 200, _window(0, 5)),
    _row("trimmed heavily, at 0.85 s", LBA, flawed.trimmed(0, 0.85), 200, _window(0, 0.85)),
    _row("trimmed to 0.4 to 1 s", LNR, flawed.trimmed(0.4, 1), 200, _window(0.4, 1)),
    _row("8.5% time out", ACTR_LBA, flawed.timed_out(5.1), 200, _told(deadline=5.1)),
    _row("5% blank at random", ACTR_LBA, flawed.blank_at_random, 200, _told()),
    _row("20 are marked as practice", LNR, flawed.with_practice, 220, _without("practice")),
    _row("5% guesses at 0.1 to 2 s", LBA, flawed.contaminated, 400, _without("is_guess"), least=85),
    _row("5% guesses at 0.1 to 2 s, fast people", FAST_LBA, flawed.contaminated, 400, None, least=85),
    _row("5% guesses at 0.1 to 2 s", LNR, flawed.contaminated, 400, None, least=85),
    _row("5% guesses at 0.1 to 2 s", ACTR_LBA, flawed.contaminated, 400, None, least=85),
    Row("lba, 400 trials: the right response's rate is less noisy, and a condition lowers B", _threshold_effect),
    Row("actr_lba, 100 trials, by map", partial(_small_fits, "map")),
    Row("actr_lba, 100 trials, by ml", partial(_small_fits, "ml")),
]
