"""Tells the columns that only say again how a trial went, such as its feedback, from those that could explain it."""

import re

import numpy as np

from cogfit_science.design.observable import GOLDEN
from cogfit_science.numerics.arrays import Flags, Floats, Ints

_OUTCOME = re.compile(
    r"(log|z|inv)?rts?|resp(onse|onded)?s?|reaction|latency|keys?|keypress|button|pressed|choice|chosen|acc|accuracy|"
    r"corr|(in)?correct|errors?|hit|miss(ed)?|timeout|feedback|reward(ed)?|outcome|score|points|confidence|censor(ed)?"
)
_SETTING = re.compile(
    r"prev(ious)?|last|post|speed|cond(ition)?|block|instruction|emphasis|cue|deadline|hand|mapping|ans(wer)?|expected"
)
_CLOSE = 0.9  # A correlation with the RTs that no condition of an experiment reaches.


def is_named_as_outcome(column: str) -> bool:
    """A name such as `key_resp.keys` says that it is one, but `previous_correct` and `speed_accuracy` do not."""
    words = [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", column)]
    return any(map(_OUTCOME.fullmatch, words)) and not any(map(_SETTING.fullmatch, words))


class Outcomes:
    """Some trials in order of their fit, their accuracy and their RT."""

    def __init__(self, fits: Ints, correct: Flags, rts: Floats) -> None:
        # Ties are shuffled, or a column that counts the trials would seem to follow the order.
        self._order = np.lexsort((GOLDEN * np.arange(len(rts)) % 1, rts, correct, fits))
        keys = np.array([fits, correct, np.isnan(rts)])[:, self._order]
        self._is_alike = ~np.diff(keys).any(axis=0)
        self._starts = np.flatnonzero(np.append(True, ~self._is_alike))

    def restated_by(self, values: Floats, contrasts: Floats, slowness: Floats) -> bool:
        """Says whether a column follows the RTs closely, or rises and falls at most once as they grow."""
        if len(values) == 1 and (contrasts[0] @ slowness) ** 2 > _CLOSE**2 * np.sum(contrasts**2) * np.sum(slowness**2):
            return True
        ordered = values[np.square(contrasts).sum(axis=1).argmax(), self._order]
        ranges = np.maximum.reduceat(ordered, self._starts) - np.minimum.reduceat(ordered, self._starts)
        return bool(np.abs(np.diff(ordered)) @ self._is_alike <= 2 * ranges.sum())
