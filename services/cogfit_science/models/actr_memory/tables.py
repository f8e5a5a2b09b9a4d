"""The tables that a fit of one learner has: their trials, their items, and forecasts of recall.

A forecast's interval is that of z = (A - tau) / s. Its variance adds up what is unknown of the item's
difficulty, and the squared change in z along each independent way in which the estimates may be off.
"""

import numpy as np

from cogfit_science.likelihoods.protocol import Cells
from cogfit_science.models.actr_memory.items import RATE
from cogfit_science.models.actr_memory.likelihood import SPREAD, WEIGHT
from cogfit_science.models.actr_memory.memory import Memory, logistic
from cogfit_science.models.learning import activation as at
from cogfit_science.models.learning import practice
from cogfit_science.models.learning.activation import ITEM_SCORE
from cogfit_science.numerics.arrays import Floats, Ints, Trials, scored

NAMES = ("activations", "forecast", "learner_items", "items", "learner_rates")
COLUMNS = (
    *("showing", "lag", "activation", "difficulty", "recall", "median_rt", "showings", "delay", "extrapolated"),
    *("expected", "reliability", "learners", "items", RATE),
)

_NUDGE, _Z = 1e-5, 1.959964


def _last_showings(trials: Trials) -> tuple[Ints, Trials]:
    """Returns each item's last trial, and the columns that name it."""
    order, firsts = at.by_item(trials)
    ends = np.flatnonzero(np.diff(firsts, append=-1))
    return order[ends], {"item": trials["item"][order[ends]], "showings": ends - firsts[ends] + 1}


def tables(learner: Memory, with_rates: bool, trials: Trials, values: Floats, cells: Cells) -> dict[str, Trials]:
    """`with_rates` asks for SlimStampen's rates of forgetting too."""
    (before, after), (lasts, items) = learner.difficulties(trials, values[None], cells), _last_showings(trials)
    levels, has_spread = learner.activations(trials, values[None], cells)[0], SPREAD in learner.typical
    activations = practice.table(trials) | {"activation": np.where(np.isinf(levels), np.nan, levels - before.means[0])}
    by_node = [(weight, learner.expected(levels - node[0], values, cells)) for weight, node in before.nodes()]
    central = learner.expected(levels - before.means[0], values, cells)
    activations["recall"] = np.sum([weight * expected["recall"] for weight, expected in by_node], axis=0)
    activations["median_rt"] = central["t_er"] + central["latency"]
    made = {"activations": activations | {name: trials[name] for name in ("scored", "correct", "rt")}}
    if has_spread:
        spread, errors = central[SPREAD][0], after.sds[0, lasts]
        reliability = (1 - (errors / spread) ** 2).clip(0) if spread else 0 * errors
        expected = central[WEIGHT][lasts] * trials[ITEM_SCORE][lasts] if ITEM_SCORE in trials else 0 * errors
        items |= {"expected": expected, "difficulty": expected + after.means[0, lasts]}
        items |= {"se": errors, "reliability": reliability}
    if with_rates:
        from cogfit_science.models.actr_memory import slimstampen

        order, firsts = at.by_item(trials)
        onsets, rts, correct, reading = (trials[name][order] for name in ("onset", "rt", "correct", "reading_time"))
        made["activations"][RATE] = rates = slimstampen.rates(onsets, rts, correct, reading, firsts)[order.argsort()]
        has_moved = items["showings"] >= slimstampen.FIRST_UPDATE
        items[RATE] = np.where(has_moved, rates[lasts], np.nan)
        mean = items[RATE][has_moved].mean() if has_moved.any() else np.nan
        made["learner_rates"] = {"items": np.array([has_moved.sum()]), RATE: np.array([mean])}
    return made | {"learner_items": items} if has_spread or with_rates else made


def forecasts(
    learner: Memory, delays: list[float], trials: Trials, values: Floats, axes: Floats, cells: Cells
) -> dict[str, Trials]:
    """A forecast is one more showing of every item, in a session of its own."""
    (lasts, items), points = _last_showings(trials), np.vstack([values, values + _NUDGE * axes])
    means, sds = (field[:, lasts] for field in learner.difficulties(trials, points, cells)[1])
    tau, s = (points[:, cells.places[cells.of[lasts], 0, list(learner.typical).index(name)]] for name in ("tau", "s"))
    rows, parts = np.append(np.arange(len(cells.of)), lasts), []
    order, firsts = at.by_item(trials)
    shown = {"item": firsts[order.argsort()][rows]}  # Numbers are quicker to group than names.
    shown |= {ITEM_SCORE: trials[ITEM_SCORE][rows]} if ITEM_SCORE in trials else {}
    longest_lag = practice.covariates(trials)["lag"][scored(trials)].max()
    for delay in delays:
        later = {"onset": trials["onset"][-1] + delay, "sitting": trials["sitting"][-1] + 1}
        extended = {name: np.append(trials[name], np.full(len(lasts), value)) for name, value in later.items()}
        levels = learner.activations(extended | shown, points, cells.take(rows))[:, -len(lasts) :] - means
        z = (levels - tau) / s
        arms = _Z * np.sqrt(np.square((z[1:] - z[0]) / _NUDGE).sum(axis=0) + (sds[0] / s[0]) ** 2)
        chances = {"recall": logistic(z[0]), "lower": logistic(z[0] - arms), "upper": logistic(z[0] + arms)}
        is_beyond = later["onset"] - trials["onset"][lasts] > longest_lag
        labels = items | {"delay": np.full(len(lasts), delay), "activation": levels[0]}
        parts.append(labels | chances | {"extrapolated": is_beyond})
    return {"forecast": {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}}
