"""Figures of studies with many levels, long labels or other scripts, judged by the texts in their SVGs."""

from itertools import cycle, islice
from statistics import fmean

import numpy as np

from benchmarks.defaults.rows import Figure, Row
from tests.support.crowded_figures import DESIGNS, STYLES, faults, without_responses


def _crowded(studies: int, seed: int) -> list[Figure]:
    """The numbers of designs and of styles have no common factor, so no pair repeats before all have been tried."""
    rng, pairs = np.random.default_rng(seed), zip(cycle(DESIGNS.values()), cycle(STYLES.values()))
    is_honest = [not faults(design(rng, style)) for design, style in islice(pairs, studies)]
    return [Figure("Studies whose figures show every level, or say what they omit", 100 * fmean(is_honest), 100)]


def _correct_alone(studies: int, seed: int) -> list[Figure]:
    rng = np.random.default_rng(seed)
    jobs = (without_responses(rng, model) for model in islice(cycle(["lba", "lnr"]), studies))
    is_whole = ["predictive" in job.figures and job.report().count(b"<img ") == len(job.figures) for job in jobs]
    return [Figure("Reports that have every figure", 100 * fmean(is_whole), 100)]


ROWS = [
    Row("Figures of 24 or 70 levels, 10 or 12 cells and 21 terms, with long or non-Latin labels", _crowded, 24),
    Row("Figures of a hierarchical lba or lnr, on data with correct alone", _correct_alone, 4),
]
