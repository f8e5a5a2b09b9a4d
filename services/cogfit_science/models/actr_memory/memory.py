"""One learner's memory under a choice of base level: its likelihood, its behaviour, and its tables."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from cogfit_science.likelihoods.protocol import Cells, Kernels, Likelihood, evaluate
from cogfit_science.likelihoods.race.layout import SHORTEST_DECISION
from cogfit_science.models.actr_memory import layout as at
from cogfit_science.numerics.arrays import Floats, Trials, scored

COLUMNS = ("showing", "lag", "activation", "recall", "median_rt", "showings", "delay")
_SCALES = {"d": 0.15, "a": 0.15, "c": 0.15, "offset": 0.5, "tau": 0.5, "lapse": 0.05, "t_er": 0.2}
_HEAVIEST_TAIL = 0.9  # from 1 on, an RT has no mean


def kernels() -> Kernels:
    from cogfit_science.models.actr_memory import kernel

    return Kernels(kernel.loglik.address)


@dataclass(frozen=True)
class Memory:
    kind: at.Kind
    recent: int
    typical: Mapping[str, float]
    """The parameters, in order."""
    delays: tuple[float, ...]

    def likelihood(self, trials: Trials, fixed: Mapping[str, float], cells: Cells) -> Likelihood:
        names, counted = list(self.typical), scored(trials)
        data, fields, order = at.pack(self.kind, self.recent, names, trials, cells)
        data[at.OBSERVED] = True
        timed = trials["correct"] & (trials["rt"] > 0) & ("F" in names)
        rts, median = trials["rt"][timed & counted], float(np.median(trials["rt"][timed])) if timed.any() else 1.0
        stray = np.where(timed, 2 / np.pi * median / (median**2 + trials["rt"] ** 2), 1) / 2
        fields[at.SCORED : at.STRAY + 1] = np.array(
            [counted, trials["correct"], np.where(timed, trials["rt"], 0), stray]
        )[:, order]

        ceilings, cliffs, strays = np.full(cells.size, np.inf), {}, fixed.get("lapse") != 0
        if len(rts):
            onsets = cells.places[cells.of[timed & counted], 0, names.index("t_er")]
            if not strays:
                np.minimum.at(ceilings, onsets, np.maximum(rts - SHORTEST_DECISION, rts / 2))
            if np.ptp(cells.places[..., names.index("t_er")]) == 0:
                ceilings[onsets[0]] = min(ceilings[onsets[0]], median)
                cliffs[int(onsets[0])] = np.unique(rts)[: None if strays else 1]

        # Without both outcomes there is no threshold to find, and without RTs no latency.
        lacking = ["tau", "s"] * (len(set(trials["correct"][counted].tolist())) < 2) + ["F", "f", "s_rt", "t_er"] * (
            len(rts) < 5
        )
        unset = np.isin(np.arange(cells.size), cells.places[..., np.isin(names, lacking)])
        return Likelihood(
            data=data,
            scales=np.array([_SCALES.get(name, 0.5) for name in names]),
            ceilings=ceilings,
            starts=lambda count, rng: self._starts(trials, cells, rts, fixed, count, rng),
            uninformed=lambda free: free & unset,
            discontinuities=cliffs,
            terms=at.HEADER + at.TERM * len(order) + np.argsort(order)[counted],
        )

    def _starts(
        self,
        trials: Trials,
        cells: Cells,
        rts: Floats,
        fixed: Mapping[str, float],
        count: int,
        rng: np.random.Generator,
    ) -> Floats:
        """Around the typical values, with the threshold and the latency moved to the person's own means."""
        usual, counted = dict(self.typical) | dict(fixed), scored(trials)
        alike = Cells(cells.of * 0, np.arange(len(usual)).reshape(1, 1, -1))
        level = self.activations(trials, np.array(list(usual.values())), alike)[counted].mean()
        odds = (trials["correct"][counted].sum() + 1) / ((~trials["correct"][counted]).sum() + 1)
        own = {name: value * rng.uniform(0.6, 1.4, count) for name, value in usual.items()}
        own["tau"] = level - own["s"] * np.log(odds)
        if len(rts):
            own["t_er"] = np.quantile(rts, 0.03 * (fixed.get("lapse") != 0)) * (0.95 - 0.7 * np.arange(count) / count)
            own["F"] = np.maximum(np.median(rts) - own["t_er"], 0.01) * np.exp(own["f"] * level)
        return np.column_stack(list(own.values()))[:, None]

    def activations(self, trials: Trials, values: Floats, cells: Cells) -> Floats:
        """Before each showing; minus infinity at an item's first."""
        data, fields, order = at.pack(self.kind, self.recent, list(self.typical), trials, cells)
        evaluate(kernels().loglik, values, data)
        found = np.empty(len(order))
        found[order] = fields[at.ACTIVATION]
        return found

    def _expected(self, trials: Trials, values: Floats, cells: Cells) -> dict[str, Floats]:
        """Each trial's parameters, activation, chance of recall and median time to retrieve."""
        own = dict(zip(self.typical, values[cells.places[cells.of, 0]].T, strict=True))
        activation = self.activations(trials, values, cells)
        own["activation"] = activation = np.where(np.isinf(activation), np.nan, activation)
        own["recall"] = (1 + np.tanh((activation - own["tau"]) / own["s"] / 2)) / 2
        own = dict.fromkeys(("F", "f", "s_rt", "t_er"), activation * np.nan) | own
        return own | {"latency": own["F"] * np.exp(-own["f"] * activation)}

    def respond(self, schedule: Trials, values: Floats, cells: Cells, rng: np.random.Generator) -> Trials:
        """An error has no RT, since the model says nothing of it."""
        own, count = self._expected(schedule, values, cells), len(cells.of)
        strays = rng.random(count) < own["lapse"]
        correct = scored(schedule) & (rng.random(count) < np.where(strays, 0.5, own["recall"]))
        rt = own["t_er"] + own["latency"] * np.exp(own["f"] * own["s_rt"] * rng.logistic(size=count))
        if correct.any():
            rt = np.where(strays, np.median(rt[correct]) * np.abs(rng.standard_cauchy(count)), rt)
        return schedule | {"rt": np.where(correct, rt.clip(1e-3, 1e8), np.nan), "correct": correct}

    def predict(self, trials: Trials, values: Floats, cells: Cells, runs: int, rng: np.random.Generator) -> Floats:
        """Exactly, with no runs. The mean RT is that of the correct responses."""
        found, counted = [], scored(trials)
        for row in values:
            own = {name: column[counted] for name, column in self._expected(trials, row, cells).items()}
            means = own["t_er"] + own["latency"] / np.sinc(np.minimum(own["f"] * own["s_rt"], _HEAVIEST_TAIL))
            found.append(
                (
                    np.average(means, weights=own["recall"] + 1e-300),
                    np.mean(own["recall"] + own["lapse"] * (0.5 - own["recall"])),
                )
            )
        return np.array(found)

    def tables(self, trials: Trials, values: Floats, cells: Cells) -> dict[str, Trials]:
        (order, firsts), own = at.by_item(trials), self._expected(trials, values, cells)
        showing, back = np.arange(len(order)) - firsts + 1, np.argsort(order)
        lags = np.where(showing > 1, np.diff(trials["onset"][order], prepend=0), np.nan)
        each = {"item": trials["item"], "onset": trials["onset"], "showing": showing[back], "lag": lags[back]}
        each |= {"activation": own["activation"], "recall": own["recall"], "median_rt": own["t_er"] + own["latency"]}
        each |= {name: trials[name] for name in ("scored", "correct", "rt")}

        # A forecast is one more showing of every item, in a session of its own.
        is_last = np.append(showing[1:] == 1, True)
        rows, count, parts = np.append(np.arange(len(order)), order[is_last]), int(is_last.sum()), []
        for delay in self.delays:
            later = {"onset": trials["onset"][-1] + delay, "sitting": trials["sitting"][-1] + 1}
            extended = {name: np.append(trials[name], np.full(count, value)) for name, value in later.items()}
            then = self._expected(
                extended | {"item": trials["item"][rows]}, values, Cells(cells.of[rows], cells.places)
            )
            labels = {
                "item": trials["item"][rows[-count:]],
                "showings": showing[is_last],
                "delay": np.full(count, delay),
            }
            parts.append(labels | {name: then[name][-count:] for name in ("activation", "recall")})
        return {
            "activations": each,
            "forecast": {name: np.concatenate([part[name] for part in parts]) for name in parts[0]},
        }


def schedule(count: int, rng: np.random.Generator) -> Trials:
    """A trial every 6 s. Each item is studied and then tested ten times, at lags from one trial to hundreds."""
    items = -(-count // 10)
    owners = np.sort(np.append(np.arange(items), np.arange(count) % items))
    firsts = np.searchsorted(owners, owners)
    moments = np.cumsum(np.exp(rng.uniform(0, np.log(100), len(owners))))
    order = np.argsort(moments - moments[firsts] + 5.0 * owners, kind="stable")
    return {
        "item": (owners[order] + 1).astype(str).astype(object),
        "onset": 6.0 * np.arange(len(order)),
        "sitting": np.ones(len(order), dtype=np.int64),
        "scored": (np.arange(len(owners)) != firsts)[order],
    }
