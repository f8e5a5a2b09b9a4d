"""A row of parameters for each trial, beside the same trials taken one at a time."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cogfit_science.likelihoods.choices import loglik_address
from cogfit_science.likelihoods.contaminants import Contaminants
from cogfit_science.likelihoods.layout import pack
from cogfit_science.likelihoods.observation import NO_RESPONSE, Observed, Window
from cogfit_science.likelihoods.protocol import Cells, evaluate
from cogfit_science.likelihoods.race import accumulators
from cogfit_science.likelihoods.race.race import Race
from cogfit_science.likelihoods.wiener.process import Wiener

DISTANCES = {"B": (0.3, 1.2), "A": (1e-5, 1)}
RANGES = {
    "TRUNCATED_NORMAL": {"v": (-2, 4), "sv": (0.5, 2), **DISTANCES},
    "NORMAL": {"v": (0.5, 4), "sv": (0.5, 2), **DISTANCES},
    "LOGNORMAL": {"v": (-1, 1.5), "sv": (0.3, 1.5), **DISTANCES},
    "GAMMA": {"v": (0.5, 8), "sv": (0.3, 1.5), **DISTANCES},
    "FRECHET": {"v": (0.5, 3), "sv": (0.2, 0.9), **DISTANCES},
    "ACTIVATION": {"mu": (-1, 1.5), "sigma": (0.3, 1.5), "F": (0.5, 2), "start_range": (1e-5, 1)},
    "LOGNORMAL_TIME": {"m": (-1.5, 0.5), "s": (0.3, 1.5)},
    "WALD": {"v": (1e-4, 5), "s": (0.5, 2), **DISTANCES},
    "WIENER": {"v": (-3, 3), "a": (0.7, 3), "w": (0.3, 0.7), "sv": (0, 2), "drift_bias": (-1, 1)},
}
RANGES["WIENER_WITH_RANGES"] = RANGES["WIENER"] | {"sw": (0, 0.8), "st0": (0, 0.3)}
RANGES["WIENER"] |= {"sw": (0, 0), "st0": (0, 0)}


def draw(low, high, count, rng):
    """A range that starts near 0 is drawn on the log scale, so that series and closed forms meet in one block."""
    return np.exp(rng.uniform(np.log(low), np.log(high), count)) if 0 < low < 1e-3 else rng.uniform(low, high, count)


@pytest.mark.parametrize("family", RANGES)
@settings(max_examples=15)
@given(
    seed=st.integers(0, 10**6),
    count=st.sampled_from([1, 9, 60, 420]),
    responses=st.integers(2, 3),
    window=st.sampled_from([None, (0.25, 1.6)]),
    has_deadlines=st.booleans(),
)
def test_rows_give_what_each_trial_gives_by_itself(family, seed, count, responses, window, has_deadlines):
    ranges, rng = {"lapse": (0.01, 0.2), "t0": (0.1, 0.4), **RANGES[family]}, np.random.default_rng(seed)
    if family.startswith("WIENER"):
        process = Wiener.of(list(ranges), upper=seed % 2)
    else:
        process = Race.of(getattr(accumulators, family), list(ranges), [list(ranges)[1:]] * responses)
    responses, sets = process.responses, len(process.accumulators)
    by_trial = frozenset(rng.choice(len(ranges), rng.integers(1, len(ranges) + 1), replace=False).tolist())
    values, places = [], np.empty((count, sets, len(ranges)), dtype=int)
    for k, ends in enumerate(ranges.values()):
        shape = count if k in by_trial else 1, rng.choice([1, sets]) if k else 1
        places[..., k] = len(values) + np.arange(np.prod(shape)).reshape(shape)
        values += draw(*ends, np.prod(shape), rng).tolist()
    values, zeros = np.array(values), np.zeros(count, dtype=int)
    rts, deadlines = rng.uniform(0.25, 1.6, count), rng.choice([1.2, 2, np.inf], count) if has_deadlines else None
    rts[rts > (np.inf if deadlines is None else deadlines)] = np.nan
    given_responses = np.where(np.isnan(rts), NO_RESPONSE, rng.integers(responses, size=count))

    def loglik(cells, rows):
        limits = None if deadlines is None else deadlines[rows]
        kept = window and Window(np.where(rows % 2, window[0], 0), np.where(rows % 3, window[1], np.inf))
        observed = Observed(rows, given_responses[rows], rts[rows], limits, kept, Contaminants(0.7, 0.75))
        data, sources, pointwise = pack(process, cells, observed)
        sources, data[pointwise.switch] = np.arange(len(values)) if sources is None else sources, 1
        total, gradient = evaluate(loglik_address(), values[sources], data)
        return total, np.bincount(sources, gradient, len(values)), data[pointwise.places].sum(axis=0)

    trials = np.arange(count)
    total, gradient, logliks = loglik(Cells(trials, places, zeros, False, by_trial, zeros), trials)
    alone = [loglik(Cells(trials, places, zeros), trials[[t]]) for t in trials]
    assert logliks == pytest.approx([trial[0] for trial in alone], rel=1e-10, abs=1e-10)
    assert logliks == pytest.approx([trial[2][0] for trial in alone], rel=1e-10, abs=1e-10)
    assert total == pytest.approx(logliks.sum(), rel=1e-12, abs=1e-12)
    assert gradient == pytest.approx(sum(trial[1] for trial in alone), rel=1e-6, abs=1e-6)
