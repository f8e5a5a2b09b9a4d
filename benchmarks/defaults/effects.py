"""Tests of effects: how often they find one that is not there, and whether they keep a t test's power."""

from functools import partial
from typing import Any

from benchmarks.defaults.rows import Figure, Row
from tests.support import effects_studies as studies
from tests.support.effects_studies import CLASSICAL, OURS, T_TEST, rates

_MOST_FALSE, _MOST_POWER_LOST = 8, 5


def _false_positives(study: Any, count: int, seed: int) -> list[Figure]:
    return [
        Figure(f"False positives: {name}", rate, most=None if name == CLASSICAL else _MOST_FALSE)
        for name, rate in rates(study, count, seed).items()
    ]


def _against_a_t_test(study: Any, effect: float, count: int, seed: int) -> list[Figure]:
    null, real = rates(study, count, seed), rates(partial(study, effect=effect), count, seed)
    return [
        Figure("False positives", null[OURS], most=_MOST_FALSE),
        Figure("Power", real[OURS], least=real[T_TEST] - _MOST_POWER_LOST),
        Figure("Power of the t test", real[T_TEST]),
    ]


def _opposite_rates(count: int, seed: int) -> list[Figure]:
    return [
        Figure(f"Power: {name}", rate, least=90)
        if name.startswith("v[")
        else Figure(f"False positives: {name}", rate, most=_MOST_FALSE)
        for name, rate in rates(studies.opposite_rates, count, seed).items()
    ]


def _small_effect(count: int, seed: int) -> list[Figure]:
    null = rates(partial(studies.small_effect_for_all, effect=0), count, seed)
    real = rates(studies.small_effect_for_all, count // 4, seed)
    return [
        Figure("False positives", null["compare"], most=_MOST_FALSE),
        Figure("Power, in a quarter as many studies", real["compare"], least=70),
    ]


def _lists_of_numbers(count: int, seed: int) -> list[Figure]:
    return [
        Figure("Read rightly or asked about, by `fit` and `effects`", 100 * studies.share_read_rightly(), least=100)
    ]


ROWS = [
    Row("A sham label on real people's blocks", partial(_against_a_t_test, studies.sham_blocks, 0.04)),
    Row("People who differ in their effect", partial(_against_a_t_test, studies.repeated_measures, 0.15)),
    Row("38 controls and 12 patients with twice the SD", partial(_against_a_t_test, studies.unequal_groups, 1.5)),
    Row(
        "The same groups, with one row a person",
        partial(_against_a_t_test, partial(studies.unequal_groups, visits=1), 1.5),
    ),
    Row("RTs and scores from groups with 100 and 20 trials", partial(_false_positives, studies.uneven_trials)),
    Row("Gamma RTs in two groups", partial(_false_positives, studies.gamma_between_people)),
    Row("A hierarchical fit's shrunken estimates", partial(_false_positives, studies.shrunken)),
    Row("One rate rises and the other falls", _opposite_rates),
    *(
        Row(f"200 trials against 50, in {name}", partial(_false_positives, partial(studies.unequal_counts, name=name)))
        for name in ("lba", "actr_lba")
    ),
    Row("`compare`, where everyone's threshold differs by 5%", _small_effect),
    Row("Short lists of numbers in formulas", _lists_of_numbers, len(studies.LISTS)),
]
