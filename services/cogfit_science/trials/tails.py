"""What the ends of RT distributions show of trimming and timeouts, before any model is fitted.

Sort a sample's n RTs from the slowest down, as x_1 >= x_2 >= ..., and suppose that m more trials were slower still.
While m + j trials are unfinished, the wait for the next has the rate (m + j) h, where h is the hazard in log time. So

    e_j = (m + j) (ln x_j - ln x_(j+1))

are independent and exponential, with the mean 1 / h (Rényi, 1953, On the theory of order statistics). Over the slow
half of an RT distribution h changes little, and seldom falls. The mean of the first few e_j, over that of the next
many, is therefore near 1, or a little under it, if m is right. It is well above 1 if fewer trials were slower, and well
below if more were. That ratio is pooled over people here.
"""

from typing import NamedTuple

import numpy as np

from cogfit_science.numerics.arrays import Flags, Floats, Ints

_LEAST_RTS = 16
_LEAST_RATIO, _MOST_RATIO = 0.5, 1.1
"""On simulated and real RTs, timeouts gave 0.5 to 1.0, 5% of blanks at random 1.2 to 4.3, and trimming under 0.35."""
_TRIMMED_RATIO = 0.7
"""Whole samples of the models with a history gave 1.0 to 1.1, and those trimmed by 1% or more gave under 0.6."""
_RARE, _MOST_ODD = 1e-3, 0.1
_FASTEST, _FLAT = 20, 0.33
_LEAST_PEOPLE, _LEAST_POOLED = 5, 2000
_LEAST_ALONE, _RTS_A_STEP, _SD_OF_SPANS = 80, 60, 0.13
"""For one fit, the ratio of spans averaged 0.36 to 0.71 in whole samples, and 0.21 to 0.30 with 10% trimmed."""
_LOWEST_CUT = 0.05  # Anticipations run down to 0 s by themselves.


class Sample(NamedTuple):
    rts: Floats
    """Sorted from the slowest down."""
    blanks: int


class _Ratios(NamedTuple):
    """Each field has a number for each sample."""

    ratios: Floats
    near: Floats
    """How many of the e_j are nearest the end, and `far` how many they are set against."""
    far: Floats

    def pooled(self, among: Flags) -> tuple[float, float]:
        """Returns the ratio, and the standard error of its log."""
        near, far = self.near[among], self.far[among]
        ratio = np.average(self.ratios[among] * (far - 1) / far, weights=near)
        return float(ratio), float(np.sqrt(1 / near.sum() + 1 / far.sum()))


def _ratios(samples: list[Sample], near: Ints, deadline: float | None = None) -> _Ratios:
    rows = []
    for (rts, blanks), count in zip(samples, near.tolist(), strict=True):
        count = min(count, len(rts) // 8)
        far = min(max(6 * count, len(rts) // 5), len(rts) // 2 - count)
        logs = np.log(rts[: count + far + 1])
        waits = (blanks + np.arange(1, len(logs))) * -np.diff(logs)
        last_wait = blanks * (np.log(deadline) - logs[0]) if deadline else 0.0
        rows.append(((waits[:count].sum() + last_wait) / count / max(waits[count:].mean(), 1e-9), count, far))
    return _Ratios(*np.array(rows).T)


def blanks_are_timeouts(samples: list[Sample]) -> Flags:
    """Marks the people whose blanks were slower than the slowest RT that anyone had. Each sample is one person's."""
    from scipy.special import fdtrc

    verdicts, is_large = np.zeros(len(samples), dtype=bool), np.array([len(s.rts) >= _LEAST_RTS for s in samples])
    large = [sample for sample, is_so in zip(samples, is_large, strict=True) if is_so]
    blanks, sizes = np.array([(sample.blanks, len(sample.rts)) for sample in large]).reshape(-1, 2).T
    if not blanks.any():
        return verdicts
    usual = sizes * blanks.sum() / sizes.sum()
    deadline = max(sample.rts[0] for sample in samples if len(sample.rts))
    each = _ratios(large, np.ceil(np.maximum(np.maximum(blanks, usual) / 2, 2)).astype(np.int64), deadline)
    # One person may have blanks of another kind, as from a faulty key.
    is_odd = (fdtrc(2 * each.near, 2 * each.far, each.ratios / _MOST_RATIO) < _RARE) & (blanks > 0)
    if is_odd.sum() > _MOST_ODD * np.count_nonzero(blanks):
        return verdicts
    ratio, se = each.pooled(~is_odd)
    # In doubt they are left out, which costs some precision but biases nothing.
    verdicts[:] = _LEAST_RATIO * np.exp(se / 2) < ratio < _MOST_RATIO * np.exp(-se / 2)
    verdicts[np.flatnonzero(is_large)[is_odd]] = False
    return verdicts


def slow_end_is_trimmed(samples: list[Sample]) -> bool:
    """Says whether people's RTs stop short of where their tails, and their blanks, would have taken them."""
    if not (large := [sample for sample in samples if len(sample.rts) >= _LEAST_RTS]):
        return False
    ratio, se = _ratios(large, np.full(len(large), 2)).pooled(np.ones(len(large), dtype=bool))
    return bool(ratio * np.exp(se / 2) < _TRIMMED_RATIO)


def fast_edge(rts: Floats, people: Ints) -> float | None:
    """Returns the RT below which a study's trials were removed, if several people's run right down to one.

    Above such a cut the density is flat, so the k fastest RTs span a quarter of what the 4 k fastest do. In a tail that
    is whole they span 0.4 to 0.7 of it. A small k sees a cut that took little, and a larger one is surer.
    """
    if len(rts) < _LEAST_POOLED or rts.min() < _LOWEST_CUT:
        return None
    fast = rts <= np.partition(rts, len(rts) // 4)[len(rts) // 4]
    values, counts = np.unique(rts[fast], return_counts=True)
    # Interpolating spreads the ties that a coarse clock makes.
    for k in {_FASTEST, max(_FASTEST, len(rts) // 300)}:
        near, far = np.interp([k, 4 * k], counts.cumsum() - counts, values) - values[0]
        if near < _FLAT * far and len(np.unique(people[rts <= values[0] + near])) >= _LEAST_PEOPLE:
            return float(values[0])
    return None


def fast_ends_are_trimmed(samples: list[Sample]) -> bool:
    """Says whether each sample runs right down to a cut of its own, by the mean of their spans as in `fast_edge`."""
    ratios = []
    for rts, _ in samples:
        k = max(len(rts) // _RTS_A_STEP, 2)
        if len(rts) >= _LEAST_ALONE and rts[-1] >= _LOWEST_CUT:
            near, far = rts[[-1 - k, -1 - 4 * k]] - rts[-1]
            # Ties are the mark of a coarse clock, whose steps say nothing of a cut.
            ratios += [near / far] if near else []
    return len(ratios) >= _LEAST_PEOPLE and bool(np.mean(ratios) + _SD_OF_SPANS / np.sqrt(len(ratios)) < _FLAT)
