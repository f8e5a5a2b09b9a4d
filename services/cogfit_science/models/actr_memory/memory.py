"""One learner's memory under a choice of base level: its likelihood, its behaviour, and its tables.

`recall` has the equations. The retrieval time is log-logistic, with the median m = F e^(-f A) and the shape k = f s_rt:

    its distribution function is 1 / (1 + (m / t)^(1 / k)),   its quantiles m (q / (1 - q))^k,   its mean m / sinc(k).
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np

from cogfit_science.likelihoods.contaminants import contaminant_rts
from cogfit_science.likelihoods.observation import Window, window_of
from cogfit_science.likelihoods.protocol import Cells, Likelihood, evaluate
from cogfit_science.models.actr_memory.likelihood import LATENCY, kernels, likelihood
from cogfit_science.models.learning import activation as at
from cogfit_science.numerics.arrays import Floats, Trials, scored

COLUMNS = ("showing", "lag", "activation", "recall", "median_rt", "showings", "delay")
_HEAVIEST_TAIL = 0.9  # from 1 on, an RT has no mean
_MIDPOINTS = (np.arange(64)[:, None] + 0.5) / 64

Expected = dict[str, Floats]
"""Each trial's parameters, with its `activation`, its chance of `recall` and the median `latency` of that."""


@dataclass(frozen=True)
class Memory:
    kind: at.Kind
    recent: int
    typical: Mapping[str, float]
    """The parameters' typical values, in their order."""
    delays: tuple[float, ...]

    def likelihood(self, trials: Trials, fixed: Mapping[str, float], cells: Cells) -> Likelihood:
        names = list(self.typical)
        history = at.pack(self.kind, self.recent, names, trials, cells)
        return likelihood(names, history, partial(self._starts, trials, fixed), trials, fixed, cells)

    def _starts(
        self, trials: Trials, fixed: Mapping[str, float], rts: Floats, count: int, rng: np.random.Generator
    ) -> Floats:
        """Scatters points around the typical values, with the threshold and the latency moved to the person's own."""
        usual, counted = dict(self.typical) | dict(fixed), scored(trials)
        alike = Cells.single(len(counted), 1, len(usual))
        level = self.activations(trials, np.array(list(usual.values())), alike)[counted].mean()
        odds = (trials["correct"][counted].sum() + 1) / ((~trials["correct"][counted]).sum() + 1)
        starts = {name: value * rng.uniform(0.6, 1.4, count) for name, value in usual.items()}
        starts["tau"] = level - starts["s"] * np.log(odds)
        if len(rts):
            fastest = np.quantile(rts, 0.03 * (fixed.get("lapse") != 0))
            starts["t_er"] = fastest * (0.95 - 0.7 * np.arange(count) / count)
            starts["F"] = np.maximum(np.median(rts) - starts["t_er"], 0.01) * np.exp(starts["f"] * level)
        return np.column_stack(list(starts.values()))

    def activations(self, trials: Trials, values: Floats, cells: Cells) -> Floats:
        """Returns the item's activation before each showing, which is minus infinity at its first."""
        history = at.pack(self.kind, self.recent, list(self.typical), trials, cells)
        evaluate(kernels().loglik, values, history.data)
        activations = np.empty(len(history.order))
        activations[history.order] = history.fields[at.ACTIVATION]
        return activations

    def _expected(self, trials: Trials, values: Floats, cells: Cells) -> Expected:
        activation = self.activations(trials, values, cells)
        activation = np.where(np.isinf(activation), np.nan, activation)
        expected = dict.fromkeys(LATENCY, activation * np.nan)
        expected |= zip(self.typical, values[cells.places[cells.of, 0]].T, strict=True)
        recall = (1 + np.tanh((activation - expected["tau"]) / expected["s"] / 2)) / 2
        latency = expected["F"] * np.exp(-expected["f"] * activation)
        return expected | {"activation": activation, "recall": recall, "latency": latency}

    def respond(self, schedule: Trials, values: Floats, cells: Cells, rng: np.random.Generator) -> Trials:
        """An error has no RT, since the model says nothing of it. A recall that comes too late is an error."""
        expected, count = self._expected(schedule, values, cells), len(cells.of)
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
        """It needs no runs. The mean RT is that of the correct responses."""
        means, counted, window = [], scored(trials), window_of(trials)
        for row in values:
            expected = {name: column[counted] for name, column in self._expected(trials, row, cells).items()}
            deadlines = trials["deadline"][counted] if "deadline" in trials else np.inf
            in_time, rts = _timing(expected, deadlines, window and window.take(counted))
            recall = expected["recall"] * in_time
            accuracy = np.mean(recall + expected["lapse"] * (0.5 - recall))
            means.append((np.average(rts, weights=recall + 1e-300), accuracy))
        return np.array(means)

    def tables(self, trials: Trials, values: Floats, cells: Cells) -> dict[str, Trials]:
        (order, firsts), expected = at.by_item(trials), self._expected(trials, values, cells)
        showing, back = np.arange(len(order)) - firsts + 1, np.argsort(order)
        lags = np.where(showing > 1, np.diff(trials["onset"][order], prepend=0), np.nan)
        activations = {"item": trials["item"], "onset": trials["onset"], "showing": showing[back], "lag": lags[back]}
        activations |= {name: expected[name] for name in ("activation", "recall")}
        activations["median_rt"] = expected["t_er"] + expected["latency"]
        activations |= {name: trials[name] for name in ("scored", "correct", "rt")}

        # A forecast is one more showing of every item, in a session of its own.
        is_last = np.append(showing[1:] == 1, True)
        rows, count, forecasts = np.append(np.arange(len(order)), order[is_last]), int(is_last.sum()), []
        for delay in self.delays:
            later = {"onset": trials["onset"][-1] + delay, "sitting": trials["sitting"][-1] + 1}
            extended = {name: np.append(trials[name], np.full(count, value)) for name, value in later.items()}
            then = self._expected(extended | {"item": trials["item"][rows]}, values, cells.take(rows))
            labels = {
                "item": trials["item"][rows[-count:]],
                "showings": showing[is_last],
                "delay": np.full(count, delay),
            }
            forecasts.append(labels | {name: then[name][-count:] for name in ("activation", "recall")})
        forecast = {name: np.concatenate([part[name] for part in forecasts]) for name in forecasts[0]}
        return {"activations": activations, "forecast": forecast}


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
