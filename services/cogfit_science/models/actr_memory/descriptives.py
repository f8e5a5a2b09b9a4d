"""What a study's trials show before any model is fitted: which items are hard, and whether the schedule adapts.

Both rest on the same regressions, within each fit, on the log of the lag and of the showing's number.

An item's *score* for a learner is the mean residual of errors and of correct ln RTs that the *other* learners have
on it. So it is a covariate like any other, which holds nothing of the trials that it is to predict.
"""

import numpy as np

from cogfit_science.models.learning import activation, practice
from cogfit_science.numerics.arrays import Floats, Ints, Trials, scored
from cogfit_science.trials.limits import numbered

_SHORTEST_LAG = 1.0  # in seconds, so that no single lag has much leverage
_CLEAR = 4  # standard errors
_DOUBTING_LEARNERS = 2  # A score is drawn towards 0 as if so many more had found the item ordinary.
_SOONER = 0.2  # in the log of the lag


def item_scores(trials: Trials, fits: Ints, people: Ints, sessions: Ints) -> Floats | None:
    """Returns each trial's score, with an SD of 1, or None unless learners agree on which items are hard.

    A label may stand for one item throughout, or for another in each session. The reading that agrees better is taken.
    """
    pairs, counted = numbered([fits, trials["item"]], len(fits)), scored(trials)
    if not counted.any():
        return None
    history, sums = _history(trials | {"item": pairs}), np.zeros((2, pairs.max() + 1))
    is_timed = counted & trials["correct"] & (trials["rt"] > 0)
    for outcomes, rows in ((1.0 - trials["correct"], counted), (np.log(trials["rt"]), is_timed)):
        if rows.any():
            within_items = _centred(np.column_stack([history[rows], outcomes[rows]]), pairs[rows])
            coefficients = np.linalg.lstsq(within_items[:, :-1], within_items[:, -1])[0]
            residuals = _centred((outcomes[rows] - history[rows] @ coefficients)[:, None], fits[rows])[:, 0]
            sums += [np.bincount(pairs[rows], w, sums.shape[1]) for w in (residuals / (residuals.std() or 1), None)]
    firsts, is_known = np.unique(pairs, return_index=True)[1], sums[1] > 0
    means, best, clearest = sums[0] / sums[1].clip(1), None, float(_CLEAR)
    for labels in ([trials["item"]], [trials["item"], sessions]):
        items = numbered([column[firsts] for column in labels], len(firsts))
        learner_items = numbered([items, people[firsts]], len(firsts))
        total, count = (
            np.bincount(items, w)[items] - np.bincount(learner_items, w)[learner_items] for w in (means, 1.0 * is_known)
        )
        scores = total / (count + _DOUBTING_LEARNERS)
        # Learners share their scores, so the agreement has twice the variance that independent pairs would give it.
        if (agreement := _z(scores[is_known], means[is_known]) / 2**0.5) > clearest:
            best, clearest = scores[pairs] / scores[is_known].std(), agreement
    return best


def is_adaptive(trials: Trials) -> bool:
    """Says whether an item came back sooner after an error. The fits come in turn, and each one's clock starts anew."""
    fits = np.cumsum(np.diff(trials["onset"], prepend=0) < 0)
    by_fit = trials | {"item": numbered([fits, trials["item"]], len(fits))}
    (order, firsts), history = activation.by_item(by_fit), _history(by_fit)
    has_next = scored(trials)[order[:-1]] & (firsts[1:] == firsts[:-1])
    rows, nexts = order[:-1][has_next], order[1:][has_next]
    if not len(rows):
        return False
    table = _centred(np.column_stack([history[rows], ~trials["correct"][rows], history[nexts, 0]]), fits[rows])
    errors, lags = (table[:, -2:] - table[:, :-2] @ np.linalg.lstsq(table[:, :-2], table[:, -2:])[0]).T
    return bool(errors @ lags < -_SOONER * (errors @ errors) and _z(errors, lags) < -_CLEAR)


def _history(trials: Trials) -> Floats:
    lags, showings = practice.covariates(trials).values()
    return np.log(np.column_stack([np.fmax(lags, _SHORTEST_LAG), showings]))


def _centred(columns: Floats, groups: Ints) -> Floats:
    sums = [np.bincount(groups, column) for column in columns.T]
    centred: Floats = columns - (np.array(sums) / np.bincount(groups).clip(1)).T[groups]
    return centred


def _z(x: Floats, y: Floats) -> float:
    """Returns the sum of the products, in its standard errors."""
    return float(x @ y / (np.linalg.norm(x * y) or 1))
