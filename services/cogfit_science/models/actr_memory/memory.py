"""One learner's memory under a choice of base level: its likelihood and its behaviour.

`recall` has the equations. The retrieval time is log-logistic, with the median m = F e^(-f A) and the shape k = f s_rt:

    its distribution function is 1 / (1 + (m / t)^(1 / k)),   its quantiles m (q / (1 - q))^k,   its mean m / sinc(k).
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from cogfit_science.design.memo import once
from cogfit_science.likelihoods.contaminants import contaminant_rts
from cogfit_science.likelihoods.observation import Window, window_of
from cogfit_science.likelihoods.protocol import Cells, Likelihood
from cogfit_science.models.actr_memory.likelihood import LATENCY, SPREAD, Packed, kernels, likelihood, pack
from cogfit_science.models.learning import activation as at
from cogfit_science.numerics.arrays import Floats, Ints, Trials, scored

_HEAVIEST_TAIL = 0.9  # from 1 on, an RT has no mean
_MIDPOINTS = (np.arange(64)[:, None] + 0.5) / 64

Expected = dict[str, Floats]
"""Each trial's parameters, with its chance of `recall` and the median `latency` of that."""


class Belief(NamedTuple):
    """What is known of items' difficulties, by row of values and trial."""

    means: Floats
    sds: Floats

    def nodes(self) -> list[tuple[float, Floats]]:
        """Returns the weights and the difficulties of the Gauss-Hermite rule of three points."""
        if not self.sds.any():
            return [(1, self.means)]
        return [
            (weight, self.means + side * 3**0.5 * self.sds) for weight, side in ((1 / 6, -1), (2 / 3, 0), (1 / 6, 1))
        ]


@dataclass(frozen=True)
class Memory:
    kind: at.Kind
    recent: int
    typical: Mapping[str, float]
    """The parameters' typical values, in their order."""

    def history(self, trials: Trials, cells: Cells) -> at.History:
        return once(trials, "history", partial(at.pack, self.kind, self.recent, list(self.typical), trials, cells))

    def likelihood(self, trials: Trials, fixed: Mapping[str, float], cells: Cells) -> Likelihood:
        packed = once(trials, ("likelihood", *fixed.items()), partial(self._pack, trials, fixed, cells))
        return likelihood(list(self.typical), packed, partial(self._starts, trials, fixed, cells), fixed, cells)

    def _pack(self, trials: Trials, fixed: Mapping[str, float], cells: Cells) -> Packed:
        return pack(list(self.typical), self.history(trials, cells), trials, fixed, cells)

    def _starts(
        self,
        trials: Trials,
        fixed: Mapping[str, float],
        cells: Cells,
        rts: Floats,
        count: int,
        rng: np.random.Generator,
    ) -> Floats:
        """Scatters points around the typical values, with the threshold and the latency moved to the person's own."""
        usual, counted, slots = dict(self.typical) | dict(fixed), scored(trials), np.zeros((1, cells.size))
        slots[0, cells.places] = list(usual.values())
        level = self.activations(trials, slots, cells)[0, counted].mean()
        odds = (trials["correct"][counted].sum() + 1) / ((~trials["correct"][counted]).sum() + 1)
        starts = {name: value * rng.uniform(0.6, 1.4, count) for name, value in usual.items()}
        starts["tau"] = level - starts["s"] * np.log(odds)
        if len(rts):
            fastest = np.quantile(rts, 0.03 * (fixed.get("lapse") != 0))
            starts["t_er"] = fastest * (0.95 - 0.7 * np.arange(count) / count)
            starts["F"] = np.maximum(np.median(rts) - starts["t_er"], 0.01) * np.exp(starts["f"] * level)
        return np.column_stack(list(starts.values()))

    def activations(self, trials: Trials, values: Floats, cells: Cells) -> Floats:
        """Returns the item's activation by row of `values` and showing. It is minus infinity at the item's first."""
        from cogfit_science.numerics.batches import evaluate_each

        history = self.history(trials, cells)
        return evaluate_each(kernels().loglik, values, history.data, at.HEADER + history.order.argsort())

    def difficulties(self, trials: Trials, values: Floats, cells: Cells) -> tuple[Belief, Belief]:
        """Returns what is known of the difficulty of each trial's item, before that trial and after it."""
        from cogfit_science.numerics.batches import evaluate_each

        names, counted = list(self.typical), scored(trials)
        if SPREAD not in names or not (spreads := values[:, cells.places[:1, 0, names.index(SPREAD)]]).any():
            return (Belief(*np.zeros((2, len(values), len(counted)))),) * 2
        data, _, _, places, nodes = once(trials, "mixture", partial(self._pack, trials, dict.fromkeys(names, 1), cells))
        assert places is not None
        assert nodes is not None
        products = evaluate_each(kernels().loglik, values, data, places.ravel()).reshape(len(values), *places.shape)
        shares = np.exp(products - products.max(axis=1, keepdims=True))
        # The last column stands for an item that has had no scored trial.
        moments = np.zeros((2, len(values), places.shape[1] + 1))
        moments[..., :-1], moments[1, :, -1] = np.array([nodes @ shares, nodes**2 @ shares]) / shares.sum(axis=1), 1
        means, sds = spreads * moments[0], spreads * np.sqrt(np.maximum(moments[1] - moments[0] ** 2, 0))
        before, after = once(trials, "latest scored", partial(_latest_scored, trials))
        return Belief(means[:, before], sds[:, before]), Belief(means[:, after], sds[:, after])

    def expected(self, activation: Floats, values: Floats, cells: Cells) -> Expected:
        activation = np.where(np.isinf(activation), np.nan, activation)
        expected = dict.fromkeys(LATENCY, activation * np.nan)
        expected |= zip(self.typical, values[cells.places[cells.of, 0]].T, strict=True)
        recall = logistic((activation - expected["tau"]) / expected["s"])
        return expected | {"recall": recall, "latency": expected["F"] * np.exp(-expected["f"] * activation)}

    def respond(self, schedule: Trials, values: Floats, cells: Cells, rng: np.random.Generator) -> Trials:
        """An error has no RT, since the model says nothing of it. A recall that comes too late is an error."""
        (activation,), count = self.activations(schedule, values[None], cells), len(cells.of)
        if SPREAD in self.typical:
            (order, firsts), spread = at.by_item(schedule), values[cells.places[0, 0, list(self.typical).index(SPREAD)]]
            activation[order] -= spread * rng.spawn(1)[0].standard_normal(count)[firsts]
        expected = self.expected(activation, values, cells)
        is_lapse = rng.random(count) < expected["lapse"]
        correct = scored(schedule) & (rng.random(count) < np.where(is_lapse, 0.5, expected["recall"]))
        noise = np.exp(expected["f"] * expected["s_rt"] * rng.logistic(size=count))
        rts = expected["t_er"] + expected["latency"] * noise
        if correct.any():
            rts = np.where(is_lapse, contaminant_rts(float(np.median(rts[correct])), count, rng), rts)
        if "deadline" in schedule:
            correct &= ~(rts >= schedule["deadline"])
        return schedule | {"rt": np.where(correct, rts.clip(1e-3, 1e8), np.nan), "correct": correct}

    def predict(self, trials: Trials, values: Floats, cells: Cells, runs: int, rng: np.random.Generator) -> Floats:
        """It needs no runs. The mean RT is that of the correct responses.

        A schedule may repeat hard items more, so each trial's item is as hard as its earlier trials have shown.
        """
        counted, window = scored(trials), window_of(trials)
        deadlines = trials["deadline"][counted] if "deadline" in trials else np.inf
        levels, sums = self.activations(trials, values, cells), np.zeros((len(values), 3))
        for weight, difficulties in self.difficulties(trials, values, cells)[0].nodes():
            for row, activation, totals in zip(values, levels - difficulties, sums, strict=True):
                expected = self.expected(activation[counted], row, cells.take(counted))
                in_time, rts = _timing(expected, deadlines, window and window.take(counted))
                recall = expected["recall"] * in_time + 1e-300
                totals += weight * np.mean([rts * recall, recall, recall + expected["lapse"] * (0.5 - recall)], axis=1)
        return np.column_stack([sums[:, 0] / sums[:, 1], sums[:, 2]])


def _latest_scored(trials: Trials) -> list[Ints]:
    """Returns the rank among the scored trials of each trial's item's latest, before it and after it, or else -1."""
    (order, firsts), counted = at.by_item(trials), scored(trials)
    latest = np.maximum.accumulate(np.where(counted[order], np.arange(len(order)), -1))
    ranks, back = (counted.cumsum() - 1)[order], order.argsort()
    return [np.where(last >= firsts, ranks[last], -1)[back] for last in (np.append(-1, latest[:-1]), latest)]


def logistic(x: Floats) -> Floats:
    chances: Floats = (1 + np.tanh(x / 2)) / 2
    return chances


def _timing(expected: Expected, deadlines: Floats | float, window: Window | None) -> tuple[Floats, Floats]:
    """Returns each recall's chance of beating its deadline, and its mean RT if it does and is in the window."""
    shape, median, t_er = expected["f"] * expected["s_rt"], expected["latency"], expected["t_er"]
    if np.isnan(t_er).all() or (window is None and np.isinf(deadlines).all()):
        return np.ones(len(median)), t_er + median / np.sinc(np.minimum(shape, _HEAVIEST_TAIL))

    def share_by(rts: Floats | float) -> Floats:
        with np.errstate(divide="ignore", over="ignore"):
            return 1 / (1 + (median / np.maximum(rts - t_er, 0)) ** (1 / shape))

    earliest, latest = window or (0, np.inf)
    latest_rts = np.minimum(latest, deadlines)
    shares = np.minimum(share_by(earliest) + _MIDPOINTS * (share_by(latest_rts) - share_by(earliest)), 1 - 1e-12)
    rts = np.clip(t_er + median * (shares / (1 - shares)) ** shape, earliest, latest_rts)
    return share_by(deadlines), rts.mean(axis=0)
